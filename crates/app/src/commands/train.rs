//! `bellows train`.

use std::{io, sync::atomic::Ordering, time::Instant};

use bellows_algos::{Ending, Event, Policy, Progress, Setup, Sink, TrainError, Trainer};
use bellows_models::Backend;
use bellows_runs::{Logs, RunFolder, Score};
use serde::Serialize;

use super::eval;
use crate::{
    cli::TrainArguments,
    config::Config,
    display::{Dashboard, Plain, text},
    error::Error,
    policy_file,
};

/// What `--json` prints and `summary.json` holds.
#[derive(Serialize)]
struct Summary<'a> {
    run: String,
    algo: &'a str,
    env: &'a str,
    backend: Backend,
    adapter: &'a str,
    seed: u64,
    ending: Ending,
    steps: u64,
    episodes: u64,
    updates: u64,
    validation_steps: u64,
    kept_step: u64,
    seconds: f64,
    train_mean_return: Option<f64>,
    eval: Option<Score>,
}

pub fn run(arguments: &TrainArguments) -> Result<(), Error> {
    let started = Instant::now();

    // Whatever can refuse the request comes before the first write.
    let config = Config::requested(arguments)?;
    let common = &config.common;
    let compute = common.backend.open()?;
    let make = || config.make_env();
    let setup = Setup {
        spec: &make().spec(),
        scaling: &common.input,
        seed: common.seed,
        device: &compute.device,
    };
    let agent = config.algorithm.agent(&setup)?;
    let metric_names = agent.metric_names();
    let mut trainer =
        Trainer::new(agent, &make, common.env.count, common.eval.validation, common.seed)?;

    let stop = super::stop_on_signals()?;
    let folder = match &arguments.out {
        Some(path) => RunFolder::create_at(path, &config.to_toml())?,
        None => {
            RunFolder::create(&format!("{}-{}", common.algo, common.env.id), &config.to_toml())?
        }
    };
    let mut logs = LogSink(Logs::create(&folder, metric_names)?);

    let title = format!("{} on {}", common.algo, common.env.id);
    text::note(format_args!(
        "Training {title} with {} ({}), seed {}.",
        common.backend, compute.adapter, common.seed.0
    ));
    let mut dashboard = (!arguments.no_tui && !arguments.json && Dashboard::is_possible())
        .then(|| {
            Dashboard::open(
                format!("{title}, {}", common.backend),
                metric_names,
                common.budget,
                &stop,
            )
        })
        .transpose()?;
    let mut plain = Plain::new(metric_names);
    let display = dashboard.as_mut().map_or(&mut plain as &mut dyn Sink, |dashboard| dashboard);

    let outcome = trainer.run(common.budget, &mut [&mut logs, display], &stop);
    let ending = outcome.map_err(|error| salvage(&error, &trainer, &folder))?;
    let mut policy = trainer.best_policy().unwrap_or_else(|| trainer.agent().policy());
    save(&policy, &folder)?;
    logs.0.flush()?;

    if ending == Ending::Interrupted {
        dashboard = None;
        // The stopped run still gets its score, unless the user stops that too.
        stop.store(false, Ordering::Relaxed);
        text::note("Saved. Ctrl-C now skips the test.");
    }
    if let Some(dashboard) = &mut dashboard {
        dashboard.complete(&trainer.progress());
    }
    let score = eval::test(&mut policy, &config, common.eval.episodes, common.seed, &stop)?;
    let test_was_cut = score.is_none() && common.eval.episodes > 0;

    let progress = trainer.progress();
    let summary = Summary {
        run: folder.path().display().to_string(),
        algo: &common.algo,
        env: &common.env.id,
        backend: common.backend,
        adapter: &compute.adapter,
        seed: common.seed.0,
        ending,
        steps: progress.steps,
        episodes: progress.episodes,
        updates: progress.updates,
        validation_steps: progress.validation_steps,
        kept_step: progress.best_step.unwrap_or(progress.steps),
        seconds: started.elapsed().as_secs_f64(),
        train_mean_return: (progress.episodes > 0)
            .then(|| progress.total_score / progress.episodes as f64),
        eval: score,
    };
    let json = serde_json::to_string_pretty(&summary).map_err(Error::failed)? + "\n";
    folder.write(RunFolder::SUMMARY, json.as_bytes())?;
    if let Some(dashboard) = dashboard {
        dashboard.hold(&summary.headline());
    }
    let printed = if arguments.json { text::json(&summary) } else { text::result(summary.prose()) };
    if ending == Ending::Interrupted || test_was_cut { Err(Error::Interrupted) } else { printed }
}

fn save(policy: &Policy, folder: &RunFolder) -> Result<(), Error> {
    Ok(folder.write(RunFolder::POLICY, &policy_file::encode(policy).map_err(Error::failed)?)?)
}

/// Saves the best policy of a run that failed, if it has one, and says so.
fn salvage(error: &TrainError, trainer: &Trainer<'_>, folder: &RunFolder) -> Error {
    if trainer.best_policy().is_some_and(|policy| save(&policy, folder).is_ok()) {
        let folder = folder.path().display();
        return Error::Failed(format!("{error}. The best policy before that is saved in {folder}"));
    }
    Error::failed(error)
}

impl Summary<'_> {
    fn verb(&self) -> &'static str {
        match self.ending {
            Ending::Solved => "Solved",
            Ending::Budget => "Finished",
            Ending::Interrupted => "Stopped",
        }
    }

    fn headline(&self) -> String {
        let score = self.eval.map(|score| format!(", test {}", text::number(score.mean)));
        format!("{}{}", self.verb(), score.unwrap_or_default())
    }

    fn prose(&self) -> String {
        format!(
            "{} after {:.2} s: {} training steps, {} episodes, {} updates.\n\
             Kept   the policy of step {}, after {} validation steps\n\
             Score  {}\nRun    {}\nNext   {} --episodes 1000",
            self.verb(),
            self.seconds,
            text::count(self.steps),
            text::count(self.episodes),
            text::count(self.updates),
            text::count(self.kept_step),
            text::count(self.validation_steps),
            self.eval.as_ref().map_or("not tested".into(), text::score),
            self.run,
            text::command("eval", &self.run),
        )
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
            Event::Validation(verdict) => {
                self.0.validation(progress.steps, verdict.mean, verdict.episodes, verdict.kept)
            }
        }
    }
}
