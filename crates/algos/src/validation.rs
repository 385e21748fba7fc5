//! Choosing which policy to keep, and when a task is solved.

use std::sync::atomic::AtomicBool;

use bellows_envs::{MakeEnv, Purpose, Seed};
use serde::{Deserialize, Serialize};

use crate::{Fault, Policy, SettingError, evaluate};

/// When and how the greedy policy is validated.
///
/// A few episodes screen it. Only a policy that beats the kept one there is confirmed on more, and
/// only those later episodes decide, since the first were picked for being good.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validation {
    /// Training steps between validations. With 0 there are none, and the last policy is kept.
    pub every: u64,
    /// Episodes of the screen.
    pub screen_episodes: u64,
    /// Episodes of the confirmation.
    pub confirm_episodes: u64,
    /// A confirmed mean of this or more ends training. Infinite for never.
    pub stop_at: f64,
}

impl Default for Validation {
    fn default() -> Self {
        Self { every: 1000, screen_episodes: 10, confirm_episodes: 100, stop_at: f64::INFINITY }
    }
}

impl Validation {
    /// Checks the ranges.
    pub fn check(&self) -> Result<(), SettingError> {
        SettingError::unless_in("eval.screen_episodes", self.screen_episodes, 1..=1_000_000)?;
        SettingError::unless_in("eval.confirm_episodes", self.confirm_episodes, 1..=1_000_000)?;
        SettingError::unless(
            !self.stop_at.is_nan(),
            "eval.stop_at",
            "must be a number, or inf for never",
        )
    }
}

/// The result of one validation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// The mean score: of the confirmation if there was one, else of the screen.
    pub mean: f64,
    /// The number of episodes behind `mean`.
    pub episodes: u64,
    /// Whether this policy is now the kept one.
    pub kept: bool,
}

pub(crate) struct Validator {
    settings: Validation,
    seed: Seed,
    episodes: u64,
    pub steps: u64,
    pub best: Option<(f64, Policy)>,
}

impl Validator {
    pub fn new(settings: Validation, seed: Seed) -> Self {
        Self { settings, seed, episodes: 0, steps: 0, best: None }
    }

    /// The last step is validated too, so that no training goes unused.
    pub fn is_due(&self, step: u64, is_last: bool) -> bool {
        self.settings.every > 0 && (is_last || step.is_multiple_of(self.settings.every))
    }

    pub fn is_solved(&self) -> bool {
        self.best.as_ref().is_some_and(|(mean, _)| *mean >= self.settings.stop_at)
    }

    /// Returns `None` if `stop` cut it short.
    pub fn validate(
        &mut self,
        mut policy: Policy,
        make: MakeEnv<'_>,
        stop: &AtomicBool,
    ) -> Result<Option<Verdict>, Fault> {
        let best = self.best.as_ref().map_or(f64::NEG_INFINITY, |(mean, _)| *mean);
        let mut verdict = None;
        for episodes in [self.settings.screen_episodes, self.settings.confirm_episodes] {
            let indices = self.episodes..self.episodes + episodes;
            let streams = indices.map(|index| self.seed.stream(Purpose::Validation(index)));
            let Some(played) = evaluate(&mut policy, make, streams, stop)? else { return Ok(None) };
            self.episodes += episodes;
            self.steps += played.iter().map(|episode| episode.length).sum::<u64>();

            let mean = played.iter().map(|episode| episode.score).sum::<f64>() / episodes as f64;
            verdict = Some(Verdict { mean, episodes, kept: mean > best });
            if mean <= best {
                return Ok(verdict);
            }
        }
        self.best = verdict.map(|verdict| (verdict.mean, policy));
        Ok(verdict)
    }
}
