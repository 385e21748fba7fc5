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
    /// Training steps between validations; 0 for none.
    pub every: u64,
    /// Training episodes between validations; 0 for none.
    pub every_episodes: u64,
    /// Episodes of the screen.
    pub screen_episodes: u64,
    /// Episodes of the confirmation. With 0, validation only watches, and keeps no policy.
    pub confirm_episodes: u64,
    /// A confirmed mean of this or more ends training. Infinite for never.
    pub stop_at: f64,
    /// The score from which the task counts as solved. Infinite for none.
    pub solved: f64,
}

impl Default for Validation {
    fn default() -> Self {
        Self {
            every: 1000,
            every_episodes: 0,
            screen_episodes: 10,
            confirm_episodes: 100,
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

/// What validation has found so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Validator {
    episodes: u64,
    pub steps: u64,
    pub best: Option<(f64, Policy)>,
}

impl Validator {
    /// Returns `None`, and changes nothing, if `stop` cut it short.
    pub fn validate(
        &mut self,
        mut policy: Policy,
        settings: &Validation,
        seed: Seed,
        make: MakeEnv<'_>,
        stop: &AtomicBool,
    ) -> Result<Option<Verdict>, Fault> {
        let best = self.best.as_ref().map_or(f64::NEG_INFINITY, |(mean, _)| *mean);
        let (mut played, mut steps) = (self.episodes, self.steps);
        let mut play = |episodes: u64| {
            let streams =
                (played..played + episodes).map(|index| seed.stream(Purpose::Validation(index)));
            let verdict = evaluate(&mut policy, make, streams, stop)?.map(|results| {
                let length: u64 = results.iter().map(|episode| episode.length).sum();
                (played, steps) = (played + episodes, steps + length);
                let mean =
                    results.iter().map(|episode| episode.score).sum::<f64>() / episodes as f64;
                let kept = mean > best && settings.confirm_episodes > 0;
                Verdict { mean, length: length as f64 / episodes as f64, episodes, kept }
            });
            Ok::<_, Fault>(verdict)
        };
        let verdict = match play(settings.screen_episodes)? {
            Some(screen) if screen.kept => play(settings.confirm_episodes)?,
            screen => screen,
        };
        if let Some(verdict) = verdict {
            (self.episodes, self.steps) = (played, steps);
            if verdict.kept {
                self.best = Some((verdict.mean, policy));
            }
        }
        Ok(verdict)
    }
}
