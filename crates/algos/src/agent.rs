//! What the loop asks of an algorithm.

use bellows_envs::{Batch, Seed, Spec, Transition};
use bellows_models::{Device, Stored};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Fault, Policy, Scaling, SettingError, StateError};

/// A learner. It owns its buffers and decides when to update.
///
/// An agent derives serde's traits for all that it holds. That is all it takes to resume exactly.
pub trait Agent: Saved {
    /// Replaces `actions` with one exploring action for each observation.
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault>;

    /// Learns from one step. Each environment's steps must come in order, and `transition.env` is
    /// the row of the latest [`act`](Self::act) that chose its action.
    fn observe(&mut self, transition: &Transition<'_>) -> Result<(), Fault>;

    /// Drops what it holds of unfinished episodes, because they will not go on.
    fn abandon_episodes(&mut self) {}

    /// The greedy policy as it stands. Later learning does not change it.
    fn policy(&self) -> Policy;

    /// Starts from a trained policy in place of its own untrained one.
    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError>;

    /// The number of learning updates so far.
    fn updates(&self) -> u64;

    /// What [`metrics`](Self::metrics) measures.
    fn metric_names(&self) -> &'static [&'static str];

    /// The latest value for each name, where there is one yet.
    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault>;
}

/// Whole state as bytes: MessagePack with field names, so that later versions can add fields.
pub trait Saved {
    /// Everything that decides what this does next.
    fn save(&self) -> Result<Vec<u8>, StateError>;

    /// Becomes what was saved. Tensors need [`load_onto`](bellows_models::load_onto) around this.
    fn restore(&mut self, bytes: &[u8]) -> Result<(), StateError>;
}

impl<T: Serialize + DeserializeOwned> Saved for T {
    fn save(&self) -> Result<Vec<u8>, StateError> {
        Ok(rmp_serde::to_vec_named(self)?)
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<(), StateError> {
        *self = rmp_serde::from_slice(bytes)?;
        Ok(())
    }
}

/// The settings of an algorithm, from which agents are made.
pub trait Algorithm {
    /// Checks the settings against each other and against the task, and makes an untrained agent.
    fn agent(&self, setup: &Setup<'_>) -> Result<Box<dyn Agent>, SettingError>;
}

/// What every agent is made for.
#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    /// The task.
    pub spec: &'a Spec,
    /// How observations are brought to about unit size.
    pub scaling: &'a Scaling,
    /// The source of the agent's random streams.
    pub seed: Seed,
    /// Where its networks run.
    pub device: &'a Device,
}

/// A loss stays on its device until a log asks for it.
pub(crate) fn read_loss(loss: &Option<Stored>) -> Result<Option<f64>, Fault> {
    Ok(loss.clone().map(|loss| loss.0.try_into_scalar::<f32>()).transpose()?.map(f64::from))
}

/// The entry of `items` at `index`. Entries that do not exist yet start as `fresh()`.
pub(crate) fn slot<T>(items: &mut Vec<T>, index: usize, fresh: impl FnMut() -> T) -> &mut T {
    if index >= items.len() {
        items.resize_with(index + 1, fresh);
    }
    &mut items[index]
}
