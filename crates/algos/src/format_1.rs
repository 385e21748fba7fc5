//! Reading a trainer that was saved in format 1.
//!
//! That was one map of `state`, `envs` and `agent`, with the agent's MessagePack inside a byte string.

use std::io::Read;

use bellows_envs::{Batch, CollectorState};
use rmp_serde::{decode::Error, from_read};
use serde::Deserialize;

use crate::{
    Policy, Progress, Snapshot, StateError, Validated, state::State, validator::Validator,
};

#[derive(Deserialize)]
struct StoredState {
    progress: Progress,
    actions: Batch,
    turn: usize,
    validator: StoredValidator,
    validation_is_due: bool,
    validated_step: Option<u64>,
    logged_step: u64,
    unlogged_reward: f64,
}

#[derive(Deserialize)]
struct StoredValidator {
    episodes: u64,
    steps: u64,
    best: Option<(f64, Policy)>,
}

/// Leaves `from` at the start of the agent.
pub(crate) fn read(mut from: &mut dyn Read) -> Result<(State, CollectorState), StateError> {
    rmp::decode::read_map_len(&mut from).map_err(Error::from)?;
    let _key: String = from_read(&mut from)?;
    let old: StoredState = from_read(&mut from)?;
    let _key: String = from_read(&mut from)?;
    let envs = from_read(&mut from)?;
    let _key: String = from_read(&mut from)?;
    rmp::decode::read_bin_len(&mut from).map_err(Error::from)?;

    let StoredValidator { episodes, steps, best } = old.validator;
    let kept = best.zip(old.progress.best_step).map(|((mean, policy), step)| Snapshot {
        // The episodes behind the mean were only logged.
        validation: Some(Validated { step, mean, length: 0.0, episodes: 0 }),
        ..policy.into()
    });
    let bar = kept.as_ref().and_then(Snapshot::rank);
    let state = State {
        progress: old.progress,
        turn: old.turn,
        validator: Validator { episodes, steps, bar, kept, ..Validator::default() },
        validation_is_due: old.validation_is_due,
        validated_step: old.validated_step,
        logged_step: old.logged_step,
        unlogged_reward: old.unlogged_reward,
        ..State::new(old.actions)
    };
    Ok((state, envs))
}
