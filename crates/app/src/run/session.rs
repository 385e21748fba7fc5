//! Training a run from its start or from a checkpoint, and storing all that comes of it.

use std::{
    fmt::Write,
    io,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bellows_algos::{Ending, Event, Fault, Policy, Progress, Setup, Sink, TrainError, Trainer};
use bellows_envs::{EnvError, MakeEnv};
use bellows_models::Compute;
use bellows_runs::{Lock, Logs, RunFolder, ValidationRow};

use super::{
    Outcome, Summary, Test,
    checkpoint::{Checkpoint, Found},
    view,
};
use crate::{
    config::Config,
    display::{Dashboard, Plain, text},
    error::Error,
    policy_file,
};

/// Waiting for the disk is worth it only for a run that took longer than this.
const WORTH_SYNCING: Duration = Duration::from_secs(5);

const RENUMBERED: &str = "This environment has a Discrete space that does not start at 0, and the \
    policy counts from 0. An export would be off by that start, so there is none; wrap the \
    environment to start at 0, and train on it with --init.\n";

/// Who is watching.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// A person, who gets the dashboard if there is a terminal.
    Dashboard,
    /// A person or a script, who gets plain lines.
    Plain,
    /// A study, which shows the progress and writes the report itself.
    Study,
}

/// Trains a new run. Whatever can refuse the request comes before the first write.
pub fn train(
    config: &Config,
    out: Option<&Path>,
    audience: Audience,
    stop: &Arc<AtomicBool>,
) -> Result<(RunFolder, Summary), Error> {
    let started = Instant::now();
    let (compute, make) = (config.common.backend.open()?, config.factory()?);
    let trainer = untrained(config, &make, &compute)?;
    let (folder, _lock) = config.store(RunFolder::CONFIG, |contents| {
        Ok(match out {
            Some(path) => RunFolder::create_at(path, contents)?,
            None => {
                RunFolder::create(&format!("{}-{}", config.common.algo, config.env.id()), contents)?
            }
        })
    })?;
    let logs = Logs::open(&folder, &trainer.metric_names(), None)?;
    let session = Session {
        config,
        folder: &folder,
        compute,
        make: &make,
        audience,
        stop,
        started,
        earlier: 0.0,
    };
    let summary = session.run(trainer, logs)?;
    Ok((folder, summary))
}

/// Goes on with the run in `folder`, under `config`, which may have a larger budget than the stored one.
pub fn resume(
    config: &Config,
    folder: &RunFolder,
    _: &Lock,
    audience: Audience,
    stop: &Arc<AtomicBool>,
) -> Result<Summary, Error> {
    let started = Instant::now();
    let found = Checkpoint::find(folder, config)?;
    if found.is_none()
        && folder.file(RunFolder::POLICY).exists()
        && Summary::read(folder).is_none_or(|summary| summary.ending != Outcome::Failed)
    {
        let advice = format!(
            "{} trains on from its policy.",
            text::command(
                &format!("train {} --init", config.common.algo),
                &folder.path().display().to_string()
            )
        );
        return Err(Error::request("it has no checkpoint")
            .within(folder.path().display())
            .followed_by(advice));
    }
    let (compute, make) = (config.common.backend.open()?, config.factory()?);
    let mut trainer = untrained(config, &make, &compute)?;
    if let Some(Found { checkpoint, name }) = &found {
        let restored = trainer.restore(&checkpoint.trainer, &compute.device);
        if !restored.map_err(|error| Error::request(error).within(folder.file(name).display()))? {
            text::note(
                "This environment cannot be put back in mid-episode, so a fresh episode starts.",
            );
        }
    }
    check_budget(config, trainer.progress().steps, trainer.progress().episodes)?;

    found.iter().try_for_each(|found| found.discard_later(folder))?;
    if Config::of(folder)?.to_toml() != config.to_toml() {
        folder.revise(RunFolder::CONFIG, config.to_toml().as_bytes())?;
    }
    let checkpoint = found.map(|found| found.checkpoint);
    let logs =
        Logs::open(folder, &trainer.metric_names(), checkpoint.as_ref().map(|from| &from.logs))?;
    let earlier = checkpoint.map_or(0.0, |checkpoint| checkpoint.seconds);
    Session { config, folder, compute, make: &make, audience, stop, started, earlier }
        .run(trainer, logs)
}

/// Refuses a budget that a run has already passed.
pub fn check_budget(config: &Config, steps: u64, episodes: u64) -> Result<(), Error> {
    let budget = config.common.budget;
    for (unit, limit, done) in
        [("steps", budget.steps, steps), ("episodes", budget.episodes, episodes)]
    {
        if (1..done).contains(&limit) {
            let done = text::count(done);
            return Err(Error::Request(format!(
                "the run has already had {done} {unit}; ask for a larger total"
            )));
        }
    }
    Ok(())
}

/// A trainer at step 0. Making it checks every setting.
pub fn untrained<'a>(
    config: &Config,
    make: MakeEnv<'a>,
    compute: &Compute,
) -> Result<Trainer<'a>, Error> {
    let (common, spec) = (&config.common, make().spec());
    let setup =
        Setup { spec: &spec, scaling: &common.input, seed: common.seed, device: &compute.device };
    let mut agent = config.algorithm.agent(&setup)?;
    if !common.init.is_empty() {
        let policy = policy_file::open(common.init.as_ref(), &compute.device)?;
        if !policy.suits(&spec) {
            let problem = format_args!("this policy was not made for {}", common.env.id);
            return Err(Error::request(problem).within(&common.init));
        }
        agent.adopt(&policy)?;
    }
    let mut trainer =
        Trainer::new(agent, make, common.env.count, common.eval.validation, common.seed)?;
    trainer.limit_episodes(common.env.train_limit);
    trainer.log_fully(common.log.full_steps);
    if !common.init.is_empty() {
        trainer.validate_first();
    }
    Ok(trainer)
}

struct Session<'a> {
    config: &'a Config,
    folder: &'a RunFolder,
    compute: Compute,
    make: MakeEnv<'a>,
    audience: Audience,
    stop: &'a Arc<AtomicBool>,
    started: Instant,
    /// The seconds that the run had taken before this process.
    earlier: f64,
}

impl Session<'_> {
    fn run(&self, mut trainer: Trainer<'_>, logs: Logs) -> Result<Summary, Error> {
        let (common, names, progress) =
            (&self.config.common, trainer.metric_names(), trainer.progress());
        let verb = if progress.steps > 0 { "Resuming" } else { "Training" };
        let from =
            (progress.steps > 0).then(|| format!(", from step {}", text::count(progress.steps)));
        text::note(format_args!(
            "{verb} {} with {} ({}), seed {}{}.",
            self.config.title(),
            common.backend,
            self.compute.adapter,
            common.seed.0,
            from.unwrap_or_default()
        ));
        if (self.make)().is_renumbered() {
            self.folder.write(RunFolder::RENUMBERED, RENUMBERED.as_bytes())?;
        }
        let title = format!("{}, {}", self.config.title(), common.backend);
        let mut dashboard = (self.audience == Audience::Dashboard && Dashboard::is_possible())
            .then(|| Dashboard::open(title, &names, common.budget, &progress, self.stop))
            .transpose()?;
        let mut plain = Plain::new(names, progress);
        let display = dashboard.as_mut().map_or(&mut plain as &mut dyn Sink, |dashboard| dashboard);

        let ending = self.train(&mut trainer, &mut LogSink(logs), display)?;
        let mut policy = self.save_policies(&trainer)?;
        let mut summary = self.summary(ending.into(), &trainer);
        if ending == Ending::Interrupted {
            if self.audience == Audience::Study {
                return Ok(summary);
            }
            dashboard = None;
            // The stopped run still gets its score, unless the user stops that too.
            self.stop.store(false, Ordering::Relaxed);
            text::note("Saved. Ctrl-C now skips the test.");
        }
        if let Some(dashboard) = &mut dashboard {
            dashboard.complete(&trainer.progress());
        }
        self.test(&mut policy, &mut summary)?;
        self.conclude(&summary, Some(&mut policy))?;
        if let Some(dashboard) = dashboard {
            dashboard.hold(&summary.headline());
        }
        if summary.updates == 0 && ending == Ending::Budget {
            let needs = "`learning_starts`, `rollout_size` or, for pg, one episode";
            text::note(format_args!(
                "warning: nothing was learned, because the budget ended before the first update, which needs {needs}."
            ));
        }
        Ok(summary)
    }

    /// The summary comes last, since it marks the run as done.
    fn conclude(&self, summary: &Summary, policy: Option<&mut Policy>) -> Result<(), Error> {
        if self.config.common.report && self.audience != Audience::Study {
            let player = policy.map(|policy| (policy, self.make));
            let subject = view::subject(self.folder, self.config, Some(summary), player)?;
            let [page, plots] = [RunFolder::REPORT, view::PLOTS].map(|name| self.folder.file(name));
            view::write_report(&view::report_on(vec![(self.config, subject)]), &page, &plots)?;
        }
        summary.write(self.folder)
    }

    fn train(
        &self,
        trainer: &mut Trainer<'_>,
        logs: &mut LogSink,
        display: &mut dyn Sink,
    ) -> Result<Ending, Error> {
        let common = &self.config.common;
        let interval = Duration::try_from_secs_f64(common.checkpoint.seconds).ok();
        loop {
            let pause = interval.and_then(|interval| Instant::now().checked_add(interval));
            let advanced = trainer.advance(common.budget, &mut [logs, display], self.stop, pause);
            let ending = advanced.map_err(|error| self.salvage(&error, trainer, &mut logs.0))?;
            // Before the closing validation, which a longer run would not have had at this step.
            self.checkpoint(trainer, &mut logs.0)?;
            if let Some(ending) = ending {
                let closed = trainer.close(ending, &mut [logs, display], self.stop);
                let ending = closed.map_err(|error| self.salvage(&error, trainer, &mut logs.0))?;
                logs.0.flush()?;
                return Ok(ending);
            }
            self.save_policies(trainer)?;
        }
    }

    fn checkpoint(&self, trainer: &Trainer<'_>, logs: &mut Logs) -> Result<(), Error> {
        let sync = self.seconds() > WORTH_SYNCING.as_secs_f64();
        Checkpoint::write(self.folder, self.config, trainer, logs, self.seconds(), sync)
    }

    /// Saves the kept policy and the last one, and returns the kept.
    fn save_policies(&self, trainer: &Trainer<'_>) -> Result<Policy, Error> {
        let last = trainer.agent().policy();
        self.save(RunFolder::LAST_POLICY, &last)?;
        let kept = trainer.best_policy().unwrap_or(last);
        self.save(RunFolder::POLICY, &kept)?;
        Ok(kept)
    }

    fn save(&self, name: &str, policy: &Policy) -> Result<(), Error> {
        // These describe the policy that is about to be replaced.
        [RunFolder::SUMMARY, RunFolder::TEST, RunFolder::REPORT]
            .into_iter()
            .try_for_each(|name| self.folder.remove(name))?;
        Ok(self.folder.write(name, &policy_file::encode(policy).map_err(Error::failed)?)?)
    }

    fn test(&self, policy: &mut Policy, summary: &mut Summary) -> Result<(), Error> {
        let common = &self.config.common;
        if let Some((test, episodes)) =
            Test::run(policy, self.make, common.eval.episodes, common.seed, self.stop)?
        {
            let mut rows = String::from("episode,return,length\n");
            for (number, episode) in (1..).zip(episodes) {
                writeln!(rows, "{number},{:?},{}", episode.score, episode.length)
                    .expect("a string grows");
            }
            self.folder.write(RunFolder::TEST, rows.as_bytes())?;
            summary.eval = Some(test);
        }
        summary.seconds = self.seconds();
        Ok(())
    }

    /// Saves what can be saved of a run that failed, and says what that was.
    fn salvage(&self, error: &TrainError, trainer: &Trainer<'_>, logs: &mut Logs) -> Error {
        let folder = self.folder.path().display().to_string();
        let saved = match error.fault {
            Fault::Sink(_) | Fault::Device(_) => None,
            // The agent is sound, and the environment may work again.
            Fault::Env(EnvError::Failed(_)) => (self.checkpoint(trainer, logs).ok())
                .and_then(|()| self.save_policies(trainer).ok())
                .map(|_| {
                    format!(
                        "The run is saved; {} goes on with it.",
                        text::command("resume", &folder)
                    )
                }),
            _ => {
                let good = trainer
                    .last_good_policy()
                    .filter(|(_, policy)| self.save(RunFolder::POLICY, policy).is_ok());
                let (error, kept_step) =
                    (Some(error.to_string()), good.as_ref().map(|(step, _)| *step));
                let mut summary =
                    Summary { error, kept_step, ..self.summary(Outcome::Failed, trainer) };
                // The fault is the news, and the test may well meet it again.
                let saved = good.map(|(step, mut policy)| {
                    let _ = self.test(&mut policy, &mut summary);
                    format!(
                        "The last good policy, of step {}, is saved in {folder}.",
                        text::count(step)
                    )
                });
                let _ = (
                    self.folder.remove(RunFolder::LAST_POLICY),
                    logs.flush(),
                    self.conclude(&summary, None),
                );
                saved
            }
        };
        saved.into_iter().fold(Error::failed(error), Error::followed_by)
    }

    fn summary(&self, outcome: Outcome, trainer: &Trainer<'_>) -> Summary {
        let summary = Summary::new(
            self.folder,
            self.config,
            &self.compute.adapter,
            outcome,
            trainer.progress(),
        );
        Summary { seconds: self.seconds(), ..summary }
    }

    fn seconds(&self) -> f64 {
        self.earlier + self.started.elapsed().as_secs_f64()
    }
}

struct LogSink(Logs);

impl Sink for LogSink {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Episode(episode) => {
                self.0.episode(progress.episodes, progress.steps, episode.score, episode.length)
            }
            Event::Metrics(values) => self.0.metrics(progress.steps, values),
            Event::Validation(verdict) => self.0.validation(ValidationRow {
                step: progress.steps,
                score: verdict.mean,
                episodes: verdict.episodes,
                kept: verdict.kept,
                length: verdict.length,
                episode: progress.episodes,
            }),
        }
    }
}
