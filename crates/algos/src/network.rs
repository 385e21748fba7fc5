//! A network together with the way that it reads observations.

use std::slice::ChunksExact;

use bellows_envs::{Batch, Value};
use bellows_models::{Mlp, Rows};
use serde::{Deserialize, Serialize};

use crate::{Body, Encoding, Fault, Policy, SettingError};

/// From observations to a row of outputs each.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Network {
    /// How it reads observations.
    pub encoding: Encoding,
    /// Its layers.
    pub mlp: Mlp,
    #[serde(skip)]
    inputs: Vec<f32>,
    #[serde(skip)]
    outputs: Vec<f32>,
}

impl Network {
    /// # Panics
    /// If the layers are not as wide as the encoding.
    pub fn new(encoding: Encoding, mlp: Mlp) -> Self {
        assert_eq!(encoding.width(), mlp.config().inputs());
        Self { encoding, mlp, inputs: Vec::new(), outputs: Vec::new() }
    }

    /// A row of outputs for each observation, which are all finite.
    pub fn outputs(&mut self, observations: &Batch) -> Result<ChunksExact<'_, f32>, Fault> {
        let rows = match (&self.encoding, observations) {
            (Encoding::OneHot(_), Batch::Indices(hot)) => Rows::OneHot(hot),
            _ => {
                self.inputs.resize(observations.len() * self.encoding.width(), 0.0);
                self.encoding.scale(observations.iter().map(Value::vector), &mut self.inputs);
                Rows::Dense(&self.inputs)
            }
        };
        self.mlp.infer(rows, &mut self.outputs)?;
        if !self.outputs.iter().all(|output| output.is_finite()) {
            return Err(Fault::Diverged("network's output"));
        }
        Ok(self.outputs.chunks_exact(self.mlp.config().outputs()))
    }

    /// A copy that has only the first `count` outputs.
    pub(crate) fn first_outputs(&self, count: usize) -> Self {
        let mlp = match self.mlp.config() {
            widths if widths.outputs() == count => self.mlp.clone(),
            widths => self.mlp.with_mixed_outputs(widths.with_outputs(count), identity),
        };
        Self::new(self.encoding.clone(), mlp)
    }

    /// Takes over the layers of `policy`, with `weight(its output, ours)` joining the outputs.
    pub(crate) fn adopt(
        &mut self,
        policy: &Policy,
        weight: impl FnMut(usize, usize) -> f32,
    ) -> Result<(), SettingError> {
        let Body::Network(trained) = policy.body() else {
            return Err(SettingError::new(
                "init",
                "holds a table, but this algorithm needs a network",
            ));
        };
        let (ours, its) = (self.mlp.config(), trained.mlp.config());
        let differs = |key, same: bool| {
            SettingError::unless(same, key, "must stay as it is in the policy to start from")
        };
        differs("hidden", ours.hidden() == its.hidden())?;
        differs("activation", ours.activation() == its.activation() || its.hidden().is_empty())?;
        differs("input", self.encoding == trained.encoding)?;
        self.mlp = trained.mlp.with_mixed_outputs(ours.clone(), weight);
        Ok(())
    }
}

/// The weight that passes each output on to its namesake.
pub(crate) fn identity(from: usize, to: usize) -> f32 {
    f32::from(from == to)
}
