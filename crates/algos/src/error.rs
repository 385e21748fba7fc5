//! What can go wrong before and during training.

use std::{fmt::Display, io, ops::RangeInclusive};

use bellows_envs::{EnvError, Space};
use bellows_models::TensorReadError;

/// A setting that cannot work.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("`{key}` {problem}")]
pub struct SettingError {
    /// The setting's name.
    pub key: &'static str,
    /// The rest of a sentence that starts with the name.
    pub problem: String,
}

impl SettingError {
    /// `problem` is the rest of a sentence that starts with `key`.
    pub fn new(key: &'static str, problem: impl Display) -> Self {
        Self { key, problem: problem.to_string() }
    }

    /// Fails with `problem` unless `holds`.
    pub fn unless(holds: bool, key: &'static str, problem: impl Display) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self::new(key, problem)) }
    }

    /// Fails unless `value` is in `range`. NaN is in no range.
    pub fn unless_in<T: PartialOrd + Display>(
        key: &'static str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<(), Self> {
        let (low, high) = (range.start(), range.end());
        Self::unless(
            range.contains(&value),
            key,
            format_args!("must be from {low} to {high}, not {value}"),
        )
    }

    /// Fails unless `value` is above 0.
    pub fn unless_positive(key: &'static str, value: f64) -> Result<(), Self> {
        Self::unless(value > 0.0, key, format_args!("must be above 0, not {value}"))
    }

    /// Fails unless `value` is above 0 and at most 1.
    pub fn unless_share(key: &'static str, value: f64) -> Result<(), Self> {
        Self::unless_positive(key, value)?;
        Self::unless_in(key, value, 0.0..=1.0)
    }

    pub(crate) fn unless_holds_batch(
        key: &'static str,
        size: usize,
        batch: usize,
    ) -> Result<(), Self> {
        Self::unless(
            size >= batch,
            key,
            format_args!("({size}) is smaller than `batch_size` ({batch})"),
        )
    }
}

/// A failure while acting or learning.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The trainer was given a setting that cannot work.
    #[error(transparent)]
    Setting(#[from] SettingError),
    /// The environment broke its contract.
    #[error(transparent)]
    Env(#[from] EnvError),
    /// The named quantity became NaN or infinite.
    #[error("training diverged: the {0} is not finite; try a lower `learning_rate`")]
    Diverged(&'static str),
    /// A policy was given an observation that is not of the space that it reads.
    #[error("the policy cannot read the observation {0}; it reads {1}, all finite")]
    Unreadable(String, Space),
    /// An on-policy agent was shown a step of this environment, for which it chose no action.
    #[error("the agent chose no action for environment {0}; call `act` before `observe`")]
    NotAsked(usize),
    /// The device did not return a result.
    #[error("the device failed: {0}")]
    Device(#[from] TensorReadError),
    /// A sink could not record an event.
    #[error(transparent)]
    Sink(#[from] io::Error),
}

/// A fault, and the training step that met it.
#[derive(Debug, thiserror::Error)]
#[error("at step {step}, {fault}")]
pub struct TrainError {
    /// The step, counted from 1.
    pub step: u64,
    /// What went wrong.
    pub fault: Fault,
}

/// Why a trainer's state cannot be saved or restored.
#[derive(Debug, thiserror::Error)]
pub enum StateError {
    /// A part could not be written, such as a tensor on a device that has failed.
    #[error("cannot save the state: {0}")]
    Unwritable(rmp_serde::encode::Error),
    /// What it is written to refused.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// The bytes are not the state of such a trainer.
    #[error("it does not hold the state of this run ({0})")]
    Unreadable(#[from] rmp_serde::decode::Error),
    /// An environment could not be brought back.
    #[error(transparent)]
    Env(#[from] EnvError),
}

impl From<rmp_serde::encode::Error> for StateError {
    fn from(error: rmp_serde::encode::Error) -> Self {
        match error {
            rmp_serde::encode::Error::InvalidValueWrite(error) => Self::Io(error.into()),
            other => Self::Unwritable(other),
        }
    }
}
