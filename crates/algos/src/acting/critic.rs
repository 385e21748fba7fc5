//! Two networks that value a continuous action, of which the lower one is believed.

use bellows_models::{Adam, HostBatch, Model, Stored, side_by_side, squared_error, threads};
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

    /// One gradient step of each towards `targets`, after which its slower copy follows by the share
    /// `tau`. Returns the second one's loss.
    pub fn learn_twins(
        [first, second]: &mut [Self; 2],
        input: &HostBatch,
        targets: &Tensor<1>,
        [rate, tau]: [f64; 2],
    ) -> Stored {
        let size = targets.dims()[0] * first.online.head().config().parameter_count();
        let learn = |critic: &mut Self| critic.learn(input, targets, rate, tau);
        threads::join_large(size, || learn(first), || learn(second)).1
    }

    fn learn(&mut self, input: &HostBatch, targets: &Tensor<1>, rate: f64, tau: f64) -> Stored {
        self.optimiser.learning_rate = rate;
        let error = |critic: &Model| squared_error(critic.forward(input), targets.clone());
        let (loss, gradient) = self.online.differentiate(error);
        self.optimiser.step(&mut self.online, gradient);
        self.target.polyak_update(&self.online, tau as f32);
        Stored(loss)
    }
}
