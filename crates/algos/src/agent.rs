//! What the loop asks of an algorithm.

use bellows_envs::{Batch, Seed, Spec, Transition};
use bellows_models::Device;

use crate::{Fault, Policy, Scaling, SettingError};

/// A learner. It owns its buffers and decides when to update.
pub trait Agent {
    /// Replaces `actions` with one exploring action for each observation.
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault>;

    /// Learns from one step. Each environment's steps must come in order.
    fn observe(&mut self, transition: &Transition<'_>) -> Result<(), Fault>;

    /// The greedy policy as it stands. Later learning does not change it.
    fn policy(&self) -> Policy;

    /// The number of learning updates so far.
    fn updates(&self) -> u64;

    /// What [`metrics`](Self::metrics) measures.
    fn metric_names(&self) -> &'static [&'static str];

    /// The latest value for each name, where there is one yet.
    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault>;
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
