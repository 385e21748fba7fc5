//! What is checked at every step of an environment, and how it can fail.

use crate::{Env, Space, Value};

/// A fault of an environment, or of the code that steps it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EnvError {
    /// A step came after the last one of an episode.
    #[error("the episode has ended; reset before stepping again")]
    Ended,
    /// The action is not in the action space.
    #[error("the action {0} is not in the environment's action space")]
    Action(String),
    /// The observation is not in the observation space, or is not finite.
    #[error("the environment gave the observation {0}, which is not a finite value of its space")]
    Observation(String),
    /// The observation is a vector of the wrong length.
    #[error(
        "the environment gave {found} numbers as its observation, but its space has {expected}"
    )]
    ObservationSize {
        /// The length of the observation.
        found: usize,
        /// The length that the space has.
        expected: usize,
    },
    /// A field of the observation does not keep to its space, or is not finite.
    #[error("in the environment's observation, {0}")]
    ObservationField(String),
    /// The reward is not finite.
    #[error("the environment gave the reward {0}")]
    Reward(f64),
    /// The environment reported a [failure](Env::failure).
    #[error("{0}")]
    Failed(String),
    /// The run was asked to stop while the environment did not answer, so it was ended.
    #[error("the environment did not answer, and was ended")]
    Interrupted,
    /// A saved state is not of these environments.
    #[error("the saved state does not fit the environment: {0}")]
    State(String),
}

#[inline]
pub(crate) fn check_failure(env: &dyn Env) -> Result<(), EnvError> {
    env.failure().map_or(Ok(()), |message| Err(EnvError::Failed(message)))
}

#[inline(always)]
pub(crate) fn check_action(action: Value<'_>, space: &Space) -> Result<(), EnvError> {
    if space.fits(action) { Ok(()) } else { Err(EnvError::Action(describe(action))) }
}

#[inline(always)]
pub(crate) fn check_reward(reward: f64) -> Result<f64, EnvError> {
    if reward.is_finite() { Ok(reward) } else { Err(EnvError::Reward(reward)) }
}

#[inline(always)]
pub(crate) fn check_observation(observation: Value<'_>, space: &Space) -> Result<(), EnvError> {
    if observation.is_finite() && space.fits(observation) {
        Ok(())
    } else {
        Err(bad_observation(observation, space))
    }
}

#[cold]
pub(crate) fn bad_observation(observation: Value<'_>, space: &Space) -> EnvError {
    match (observation, space) {
        (Value::Vector(vector), Space::Box { low, .. }) if vector.len() != low.len() => {
            EnvError::ObservationSize { found: vector.len(), expected: low.len() }
        }
        (Value::Fields(row), Space::Fields(fields)) => {
            let checked = row.check_fit(fields).and_then(|()| row.check_finite());
            EnvError::ObservationField(checked.expect_err("the observation is bad"))
        }
        _ => EnvError::Observation(describe(observation)),
    }
}

#[cold]
fn describe(value: Value<'_>) -> String {
    const MOST_SHOWN: usize = 16;
    match value {
        Value::Index(index) => index.to_string(),
        Value::Vector(vector) if vector.len() > MOST_SHOWN => {
            let shown = vector.iter().position(|value| !value.is_finite()).unwrap_or(0);
            format!("of {} numbers with {} at index {shown}", vector.len(), vector[shown])
        }
        Value::Vector(vector) => format!("{vector:?}"),
        Value::Fields(_) => "made of fields".into(),
    }
}
