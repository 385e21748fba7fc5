//! A policy as plain numbers, and back.

use bellows_models::{
    Activation, Blueprint, Device, HostVec, Mlp, MlpConfig, Model, Origin, UserModule,
};
use bellows_policy::{self as plain, Description, Layer, Module, NamedTensor};

use crate::{Body, Fault, Network, Policy};

impl Policy {
    /// What its file holds, and what its exports are written from.
    pub fn describe(&self) -> Result<Description, Fault> {
        let body = match self.body() {
            Body::Table(table) => plain::Body::Table(table.clone()),
            Body::Network(Network { encoding, model, .. }) => {
                let (config, values) = (model.head().config(), model.head().values()?);
                let layers = config.layers().map(|layer| Layer {
                    inputs: layer.inputs,
                    outputs: layer.outputs,
                    weights: values[layer.weights()].into(),
                    biases: values[layer.biases()].into(),
                });
                plain::Body::Network {
                    encoding: encoding.clone(),
                    module: model.module().map(describe_module).transpose()?,
                    layers: layers.collect(),
                    activation: match config.activation() {
                        Activation::Relu => plain::Activation::Relu,
                        Activation::Tanh => plain::Activation::Tanh,
                    },
                }
            }
        };
        let (head, distribution) = (self.head().clone(), self.distribution().cloned());
        Ok(Description { body, head, distribution, samples: self.samples(), rounds: self.rounds() })
    }

    /// The policy of a sound `description`, on `device`. Fails with the reason if it has a user's
    /// module that is not one of `modules`.
    pub fn from_description(
        description: Description,
        modules: &[Blueprint],
        device: &Device,
    ) -> Result<Self, String> {
        let body = match description.body {
            plain::Body::Table(table) => Body::Table(table),
            plain::Body::Network { encoding, module, layers, activation } => {
                let module = module.map(|module| rebuild(module, modules, device)).transpose()?;
                let model = Model::from_parts(module, mlp(layers, activation, device));
                Body::Network(Network::new(encoding, model))
            }
        };
        let policy = Self::from_parts(body, description.head);
        let policy = description.distribution.into_iter().fold(policy, Self::with_distribution);
        Ok(policy.with_sampling(description.samples).with_rounding(description.rounds))
    }
}

fn describe_module(module: &UserModule) -> Result<Module, Fault> {
    let Origin { name, inputs, outputs, seed } = module.origin().clone();
    let tensors = module.tensors().into_iter().map(|(name, shape, values)| {
        Ok(NamedTensor { name, shape, values: values.try_into_vec_as()? })
    });
    Ok(Module { name, inputs, outputs, seed, tensors: tensors.collect::<Result<_, Fault>>()? })
}

fn rebuild(module: Module, modules: &[Blueprint], device: &Device) -> Result<UserModule, String> {
    let Module { name, inputs, outputs, seed, tensors } = module;
    let Some(blueprint) = modules.iter().find(|known| known.name() == name) else {
        return Err(format!(
            "this policy needs the module `{}`, which only the program that trained it has",
            name.escape_debug()
        ));
    };
    let values =
        HostVec::from_iter(tensors.iter().flat_map(|tensor| tensor.values.iter().copied()));
    let built =
        blueprint.rebuild(&Origin { name, inputs, outputs, seed }, values.tensor(device))?;
    let shapes = built.tensors().into_iter().map(|(name, shape, _)| (name, shape));
    if !shapes.eq(tensors.into_iter().map(|tensor| (tensor.name, tensor.shape))) {
        return Err(format!("the module `{}` has changed since it was trained", blueprint.name()));
    }
    Ok(built)
}

fn mlp(layers: Vec<Layer>, activation: plain::Activation, device: &Device) -> Mlp {
    let (last, hidden) = layers.split_last().expect("a network has a layer");
    let hidden = Vec::from_iter(hidden.iter().map(|layer| layer.outputs));
    let config = MlpConfig::new(layers[0].inputs, &hidden, last.outputs);
    let config = config.with_activation(match activation {
        plain::Activation::Relu => Activation::Relu,
        plain::Activation::Tanh => Activation::Tanh,
    });
    let values = layers.into_iter().flat_map(|layer| [layer.weights, layer.biases]).flatten();
    Mlp::from_values(config, values.collect(), device)
}
