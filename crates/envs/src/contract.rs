//! What is checked at every step of an environment, and how it can fail.

use crate::space::mask;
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
    /// The observation's mask does not allow the action.
    #[error("the action {0} is not allowed by the environment's mask")]
    MaskedAction(String),
    /// The episode goes on, but the mask allows nothing. Of several choices, this names the one.
    #[error(
        "the environment's mask allows {}, but the episode has not ended; allow one, such as a \
         pass, or end the episode",
        .0.map_or("no action".into(), |choice| format!("no option in choice {choice} of the action"))
    )]
    EmptyMask(Option<usize>),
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

/// For an `action` that is in `space`, after `observation`.
pub(crate) fn check_allowed(
    action: Value<'_>,
    observation: Value<'_>,
    space: &Space,
) -> Result<(), EnvError> {
    match observation.mask() {
        Some(flags) if !mask::allows(flags, space.choices(), action) => {
            Err(EnvError::MaskedAction(describe(action)))
        }
        _ => Ok(()),
    }
}

/// For an `observation` that one of `actions` must follow.
#[inline(never)]
pub(crate) fn check_some_allowed(observation: Value<'_>, actions: &Space) -> Result<(), EnvError> {
    let choices = actions.choices();
    match observation.mask().and_then(|flags| mask::closed_choice(flags, choices)) {
        Some(choice) => Err(EnvError::EmptyMask((choices.len() > 1).then_some(choice))),
        None => Ok(()),
    }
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
