//! A run in progress: training it, saving it, testing it and reporting on it.

use std::time::{Duration, Instant};

use bellows_algos::{Ending, Fault, Sink, Snapshot, TrainError, Trainer};
use bellows_envs::EnvError;
use bellows_models::Compute;
use bellows_runs::{RunFolder, film::Video};

use super::{
    Outcome, Summary, Test,
    checkpoint::{self, Header},
    examination::diagnose,
    film::Showing,
    observer::{Callback, Observer},
    recorder::Recorder,
    summary::SecondsByPart,
    test::Extent,
    view,
};
use crate::{config::Config, control::Control, error::Error, export::RENUMBERED, text};

/// Who is watching.
pub struct Audience<'a> {
    pub observer: &'a mut dyn Observer,
    pub callback: Option<Callback>,
    /// A study writes the report itself, and does not wait for the test of a stopped run.
    pub is_study: bool,
}

/// What came of a run.
pub struct Ended {
    /// None if it was not saved.
    pub folder: Option<RunFolder>,
    pub summary: Summary,
    pub kept: Snapshot,
}

pub struct Session<'a> {
    pub config: &'a Config,
    pub compute: Compute,
    pub trainer: Trainer<'static>,
    pub recorder: Recorder,
    pub is_study: bool,
    pub control: &'a Control,
    pub building_seconds: f64,
}

impl Session<'_> {
    /// `notes` follow the line that says what is trained.
    pub fn run(mut self, notes: &[String], observer: &mut dyn Observer) -> Result<Ended, Error> {
        let (common, names, progress) =
            (&self.config.common, self.trainer.metric_names(), self.trainer.progress());
        let verb = if progress.steps > 0 { "Resuming" } else { "Training" };
        let from =
            (progress.steps > 0).then(|| format!(", from step {}", text::count(progress.steps)));
        self.control.note(format_args!(
            "{verb} {} with {} ({}), seed {}{}.",
            self.config.title(),
            common.backend,
            self.compute.adapter,
            common.seed.0,
            from.unwrap_or_default()
        ));
        notes.iter().for_each(|note| self.control.note(note));
        if self.trainer.envs().is_renumbered() {
            self.recorder.write(RunFolder::RENUMBERED, RENUMBERED.as_bytes())?;
        }
        let title = format!("{}, {}", self.config.title(), common.backend);
        observer.begin(title, &names, common.budget, &progress)?;

        let ending = self.train(observer)?;
        let mut kept = self.trainer.kept().cloned().unwrap_or_else(|| self.trainer.latest());
        let mut summary = self.summary(ending.into());
        observer.trained(&self.trainer.progress(), ending == Ending::Interrupted);
        if ending == Ending::Interrupted {
            if self.is_study {
                return Ok(Ended { folder: self.recorder.folder().cloned(), summary, kept });
            }
            // The stopped run still gets its score, unless the user stops that too.
            let tests = self.trainer.envs().is_alive() && self.control.release();
            self.control.note(if tests {
                "Saved. Ctrl-C now skips the test."
            } else {
                "Saved, without a test."
            });
        } else if self.recorder.callback.is_some() {
            // A callback's stop on the last step ends no more than training.
            self.control.release();
        }
        let mut afterwords =
            Vec::from_iter(self.test(&mut kept, &mut summary, !observer.fills_screen())?);
        if ending == Ending::Budget && summary.updates > 0 && !self.is_study {
            summary.diagnoses =
                diagnose(self.config, &mut self.trainer, &kept, &summary, self.control)?;
        }
        self.conclude(&mut summary, Some(&mut kept))?;
        observer.end(&summary.headline());
        if summary.updates == 0 && ending == Ending::Budget {
            let needs = "`learning_starts`, `rollout_size` or, for pg, one episode";
            afterwords.push(format!(
                "warning: nothing was learned, because the budget ended before the first update, which needs {needs}."
            ));
        }
        afterwords.iter().for_each(|note| self.control.note(note));
        Ok(Ended { folder: self.recorder.folder().cloned(), summary, kept })
    }

    fn train(&mut self, display: &mut dyn Sink) -> Result<Ending, Error> {
        let (common, stop) = (&self.config.common, &self.control.stop);
        let interval = Duration::try_from_secs_f64(common.checkpoint.seconds).ok();
        loop {
            let pause = interval.and_then(|interval| Instant::now().checked_add(interval));
            let advanced = self.trainer.advance(
                common.budget,
                &mut [&mut self.recorder, display],
                stop,
                pause,
            );
            let ending = advanced.map_err(|error| self.salvage(&error))?;
            self.save()?;
            if let Some(ending) = ending {
                // After the checkpoint, since a longer run would not have had this row.
                let logged =
                    self.trainer.log_last_step(common.budget, &mut [&mut self.recorder, display]);
                logged.map_err(|error| self.salvage(&error))?;
                self.recorder.flush()?;
                return Ok(ending);
            }
        }
    }

    /// The policies come first: they are small, and are what the user came for.
    fn save(&mut self) -> Result<(), Error> {
        let (recorder, last) = (&mut self.recorder, self.trainer.latest());
        let kept = recorder.save(RunFolder::POLICY, self.trainer.kept().unwrap_or(&last));
        let policies = kept.and(recorder.save(RunFolder::LAST_POLICY, &last));
        let (sync, seconds) = (recorder.syncs(), recorder.seconds());
        let Some((folder, logs)) = &mut recorder.store else { return Ok(()) };
        let (settings, logs) = (self.config.to_toml(), logs.position(sync)?);
        let header = Header { settings, logs, seconds, building_seconds: self.building_seconds };
        Ok(policies.and(checkpoint::write(folder, &header, &self.trainer, sync))?)
    }

    /// Tests `kept`, and films it if its environment draws pixels. Says why, if that could not be.
    fn test(
        &mut self,
        kept: &mut Snapshot,
        summary: &mut Summary,
        is_plain: bool,
    ) -> Result<Option<String>, Error> {
        if self.control.is_stopped() {
            return Ok(None);
        }
        let (seed, started, has_report) =
            (self.config.common.seed, Instant::now(), self.has_report());
        let (extent, mut stage) = (Extent::of(self.config, summary.steps), self.trainer.stage());
        summary.eval = Test::run(kept, &mut stage, extent, seed, self.control, is_plain)?;
        summary.seconds_by_part.test = started.elapsed().as_secs_f64();
        let Some(test) = &summary.eval else { return Ok(None) };
        self.recorder.write(RunFolder::TEST, test.csv().as_bytes())?;
        if !(has_report && stage.envs.renders()) {
            return Ok(None);
        }
        let mut showing = Showing {
            snapshot: kept,
            stage: &mut stage,
            seed,
            most_steps: view::REPORT_STEPS,
            control: self.control,
        };
        match showing.video(Video::brief) {
            Ok(Some((gif, _))) => Ok(self.recorder.write(RunFolder::FILM, &gif).map(|()| None)?),
            Ok(None) => Ok(None),
            Err(fault) => Ok(Some(format!("The report has no film: {fault}"))),
        }
    }

    fn has_report(&self) -> bool {
        self.config.common.report && !self.is_study && self.recorder.store.is_some()
    }

    /// The summary comes last, since it marks the run as done.
    fn conclude(
        &mut self,
        summary: &mut Summary,
        kept: Option<&mut Snapshot>,
    ) -> Result<(), Error> {
        summary.seconds = self.recorder.seconds();
        let Some(folder) = self.recorder.folder() else { return Ok(()) };
        if self.has_report() {
            let mut subject = view::subject(folder, self.config, Some(summary));
            if let Some(kept) = kept {
                view::illustrate(&mut subject, self.config, kept, &mut self.trainer.stage())?;
            }
            let [page, plots] = [RunFolder::REPORT, view::PLOTS].map(|name| folder.file(name));
            view::write_report(&view::report_on(vec![(self.config, subject)]), &page, &plots)?;
        }
        summary.write(folder)
    }

    /// Saves what can be saved of a run that failed, and says what that was.
    fn salvage(&mut self, error: &TrainError) -> Error {
        let folder = self.recorder.path();
        let saved = match error.fault {
            _ if self.recorder.store.is_none() => None,
            Fault::Device(_) => None,
            // The logs cannot be written, but a policy is small and may still fit.
            Fault::Sink(_) => {
                let last = self.trainer.latest();
                let _ = self.recorder.save(RunFolder::POLICY, self.trainer.kept().unwrap_or(&last));
                None
            }
            // The agent is sound, and the environment may work again.
            Fault::Env(EnvError::Failed(_)) => self.save().ok().map(|()| {
                format!(
                    "The run is saved; {} goes on with it.",
                    self.config.registry.command("resume", &folder)
                )
            }),
            _ => {
                let good = self
                    .trainer
                    .last_good()
                    .filter(|(_, good)| self.recorder.save(RunFolder::POLICY, good).is_ok());
                let (error, kept_step) =
                    (Some(error.to_string()), good.as_ref().map(|(step, _)| *step));
                let mut summary = Summary { error, kept_step, ..self.summary(Outcome::Failed) };
                // The fault is the news, and the test may well meet it again.
                let saved = good.map(|(step, mut good)| {
                    let _ = self.test(&mut good, &mut summary, false);
                    format!(
                        "The last good policy, of step {}, is saved in {folder}.",
                        text::count(step)
                    )
                });
                let _ = (
                    self.recorder.folder().map(|folder| folder.remove(RunFolder::LAST_POLICY)),
                    self.recorder.flush(),
                    self.conclude(&mut summary, None),
                );
                saved
            }
        };
        saved.into_iter().fold(Error::failed(error), Error::followed_by)
    }

    fn summary(&self, outcome: Outcome) -> Summary {
        let (common, progress, seconds) =
            (&self.config.common, self.trainer.progress(), self.trainer.seconds());
        let kept = self.trainer.kept().and_then(|kept| kept.validation);
        Summary {
            run: self.recorder.path(),
            algo: common.algo.clone(),
            env: common.env.id.clone(),
            backend: common.backend,
            adapter: self.compute.adapter.clone(),
            seed: common.seed.0,
            ending: outcome,
            error: None,
            steps: progress.steps,
            episodes: progress.episodes,
            updates: progress.updates,
            validation_steps: progress.validation_steps,
            unfinished_validation_episodes: self.trainer.unfinished_validation_episodes(),
            kept_step: Some(kept.map_or(progress.steps, |kept| kept.step)),
            solved_step: progress.solved_step,
            seconds: self.recorder.seconds(),
            seconds_by_part: SecondsByPart {
                environment: seconds.environment + self.building_seconds,
                learning: seconds.learning,
                validation: seconds.validation,
                test: 0.0,
            },
            train_mean_return: (progress.episodes > 0)
                .then(|| progress.total_score / progress.episodes as f64),
            eval: None,
            diagnoses: Vec::new(),
        }
    }
}
