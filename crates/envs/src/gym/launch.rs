//! Building the copies of a Python environment, in as few processes as is safe.

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::{Duration, Instant},
};

use serde_json::json;

use super::{
    GymVecEnv, Output,
    vec_env::{Description, Workers, parse, python_seed},
    worker::Worker,
};
use crate::{EnvError, EnvOptions, Extent, Purpose, RandomPlay, Seed};

/// Each takes some 40 MB before its environment does.
const MOST_PROCESSES: usize = 128;
const PROBE: Extent = Extent { steps: 200, time: Duration::from_millis(200) };
/// A step that idles for longer than this gains from a process of its own, on any number of cores.
const IDLE_STEP: Duration = Duration::from_micros(500);

/// How to build copies of a Gymnasium environment, in processes of `$BELLOWS_PYTHON` (by default
/// `python3`).
#[derive(Clone)]
pub struct Launch {
    /// A registered id, or `module:NAME` or `path/file.py:NAME`, where `NAME` is an id, a class or a
    /// function.
    pub id: String,
    /// The constructor's arguments, as an object that Python's `json` reads.
    pub kwargs: String,
    /// Of these only `step_limit` is read.
    pub options: EnvOptions,
    /// Seeds what the constructor draws, alike in every copy.
    pub seed: Seed,
    /// The number of copies.
    pub count: usize,
    /// How many processes may compute at once.
    pub cores: usize,
    /// Whether the copies are wanted for their pictures, and so are built with a `render_mode`.
    pub draws: bool,
    /// Takes what they print.
    pub output: Output,
    /// Once this is set, a worker that does not answer is ended.
    pub stop: Arc<AtomicBool>,
}

/// Whether copies may share a process, by a short play.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Two played together as each did alone.
    Safe,
    /// One did not repeat its own episodes, so nothing shows whether two would keep apart.
    Unrepeatable,
    /// A second could not be built, or changed what the first did.
    Disturbed,
    /// It mostly waits, and copies in one process would wait in turn.
    Slow,
}

impl Launch {
    /// One copy of `id`, with no arguments.
    pub fn new(id: &str) -> Self {
        Self {
            id: id.into(),
            kwargs: "{}".into(),
            options: EnvOptions::default(),
            seed: Seed(0),
            count: 1,
            cores: 1,
            draws: false,
            output: Output::default(),
            stop: Arc::default(),
        }
    }

    /// Builds the copies. They share processes only if they outnumber the cores, and pass the probe.
    pub fn start(&self) -> Result<GymVecEnv, EnvError> {
        self.arrange().map_err(|error| match error {
            EnvError::Interrupted => error,
            _ => EnvError::Failed(format!("cannot use gym:{}: {error}", self.id)),
        })
    }

    /// Finds out whether the copies could share a process, starting with the one copy of `envs`.
    pub fn probe(&self, envs: GymVecEnv) -> Result<Sharing, EnvError> {
        self.try_sharing(envs).map(|(sharing, _)| sharing)
    }

    fn arrange(&self) -> Result<GymVecEnv, EnvError> {
        self.options.chosen_step_limit().map_err(|error| EnvError::Failed(error.to_string()))?;
        let cores = self.cores.clamp(1, MOST_PROCESSES);
        if self.count <= cores {
            return self.build(None, self.count, self.count);
        }
        match self.try_sharing(self.build(None, 1, 1)?)? {
            (Sharing::Safe, pair) => self.build(Some(pair), cores, self.count),
            (Sharing::Slow, pair) if self.count > MOST_PROCESSES => {
                self.build(Some(pair), MOST_PROCESSES, self.count)
            }
            (_, _) if self.count > MOST_PROCESSES => Err(EnvError::Failed(format!(
                "its copies are not shown to keep apart within a process, so each needs its own; \
                 `env.count` may then be at most {MOST_PROCESSES}"
            ))),
            (_, probed) => {
                drop(probed);
                self.build(None, self.count, self.count)
            }
        }
    }

    /// Also gives the copies back, which are two if they are `Safe` or `Slow`.
    fn try_sharing(&self, mut envs: GymVecEnv) -> Result<(Sharing, GymVecEnv), EnvError> {
        let busy = |envs: &mut GymVecEnv| envs.ask(0, "busy_seconds", json!({}), parse::<f64>);
        let (seeds, before, started) = ([Seed(0), Seed(1)], busy(&mut envs)?, Instant::now());
        let first = RandomPlay::alone(&mut envs, seeds[0], PROBE)?;
        let (elapsed, computed) = (started.elapsed().as_secs_f64(), busy(&mut envs)? - before);
        let (extent, idle) = (Extent::of(&first), elapsed - computed);
        let waits = idle > computed && idle > IDLE_STEP.as_secs_f64() * extent.steps as f64;

        let second = RandomPlay::alone(&mut envs, seeds[1], extent)?;
        if RandomPlay::alone(&mut envs, seeds[0], extent)? != first {
            return Ok((Sharing::Unrepeatable, envs));
        }
        let (description, mut workers) = envs.into_parts();
        let built = self.make(&mut workers, 0..1, &mut Some(description.clone()));
        let mut pair = GymVecEnv::new(&self.id, description, workers, 2);
        let sharing = match built.and_then(|()| RandomPlay::together(&mut pair, seeds, extent)) {
            Err(EnvError::Interrupted) => return Err(EnvError::Interrupted),
            Ok(plays) if plays != [first, second] => Sharing::Disturbed,
            Err(_) => Sharing::Disturbed,
            Ok(_) if waits => Sharing::Slow,
            Ok(_) => Sharing::Safe,
        };
        Ok((sharing, pair))
    }

    /// Makes up `count` copies in `processes` workers, the first of which may hold a `pair` already.
    fn build(
        &self,
        pair: Option<GymVecEnv>,
        processes: usize,
        count: usize,
    ) -> Result<GymVecEnv, EnvError> {
        let built = if pair.is_some() { 2 } else { 0 };
        let (mut description, workers) = pair.map(GymVecEnv::into_parts).unzip();
        let mut workers = workers.unwrap_or_default();
        let python = std::env::var_os("BELLOWS_PYTHON").filter(|name| !name.is_empty());
        let python = python.unwrap_or_else(|| "python3".into());
        while workers.0.len() < processes {
            workers.0.push(Worker::spawn(&python, &self.output, &self.stop).map_err(|error| {
                let python = python.display();
                EnvError::Failed(format!(
                    "`{python}` did not start: {error}; set BELLOWS_PYTHON to a Python with Gymnasium"
                ))
            })?);
        }
        for first in (0..count).step_by(processes) {
            let skipped = usize::from(first / processes < built);
            self.make(&mut workers, skipped..processes.min(count - first), &mut description)?;
        }
        let description = description.expect("there is a copy");
        Ok(GymVecEnv::new(&self.id, description, workers, count))
    }

    /// Has each of the workers `asked` build one more copy, which must be like the `known` one.
    fn make(
        &self,
        workers: &mut Workers,
        asked: std::ops::Range<usize>,
        known: &mut Option<Description>,
    ) -> Result<(), EnvError> {
        let arguments = json!({
            "name": self.id,
            "kwargs": self.kwargs,
            "step_limit": self.options.step_limit,
            "seed": python_seed(&mut self.seed.stream(Purpose::Construction)),
            "draws": self.draws,
        });
        workers.0[asked.clone()].iter_mut().for_each(|worker| worker.call("make", &arguments));
        let made = workers.gather(asked, None, |_, reply| {
            let description: Description = parse(reply)?;
            description.spec().check().map_err(EnvError::Failed)?;
            if *known.get_or_insert_with(|| description.clone()) != description {
                return Err(EnvError::Failed(
                    "two copies have different spaces or step limits".into(),
                ));
            }
            Ok(())
        });
        made.map_err(|error| match error {
            EnvError::Failed(problem) if known.is_some() => EnvError::Failed(format!(
                "one copy was built, but not another: {problem}; with `env.count` = 1 there is only one"
            )),
            other => other,
        })
    }
}
