//! Building the copies of a Python environment, in as few processes as is safe.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::json;

use super::{
    GymVecEnv, MakeHost, Output,
    description::Description,
    host::Hosted,
    process::Process,
    python,
    vec_env::{Workers, parse, python_seed},
    worker::Worker,
};
use crate::{EnvError, EnvOptions, Extent, Purpose, RandomPlay, Seed};

/// Each takes some 40 MB before its environment does.
const MOST_PROCESSES: usize = 128;
const PROBE: Extent = Extent { steps: 200, time: Duration::from_millis(200) };
/// A step that idles for longer than this gains from a process of its own, on any number of cores.
const IDLE_STEP: Duration = Duration::from_micros(500);

/// How to build copies of a Gymnasium environment, in processes of `$BELLOWS_PYTHON` (by default
/// `python3`, and on Windows `python` or `py`), or in a [`Host`](super::Host).
#[derive(Clone)]
pub struct Launch {
    /// A registered id, or `module:NAME` or `path/file.py:NAME`, where `NAME` is an id, a class or a
    /// function.
    pub id: String,
    /// The constructor's arguments, as an object that Python's `json` reads.
    pub kwargs: String,
    /// Of these only `step_limit`, `masks` and `pictures` are read.
    pub options: EnvOptions,
    /// Seeds what the constructor draws, alike in every copy.
    pub seed: Seed,
    /// The number of copies, unless the environment is a `VectorEnv`, which has its own.
    pub count: usize,
    /// How many processes may compute at once.
    pub cores: usize,
    /// Whether the copies are wanted for their pictures, and so are built with a `render_mode`.
    pub draws: bool,
    /// Takes what they print.
    pub output: Output,
    /// Once this is set, a worker that does not answer is ended.
    pub stop: Arc<AtomicBool>,
    /// Gives what holds all the copies in place of child processes. `id` then only names them in
    /// messages, and `cores` and `output` are not read.
    pub host: Option<MakeHost>,
}

/// Whether copies may share a process, by a short play.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    /// Two played together as each did alone, or Bellows would never build a second beside it.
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
            host: None,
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
    pub fn probe(&self, mut envs: GymVecEnv) -> Result<Sharing, EnvError> {
        // The worker keeps the time, so that a busy machine does not pass for a waiting simulator.
        let is_timed = self.host.is_none();
        if is_timed {
            envs.ask(0, "start_clock", json!({}), parse::<()>)?;
        }
        let seeds = [Seed(0), Seed(1)];
        let first = RandomPlay::alone(&mut envs, seeds[0], PROBE)?;
        let [elapsed, computed] =
            if is_timed { envs.ask(0, "stop_clock", json!({}), parse)? } else { [0.0_f64; 2] };
        let (extent, idle) = (Extent::of(&first), elapsed - computed);
        let waits = idle > computed && idle > IDLE_STEP.as_secs_f64() * extent.steps as f64;

        let second = RandomPlay::alone(&mut envs, seeds[1], extent)?;
        // A walk through data may be back at its start by chance, but not after one more reset too.
        let mut again = |steps| RandomPlay::alone(&mut envs, seeds[0], Extent { steps, ..extent });
        if again(extent.steps)? != first || again(1)? != again(1)? {
            return Ok(Sharing::Unrepeatable);
        }
        if envs.is_vector() || envs.is_given() {
            return Ok(Sharing::Safe);
        }
        let (description, mut workers) = envs.into_parts();
        let built = self.make(&mut workers, 1, &mut Some(description.clone()));
        let mut pair = GymVecEnv::new(&self.id, description, workers, 2);
        match built.and_then(|()| RandomPlay::together(&mut pair, seeds, extent)) {
            Err(EnvError::Interrupted) => Err(EnvError::Interrupted),
            Ok(plays) if plays != [first, second] => Ok(Sharing::Disturbed),
            Err(_) => Ok(Sharing::Disturbed),
            Ok(_) if waits => Ok(Sharing::Slow),
            Ok(_) => Ok(Sharing::Safe),
        }
    }

    fn arrange(&self) -> Result<GymVecEnv, EnvError> {
        self.options.chosen_step_limit().map_err(|error| EnvError::Failed(error.to_string()))?;
        if self.count == 0 {
            return Err(EnvError::Failed("`env.count` must be at least 1".into()));
        }
        if self.host.is_some() {
            return self.build(1, self.count);
        }
        let cores = self.cores.clamp(1, MOST_PROCESSES);
        if self.count <= cores {
            return self.build(self.count, self.count);
        }
        let first = self.build(1, 1)?;
        if first.is_vector() {
            return Ok(first);
        }
        // The probed copies are not kept: what they have played would make a run depend on the cores.
        let processes = match self.probe(first)? {
            Sharing::Safe => cores,
            Sharing::Slow => self.count.min(MOST_PROCESSES),
            _ if self.count <= MOST_PROCESSES => self.count,
            _ => {
                return Err(EnvError::Failed(format!(
                    "its copies are not shown to keep apart within a process, so each needs its \
                     own; `env.count` may then be at most {MOST_PROCESSES}"
                )));
            }
        };
        self.build(processes, self.count)
    }

    fn build(&self, processes: usize, mut count: usize) -> Result<GymVecEnv, EnvError> {
        let (mut description, mut workers) = (None::<Description>, Workers::default());
        while workers.0.len() < processes {
            workers.0.push(self.worker()?);
        }
        for first in (0..count).step_by(processes) {
            // Constructors that each answer in time may still take long together.
            if first > 0 && self.stop.load(Ordering::Relaxed) {
                return Err(EnvError::Interrupted);
            }
            self.make(&mut workers, processes.min(count - first), &mut description)?;
            if let Some(Description { vector: Some(vector), .. }) = &description {
                // One `VectorEnv` is the whole batch, so any others are closed.
                drop(Workers(workers.0.split_off(1)));
                count = vector.count;
                break;
            }
        }
        let description = description.expect("there is a copy");
        Ok(GymVecEnv::new(&self.id, description, workers, count))
    }

    fn worker(&self) -> Result<Worker, EnvError> {
        if let Some(make) = &self.host {
            return Ok(Worker::Hosted(Hosted::new(make()?)));
        }
        let python = python::program();
        Process::spawn(&python, &self.output, &self.stop).map(Worker::Process).map_err(|error| {
            let python = python.display();
            EnvError::Failed(format!(
                "`{python}` did not start: {error}; set BELLOWS_PYTHON to a Python with Gymnasium"
            ))
        })
    }

    /// Has each of the first `asked` workers build one more copy, which must be like the `known` one.
    fn make(
        &self,
        workers: &mut Workers,
        asked: usize,
        known: &mut Option<Description>,
    ) -> Result<(), EnvError> {
        let arguments = json!({
            "name": self.id,
            "kwargs": self.kwargs,
            "step_limit": self.options.step_limit,
            "seed": python_seed(&mut self.seed.stream(Purpose::Construction)),
            "draws": self.draws,
            "seeks_masks": self.options.masks,
            "keeps_pictures": self.options.pictures,
        });
        workers.0[..asked].iter_mut().for_each(|worker| worker.call("make", &arguments));
        let made = workers.gather(0..asked, None, |_, reply| {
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
