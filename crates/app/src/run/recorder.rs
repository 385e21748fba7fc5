//! Writing a run's logs and policies as it goes, and telling its callback.

use std::{
    io,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use bellows_algos::{Budget, Event, Progress, Sink, Snapshot};
use bellows_runs::{Logs, RunFolder, ValidationRow};

use super::observer::{Callback, Update};
use crate::policy_file;

/// Waiting for the disk is worth it only for a run that took longer than this.
const WORTH_SYNCING: Duration = Duration::from_secs(5);

pub struct Recorder {
    /// None for a run that is not saved.
    pub store: Option<(RunFolder, Logs)>,
    pub callback: Option<Callback>,
    pub budget: Budget,
    pub metric_names: Vec<&'static str>,
    pub stop: Arc<AtomicBool>,
    pub started: Instant,
    /// The seconds that the run had taken before this process.
    pub earlier: f64,
}

impl Recorder {
    pub fn folder(&self) -> Option<&RunFolder> {
        self.store.as_ref().map(|(folder, _)| folder)
    }

    /// Empty for a run that is not saved.
    pub fn path(&self) -> String {
        self.folder().map(|folder| folder.path().display().to_string()).unwrap_or_default()
    }

    pub fn seconds(&self) -> f64 {
        self.earlier + self.started.elapsed().as_secs_f64()
    }

    pub fn syncs(&self) -> bool {
        self.seconds() > WORTH_SYNCING.as_secs_f64()
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> io::Result<()> {
        self.folder().map_or(Ok(()), |folder| folder.write(name, bytes))
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.store.as_mut().map_or(Ok(()), |(_, logs)| logs.flush())
    }

    /// Replaces the policy file `name`.
    pub fn save(&self, name: &str, snapshot: &Snapshot) -> io::Result<()> {
        let Some(folder) = self.folder() else { return Ok(()) };
        let bytes = policy_file::encode_snapshot(snapshot).map_err(io::Error::other)?;
        // These describe the run as it was.
        [RunFolder::SUMMARY, RunFolder::TEST, RunFolder::REPORT, RunFolder::FILM]
            .into_iter()
            .try_for_each(|name| folder.remove(name))?;
        folder.replace(name, &bytes, self.syncs())
    }

    fn log(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        let Some((_, logs)) = &mut self.store else { return Ok(()) };
        match event {
            Event::Episode(episode, info) => {
                logs.episode(progress.episodes, progress.steps, episode.score, episode.length, info)
            }
            Event::Metrics(values) => logs.metrics(progress.steps, values),
            Event::Validating(_) => Ok(()),
            // At once, so that no kill can lose a policy that the logs call kept.
            Event::Kept(snapshot) => self.save(RunFolder::POLICY, snapshot),
            Event::Validation(verdict) => logs.validation(ValidationRow {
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

impl Sink for Recorder {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        self.log(progress, event)?;
        let Some(callback) = &mut self.callback else { return Ok(()) };
        let metric_names = &self.metric_names;
        let mut update = Update {
            progress,
            budget: self.budget,
            event,
            metric_names,
            numbers: Vec::new(),
            stops: false,
        };
        callback(&mut update);
        self.stop.fetch_or(update.stops, Ordering::Relaxed);
        match &mut self.store {
            Some((_, logs)) if !update.numbers.is_empty() => {
                logs.numbers(progress.episodes, progress.steps, &update.numbers)
            }
            _ => Ok(()),
        }
    }
}
