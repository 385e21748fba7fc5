//! A network together with the way that it reads observations.

use std::slice::ChunksExact;

use bellows_envs::{Batch, Value};
use bellows_models::{HostBatch, Model, Rows};
use bellows_policy::apply_mask;
use serde::{Deserialize, Serialize};

use crate::{Encoding, Fault, ObservationScaler, SettingError, inputs};

/// From observations to a row of outputs each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    /// How it reads observations.
    pub encoding: Encoding,
    /// What maps that to the outputs.
    #[serde(rename = "mlp")]
    pub model: Model,
    #[serde(skip)]
    inputs: Vec<f32>,
    #[serde(skip)]
    outputs: Vec<f32>,
}

impl Network {
    /// # Panics
    /// If the model is not as wide as the encoding.
    pub fn new(encoding: Encoding, model: impl Into<Model>) -> Self {
        let model = model.into();
        assert_eq!(encoding.width(), model.inputs());
        Self { encoding, model, inputs: Vec::new(), outputs: Vec::new() }
    }

    /// These observations as the model reads them, for a loss.
    pub fn input<'a>(&self, observations: impl ExactSizeIterator<Item = Value<'a>>) -> HostBatch {
        inputs::encoded(&self.encoding, observations)
    }

    /// A row of outputs for each observation, which are all finite, and under its mask.
    #[inline]
    pub fn outputs(&mut self, observations: &Batch) -> Result<ChunksExact<'_, f32>, Fault> {
        self.step(observations, &mut [])
    }

    /// [`outputs`](Self::outputs) for a network with memory, which moves on from `states`.
    pub fn step(
        &mut self,
        observations: &Batch,
        states: &mut [f32],
    ) -> Result<ChunksExact<'_, f32>, Fault> {
        let rows = match (&self.encoding, observations) {
            (Encoding::OneHot(_), Batch::Indices(hot)) => Rows::OneHot(hot),
            _ => {
                self.inputs.resize(observations.len() * self.encoding.width(), 0.0);
                self.encoding.encode(observations.iter(), &mut self.inputs);
                Rows::Dense(&self.inputs)
            }
        };
        self.model.step(rows, states, &mut self.outputs)?;
        if !self.outputs.iter().all(|output| output.is_finite()) {
            return Err(Fault::Diverged("network's output"));
        }
        let masks = observations.iter().map_while(Value::mask);
        masks
            .zip(self.outputs.chunks_exact_mut(self.model.outputs()))
            .for_each(|(mask, row)| apply_mask(row, mask));
        Ok(self.outputs.chunks_exact(self.model.outputs()))
    }

    /// A copy that has only the first `count` outputs.
    pub(crate) fn first_outputs(&self, count: usize) -> Self {
        match self.model.outputs() == count {
            true => Self::new(self.encoding.clone(), self.model.clone()),
            false => self.with_mixed_outputs(count, identity),
        }
    }

    /// A copy whose outputs are `gain` times as large.
    pub(crate) fn with_outputs_times(&self, gain: f32) -> Self {
        self.with_mixed_outputs(self.model.outputs(), |from, to| gain * identity(from, to))
    }

    /// A copy with `count` outputs, each the sum of the present ones times `weight(from, to)`.
    pub(crate) fn with_mixed_outputs(
        &self,
        count: usize,
        weight: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        let head = self.model.head();
        let head = head.with_mixed_outputs(head.config().with_outputs(count), weight);
        Self::new(self.encoding.clone(), self.model.with_head(head))
    }

    /// Takes over the parameters of `trained`, with `weight(its output, ours)` joining the outputs.
    /// They fit only its scaling, so that replaces the `scaler`.
    pub(crate) fn adopt(
        &mut self,
        trained: &Self,
        scaler: &mut Option<ObservationScaler>,
        weight: impl FnMut(usize, usize) -> f32,
    ) -> Result<(), SettingError> {
        let models = [&self.model, &trained.model];
        let [ours, its] = models.map(|model| model.head().config());
        let modules = models.map(|model| {
            let origin = model.module().map(|module| module.origin());
            origin.map(|origin| (&origin.name, origin.outputs))
        });
        let differs = |key, same: bool| {
            SettingError::unless(same, key, "must stay as it is in the policy to start from")
        };
        differs("network", modules[0] == modules[1])?;
        let trunks = [ours, its].map(|config| config.trunk().map(|trunk| trunk.config().clone()));
        let [our_trunk, its_trunk] = trunks.map(Option::unwrap_or_default);
        let problem =
            "must be of pqn for pqn, whose layers are normalised, and else of another algorithm";
        SettingError::unless(our_trunk.is_normalised == its_trunk.is_normalised, "init", problem)?;
        differs("conv", our_trunk.pictures == its_trunk.pictures)?;
        differs("memory", our_trunk.memory == its_trunk.memory)?;
        differs("hidden", ours.hidden() == its.hidden() && our_trunk.dense == its_trunk.dense)?;
        differs("activation", ours.activation() == its.activation() || its.hidden().is_empty())?;
        if !ObservationScaler::is_unseen(&trained.encoding) {
            (self.encoding, *scaler) = (trained.encoding.clone(), None);
        }
        let head = trained.model.head().with_mixed_outputs(ours.clone(), weight);
        self.model = trained.model.with_head(head);
        Ok(())
    }
}

/// The weight that passes each output on to its namesake.
pub(crate) fn identity(from: usize, to: usize) -> f32 {
    f32::from(from == to)
}
