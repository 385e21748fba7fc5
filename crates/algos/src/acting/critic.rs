//! Two networks that value a continuous action, of which the lower one is believed.

use bellows_models::{Adam, HostBatch, Model, Stored, side_by_side, squared_error};
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use crate::{SettingError, buffers::Minibatch};

/// A network of an observation and then an action, with its slower copy.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Critic {
    /// The one that learns.
    pub online: Model,
    /// The one that targets come from.
    pub target: Model,
    /// Of the online one.
    pub optimiser: Adam,
}

impl Critic {
    /// Two untrained ones, from two calls of `build`.
    pub fn twins(
        mut build: impl FnMut() -> Result<Model, SettingError>,
        optimiser: &Adam,
    ) -> Result<[Self; 2], SettingError> {
        let around =
            |online: Model| Self { target: online.clone(), online, optimiser: optimiser.clone() };
        Ok([build()?, build()?].map(around))
    }

    /// Each observation of `batch`, followed by the action that was taken there.
    pub fn input(batch: &Minibatch) -> HostBatch {
        let parts = [&batch.observations, &batch.actions].map(|part| &part.vectors()[..]);
        HostBatch::Vectors(side_by_side(parts, batch.rewards.len()).into())
    }

    /// One gradient step towards `targets`, after which the slower copy follows by the share `tau`.
    /// Returns the loss.
    pub fn learn(&mut self, input: &HostBatch, targets: &Tensor<1>, tau: f64) -> Stored {
        let error = |critic: &Model| squared_error(critic.forward(input), targets.clone());
        let (loss, gradient) = self.online.differentiate(error);
        self.optimiser.step(&mut self.online, gradient);
        self.target.polyak_update(&self.online, tau as f32);
        Stored(loss)
    }
}
