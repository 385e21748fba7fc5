//! From flags to a request.

use std::sync::Arc;

use toml::Value;

use super::arguments::RunArguments;
use crate::{
    config::{Layer, Request, value},
    error::Error,
    registry::Registry,
};

impl RunArguments {
    pub fn request(&self, registry: &Arc<Registry>, algo: Option<&str>) -> Result<Request, Error> {
        let given = [
            ("env.id", self.env.as_deref().map(Value::from)),
            ("seed", self.seed.map(value::count)),
            ("backend", self.backend.map(|backend| backend.name().into())),
        ];
        let mut flags = Layer::budget(self.steps, self.episodes).settings().to_vec();
        flags.extend(given.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
        let mut layers = Vec::from_iter(self.config.as_deref().map(Layer::read).transpose()?);
        layers.extend([Layer::from_set(&self.set)?, Layer::new("the flags", flags)]);
        Ok(Request {
            registry: Arc::clone(registry),
            algo: algo.map(String::from),
            preset: self.preset.clone(),
            init: self.init.clone(),
            layers,
        })
    }
}
