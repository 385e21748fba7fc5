//! What the loop asks of an algorithm.

use std::io::{BufReader, BufWriter, Read, Write};

use bellows_envs::{Batch, Seed, Spec, Transition};
use bellows_models::{Device, Stored};
use serde::{Serialize, de::DeserializeOwned};

use crate::{Fault, Policy, Scaling, SettingError, StateError};

const BUFFER_BYTES: usize = 1 << 16;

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
    /// Writes everything that decides what this does next, without holding a copy of it.
    fn write(&self, to: &mut dyn Write) -> Result<(), StateError>;

    /// Becomes what was written, which must be the last thing in `from`. Tensors need
    /// [`load_onto`](bellows_models::load_onto) around this.
    fn read(&mut self, from: &mut dyn Read) -> Result<(), StateError>;

    /// [`write`](Self::write) into memory.
    fn save(&self) -> Result<Vec<u8>, StateError> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).map(|()| bytes)
    }

    /// [`read`](Self::read) from memory.
    fn restore(&mut self, mut bytes: &[u8]) -> Result<(), StateError> {
        self.read(&mut bytes)
    }
}

impl<T: Serialize + DeserializeOwned> Saved for T {
    fn write(&self, to: &mut dyn Write) -> Result<(), StateError> {
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, to);
        rmp_serde::encode::write_named(&mut buffered, self)?;
        Ok(buffered.flush()?)
    }

    fn read(&mut self, from: &mut dyn Read) -> Result<(), StateError> {
        *self = rmp_serde::from_read(BufReader::with_capacity(BUFFER_BYTES, from))?;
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
