//! What can go wrong before and during training.

use std::{fmt::Display, io, ops::RangeInclusive};

use bellows_envs::EnvError;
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
    /// Fails with `problem` unless `holds`.
    pub fn unless(holds: bool, key: &'static str, problem: impl Display) -> Result<(), Self> {
        if holds { Ok(()) } else { Err(Self { key, problem: problem.to_string() }) }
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
}

/// A failure while acting or learning.
#[derive(Debug, thiserror::Error)]
pub enum Fault {
    /// The environment broke its contract.
    #[error(transparent)]
    Env(#[from] EnvError),
    /// The named quantity became NaN or infinite.
    #[error(
        "training diverged: the {0} is not finite; try a lower `learning_rate`, or inputs of about unit size"
    )]
    Diverged(&'static str),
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
