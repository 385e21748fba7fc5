//! Budgets, counts, and what the loop tells those who watch it.

use std::io;

use bellows_envs::Episode;
use serde::{Deserialize, Serialize};

use crate::{Snapshot, Verdict};

/// How long to train: until either limit is reached. A limit of 0 is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// Steps, summed over the environments.
    pub steps: u64,
    /// Finished episodes.
    pub episodes: u64,
}

impl Budget {
    /// Whether `progress` has reached a limit.
    pub fn is_spent(self, progress: &Progress) -> bool {
        let reached = |limit: u64, count: u64| limit > 0 && count >= limit;
        reached(self.steps, progress.steps) || reached(self.episodes, progress.episodes)
    }
}

/// The counts of a run so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Training steps.
    pub steps: u64,
    /// Finished training episodes.
    pub episodes: u64,
    /// The sum of their scores.
    pub total_score: f64,
    /// Learning updates.
    pub updates: u64,
    /// Steps of validation episodes, which `steps` does not include.
    pub validation_steps: u64,
    /// The step of the best policy by validation, once there is one.
    pub best_step: Option<u64>,
    /// The first step at which a confirmed validation reached the score that counts as solved.
    pub solved_step: Option<u64>,
}

/// Something that happened in training.
#[derive(Clone, Copy, Debug)]
pub enum Event<'a> {
    /// A training episode ended, either way, and its last step reported these numbers.
    Episode(Episode, &'a [(String, f64)]),
    /// The values for the trainer's [`metric_names`](crate::Trainer::metric_names). One that is
    /// unchanged, with no update since it was last told, is None.
    Metrics(&'a [Option<f64>]),
    /// A validation is under way, and has played this many steps.
    Validating(u64),
    /// This policy is now the kept one. Its validation is told next.
    Kept(&'a Snapshot),
    /// The policy was validated.
    Validation(Verdict),
}

/// Is told what happens: a log or a display.
pub trait Sink {
    /// Records `event`, which happened at `progress`.
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()>;
}

/// Why training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// The budget was spent.
    Budget,
    /// Validation reached its goal.
    Solved,
    /// It was asked to stop.
    Interrupted,
}
