//! What the loop asks of an algorithm.

use bellows_envs::{Batch, Transition};
use bellows_models::Stored;

use crate::{Checkpointed, Fault, Policy, SettingError};

/// A learner. It owns its buffers and decides when to update.
///
/// An agent derives serde's traits for all that it holds. That is all it takes to resume exactly.
pub trait Agent: Checkpointed + Send {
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
    fn adopt(&mut self, _policy: &Policy) -> Result<(), SettingError> {
        Err(SettingError::new("init", "does not apply to this algorithm"))
    }

    /// The number of learning updates so far.
    fn updates(&self) -> u64;

    /// What [`metrics`](Self::metrics) measures.
    fn metric_names(&self) -> &'static [&'static str];

    /// The latest value for each name, where there is one yet.
    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault>;
}

/// Reads a loss from its device, where it may stay until a log asks for it.
pub fn read_loss(loss: &Option<Stored>) -> Result<Option<f64>, Fault> {
    Ok(loss.clone().map(|loss| loss.0.try_into_scalar::<f32>()).transpose()?.map(f64::from))
}
