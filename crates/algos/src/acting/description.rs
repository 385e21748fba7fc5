//! A policy as plain numbers, and back.

use bellows_envs::PictureShape;
use bellows_models::{
    Activation, Blueprint, Device, HostVec, Mlp, MlpConfig, Model, Origin, PictureConfig, Trunk,
    TrunkConfig, UserModule,
};
use bellows_policy::{
    self as plain, Block, Convolution, Description, Gru, Layer, LayerNorm, Module, NamedTensor,
    PictureEncoder,
};

use crate::{Body, Fault, Network, Policy};

impl Policy {
    /// What its file holds, and what its exports are written from.
    pub fn describe(&self) -> Result<Description, Fault> {
        let body = match self.body() {
            Body::Table(table) => plain::Body::Table(table.clone()),
            Body::Network(Network { encoding, model, .. }) => {
                let (config, values) = (model.head().config(), model.head().values()?);
                let layers = config.layers().map(|layer| describe_layer(layer, &values));
                let trunk = config.trunk().map(|trunk| describe_trunk(trunk, &values));
                plain::Body::Network {
                    encoding: encoding.clone(),
                    module: model.module().map(describe_module).transpose()?,
                    trunk: trunk.unwrap_or_default().into(),
                    layers: layers.collect(),
                    activation: match config.activation() {
                        Activation::Relu => plain::Activation::Relu,
                        Activation::Tanh => plain::Activation::Tanh,
                    },
                }
            }
        };
        let (head, distribution) = (self.head().clone(), self.distribution().cloned());
        Ok(Description {
            body,
            head,
            distribution,
            samples: self.samples(),
            rounds: self.rounds(),
            frames: self.frames().cloned(),
        })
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
            plain::Body::Network { encoding, module, trunk, layers, activation } => {
                let convolutions = trunk.pictures.iter().flat_map(|picture| &picture.convolutions);
                let blocks = convolutions.map(|own| &own.block).chain(&trunk.dense);
                let norms = Vec::from_iter(blocks.map(|block| block.norm.is_some()));
                if norms.contains(&true) && norms.contains(&false) {
                    return Err("only some of this policy's layers are normalised".into());
                }
                let inputs = module.is_none().then(|| encoding.width());
                let module = module.map(|module| rebuild(module, modules, device)).transpose()?;
                let model =
                    Model::from_parts(module, mlp(inputs, *trunk, layers, activation, device));
                Body::Network(Network::new(encoding, model))
            }
        };
        let policy = Self::from_parts(body, description.head).with_frames(description.frames);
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

fn describe_layer(layer: bellows_models::Layer, values: &[f32]) -> Layer {
    let [weights, biases] = [layer.weights(), layer.biases()].map(|part| values[part].into());
    Layer { inputs: layer.inputs, outputs: layer.outputs, weights, biases }
}

fn describe_trunk(trunk: &Trunk, values: &[f32]) -> plain::Trunk {
    let block = |block: &bellows_models::Block| {
        let norm = block.norm.map(|norm| describe_layer(norm, values));
        let norm =
            norm.map(|Layer { weights, biases, .. }| LayerNorm { gains: weights, offsets: biases });
        Block { layer: describe_layer(block.layer, values), norm }
    };
    let pictures = trunk.segments().iter().filter_map(|segment| {
        let [planes, height, width, depth] = segment.blocks.first()?.shape;
        let convolutions = (segment.blocks.iter()).map(|own| Convolution {
            kernel: own.kernel,
            stride: own.stride,
            block: block(own),
        });
        let shape = PictureShape { planes, height, width, depth };
        Some(PictureEncoder {
            start: segment.inputs.start,
            shape,
            convolutions: convolutions.collect(),
        })
    });
    let gru = trunk.gru().map(|layers| layers.map(|layer| describe_layer(layer, values)));
    plain::Trunk {
        pictures: pictures.collect(),
        dense: trunk.dense().iter().map(block).collect(),
        memory: gru.map(|[input, recurrent]| Gru { input, recurrent }),
    }
}

/// `inputs` is None behind a user's module, where the first matrix tells it.
fn mlp(
    inputs: Option<usize>,
    plain::Trunk { pictures, dense, memory }: plain::Trunk,
    layers: Vec<Layer>,
    activation: plain::Activation,
    device: &Device,
) -> Mlp {
    let convolutions = pictures.iter().flat_map(|picture| &picture.convolutions);
    let blocks = Vec::from_iter(convolutions.map(|own| &own.block).chain(&dense));
    let of_memory = memory.iter().flat_map(|gru| [&gru.input, &gru.recurrent]);
    let matrices = blocks.iter().map(|block| (&block.layer, block.norm.as_ref()));
    let matrices =
        Vec::from_iter(matrices.chain(of_memory.chain(&layers).map(|layer| (layer, None))));
    let trunk = TrunkConfig {
        inputs: inputs.unwrap_or(matrices[0].0.inputs),
        pictures: pictures.iter().map(picture_config).collect(),
        dense: dense.iter().map(|block| block.layer.outputs).collect(),
        is_normalised: blocks.iter().any(|block| block.norm.is_some()),
        memory: memory.as_ref().map_or(0, |gru| gru.recurrent.inputs),
    };
    let (last, hidden) = layers.split_last().expect("a network has a layer");
    let hidden = Vec::from_iter(hidden.iter().map(|layer| layer.outputs));
    let config = MlpConfig::new(trunk.inputs, &hidden, last.outputs).with_trunk(trunk);
    let config = config.with_activation(match activation {
        plain::Activation::Relu => Activation::Relu,
        plain::Activation::Tanh => Activation::Tanh,
    });
    let values = matrices.into_iter().flat_map(|(layer, norm)| {
        let of_norm = norm.into_iter().flat_map(|norm| [&norm.gains, &norm.offsets]);
        [&layer.weights, &layer.biases].into_iter().chain(of_norm).flatten().copied()
    });
    Mlp::from_values(config, values.collect(), device)
}

fn picture_config(picture: &PictureEncoder) -> PictureConfig {
    let PictureShape { planes, height, width, depth } = picture.shape;
    let convolutions =
        (picture.convolutions.iter()).map(|own| [own.block.layer.outputs, own.kernel, own.stride]);
    PictureConfig {
        start: picture.start,
        shape: [planes, height, width, depth],
        convolutions: convolutions.collect(),
    }
}
