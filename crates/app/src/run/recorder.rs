//! Writing a run's logs and policies as it goes.

use std::{
    io,
    time::{Duration, Instant},
};

use bellows_algos::{Event, Progress, Sink, Snapshot};
use bellows_runs::{Logs, RunFolder, ValidationRow};

use crate::policy_file;

/// Waiting for the disk is worth it only for a run that took longer than this.
const WORTH_SYNCING: Duration = Duration::from_secs(5);

pub struct Recorder<'a> {
    pub folder: &'a RunFolder,
    pub logs: Logs,
    pub started: Instant,
    /// The seconds that the run had taken before this process.
    pub earlier: f64,
}

impl Recorder<'_> {
    pub fn seconds(&self) -> f64 {
        self.earlier + self.started.elapsed().as_secs_f64()
    }

    pub fn syncs(&self) -> bool {
        self.seconds() > WORTH_SYNCING.as_secs_f64()
    }

    /// Replaces the policy file `name`.
    pub fn save(&self, name: &str, snapshot: &Snapshot) -> io::Result<()> {
        let bytes = policy_file::encode_snapshot(snapshot).map_err(io::Error::other)?;
        // These describe the run as it was.
        [RunFolder::SUMMARY, RunFolder::TEST, RunFolder::REPORT, RunFolder::FILM]
            .into_iter()
            .try_for_each(|name| self.folder.remove(name))?;
        self.folder.replace(name, &bytes, self.syncs())
    }
}

impl Sink for Recorder<'_> {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Episode(episode, info) => self.logs.episode(
                progress.episodes,
                progress.steps,
                episode.score,
                episode.length,
                info,
            ),
            Event::Metrics(values) => self.logs.metrics(progress.steps, values),
            Event::Validating(_) => Ok(()),
            // At once, so that no kill can lose a policy that the logs call kept.
            Event::Kept(snapshot) => self.save(RunFolder::POLICY, snapshot),
            Event::Validation(verdict) => self.logs.validation(ValidationRow {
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
