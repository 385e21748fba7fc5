//! The settings of validation, and what one finds.

use serde::{Deserialize, Serialize};

use crate::SettingError;

/// When and how the policy is validated.
///
/// A few episodes screen it. Only a policy that beats the kept one there is confirmed on more, and
/// only those later episodes decide, since the first were picked for being good.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Training steps between validations; 0 for none.
    pub every: u64,
    /// Training episodes between validations; 0 for none.
    pub every_episodes: u64,
    /// Episodes of the screen.
    pub screen_episodes: u64,
    /// Episodes of the confirmation. With 0, validation only watches, and keeps no policy.
    pub confirm_episodes: u64,
    /// Short episodes are confirmed on more, which take about this many steps.
    pub confirm_steps: u64,
    /// A screen below this score is not confirmed, until the budget ends.
    pub confirm_from: f64,
    /// The most steps of validation for each of training. Within it, validations are fewer and
    /// shorter than asked. Infinite for no bound.
    pub share: f64,
    /// How a policy acts that could sample.
    pub play: Play,
    /// A confirmed mean of this or more ends training. Infinite for never.
    pub stop_at: f64,
    /// The score from which the task counts as solved. Infinite for none.
    pub solved: f64,
}

/// Whether the policy of pg or ppo takes its likeliest action, or draws one as in training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Play {
    /// It samples if validation finds that clearly better.
    Best,
    /// It never samples.
    Greedy,
    /// It always does.
    Sampled,
}

impl Default for Validation {
    fn default() -> Self {
        Self {
            every: 1000,
            every_episodes: 0,
            screen_episodes: 10,
            confirm_episodes: 100,
            confirm_steps: 0,
            confirm_from: f64::NEG_INFINITY,
            share: f64::INFINITY,
            play: Play::Best,
            stop_at: f64::INFINITY,
            solved: f64::INFINITY,
        }
    }
}

impl Validation {
    /// Checks the ranges.
    pub fn check(&self) -> Result<(), SettingError> {
        SettingError::unless_in("eval.screen_episodes", self.screen_episodes, 1..=1_000_000)?;
        SettingError::unless_in("eval.confirm_episodes", self.confirm_episodes, 0..=1_000_000)?;
        SettingError::unless_in("eval.confirm_steps", self.confirm_steps, 0..=1_000_000)?;
        SettingError::unless(!self.confirm_from.is_nan(), "eval.confirm_from", "must be a number")?;
        SettingError::unless_positive("eval.share", self.share)?;
        SettingError::unless(
            !self.stop_at.is_nan(),
            "eval.stop_at",
            "must be a number, or inf for never",
        )?;
        SettingError::unless(
            !self.solved.is_nan(),
            "eval.solved",
            "must be a number, or inf for none",
        )
    }

    /// Whether validation chooses the kept policy.
    pub fn keeps(&self) -> bool {
        self.is_on() && self.confirm_episodes > 0
    }

    /// Whether there are any validations.
    pub fn is_on(&self) -> bool {
        self.every > 0 || self.every_episodes > 0
    }
}

/// The result of one validation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// The mean score: of the confirmation if there was one, else of the screen.
    pub mean: f64,
    /// The mean length of the same episodes.
    pub length: f64,
    /// The number of episodes behind `mean`.
    pub episodes: u64,
    /// Whether this policy is now the kept one.
    pub kept: bool,
}
