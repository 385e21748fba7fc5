//! Where an algorithm gets its networks, so that it need not know whose modules they hold.

use bellows_envs::{Purpose, Seed, Stream};
use bellows_models::{Blueprint, Device, MlpConfig, Model};

use crate::{SettingError, limits};

/// Makes the networks of one agent, with first weights that follow from its seed.
pub struct Networks<'a> {
    weights: Stream,
    device: &'a Device,
    module: Option<&'a Blueprint>,
}

impl<'a> Networks<'a> {
    pub(crate) fn new(seed: Seed, device: &'a Device, module: Option<&'a Blueprint>) -> Self {
        Self { weights: seed.stream(Purpose::Weights), device, module }
    }

    /// An untrained network that learns from batches of up to `rows`. A user's module stands in
    /// front of these `layers`, or in their place.
    pub fn build(&mut self, layers: MlpConfig, rows: u64) -> Result<Model, SettingError> {
        limits::layers(&layers, rows)?;
        Model::new(layers, self.module, &mut self.weights, self.device)
            .map_err(|problem| SettingError::new("network", problem))
    }
}
