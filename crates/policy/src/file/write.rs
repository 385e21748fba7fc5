//! From a policy to the bytes of its file.

use std::{borrow::Cow, collections::HashMap};

use safetensors::{Dtype, SafeTensorError, tensor::TensorView};

use super::{
    Error, Stored,
    metadata::{
        DistributionKind, Extras, FORMAT, HeadKind, Input, METADATA_KEY, Metadata, ModuleFacts,
        TensorFacts, checksum,
    },
};
use crate::{
    Activation, Axis, Body, Cells, Distribution, Encoding, Head, InputScale, Layer, Module,
    NamedTensor, Table, consistency,
};

/// The bytes of a policy file. A policy whose parts do not fit is refused as [`Error::Damaged`].
pub fn encode(stored: &Stored) -> Result<Vec<u8>, Error> {
    let policy = &stored.policy;
    consistency::check(policy).map_err(Error::Damaged)?;
    let mut writer = Writer::default();
    let (input, module, layers, activation) = match &policy.body {
        Body::Table(table) => (writer.table(table)?, None, 0, Activation::default()),
        Body::Network { encoding, module, layers, activation } => {
            let module = module.as_ref().map(|module| writer.module(module)).transpose()?;
            writer.layers(layers)?;
            (writer.encoding(encoding), module, layers.len(), *activation)
        }
    };
    let head = writer.head(&policy.head);
    let distribution = policy.distribution.as_ref().map(|from| writer.distribution(from));
    let (samples, rounds) = (policy.samples, policy.rounds);
    let (clip, fields) = match &policy.body {
        Body::Network { encoding: Encoding::Scaled { clip, .. }, .. } => (*clip, None),
        Body::Network { encoding: Encoding::Fields { fields, clip, .. }, .. } => {
            (*clip, Some(fields.clone()))
        }
        _ => (None, None),
    };
    let is_plain = !samples && !rounds && module.is_none() && clip.is_none() && fields.is_none();
    let format = if is_plain { 1 } else { FORMAT };
    let (validation, statistics) = (stored.validation, stored.statistics.clone());
    let extras = Extras { distribution, samples, rounds, validation, statistics, module, fields };

    let tensors = writer.views()?;
    let metadata = Metadata {
        format,
        input,
        layers,
        activation,
        head,
        crc32c: checksum(tensors.clone()),
        extras_crc32c: extras.checksum(),
        extras,
    };
    let metadata = serde_json::to_string(&metadata).expect("the metadata is JSON");
    Ok(safetensors::serialize(tensors, Some(HashMap::from([(METADATA_KEY.into(), metadata)])))?)
}

/// Gathers the tensors of each part of a policy, and returns what the metadata says of that part.
#[derive(Default)]
struct Writer<'a> {
    /// Names, shapes and values.
    tensors: Vec<(String, Vec<usize>, Cow<'a, [f32]>)>,
}

impl<'a> Writer<'a> {
    /// Adds numbers that training does not change, and that may be infinite, such as bounds.
    fn vector(&mut self, name: &str, values: impl Into<Cow<'a, [f32]>>) {
        let values = values.into();
        self.tensors.push((name.into(), vec![values.len()], values));
    }

    /// Adds numbers that were learned.
    fn parameter(&mut self, name: String, shape: &[usize], values: &'a [f32]) -> Result<(), Error> {
        if !values.iter().all(|value| value.is_finite()) {
            return Err(Error::Diverged);
        }
        self.tensors.push((name, shape.into(), values.into()));
        Ok(())
    }

    fn table(&mut self, Table { cells, actions, values }: &'a Table) -> Result<Input, Error> {
        self.parameter("table".into(), &[cells.count(), *actions], values)?;
        let Cells::Grid(axes) = cells else { return Ok(Input::Index) };
        let each = |part: fn(&Axis) -> f32| Vec::from_iter(axes.iter().map(part));
        self.vector("input.low", each(|axis| axis.low));
        self.vector("input.width", each(|axis| axis.width));
        self.vector("input.bins", each(|axis| axis.bins as f32));
        Ok(Input::Bins)
    }

    fn encoding(&mut self, encoding: &'a Encoding) -> Input {
        let Some(InputScale { mean, std, clip }) = encoding.input_scale() else {
            return Input::OneHot;
        };
        self.vector("input.mean", mean);
        self.vector("input.std", std);
        if let Some(clip) = clip {
            self.vector("input.clip", vec![clip]);
        }
        Input::Scaled
    }

    fn module(&mut self, module: &'a Module) -> Result<ModuleFacts, Error> {
        let mut tensors = Vec::new();
        for NamedTensor { name, shape, values } in &module.tensors {
            self.parameter(format!("module.{name}"), shape, values)?;
            tensors.push(TensorFacts { name: name.clone(), shape: shape.clone() });
        }
        let &Module { inputs, outputs, seed, .. } = module;
        Ok(ModuleFacts { name: module.name.clone(), inputs, outputs, seed, tensors })
    }

    fn layers(&mut self, layers: &'a [Layer]) -> Result<(), Error> {
        for (index, Layer { inputs, outputs, weights, biases }) in layers.iter().enumerate() {
            self.parameter(format!("layers.{index}.weight"), &[*inputs, *outputs], weights)?;
            self.parameter(format!("layers.{index}.bias"), &[*outputs], biases)?;
        }
        Ok(())
    }

    fn head(&mut self, head: &'a Head) -> HeadKind {
        let (kind, bounds) = match head {
            Head::Argmax => return HeadKind::Argmax,
            Head::Clip(bounds) => (HeadKind::Clip, bounds),
            Head::Squash(bounds) => (HeadKind::Squash, bounds),
        };
        self.vector("action.low", &bounds.low);
        self.vector("action.high", &bounds.high);
        kind
    }

    fn distribution(&mut self, distribution: &'a Distribution) -> DistributionKind {
        match distribution {
            Distribution::Categorical => DistributionKind::Categorical,
            Distribution::Gaussian { std } => {
                self.vector("action.std", std);
                DistributionKind::Gaussian
            }
        }
    }

    fn views(&self) -> Result<Vec<(String, TensorView<'_>)>, SafeTensorError> {
        let views = self.tensors.iter().map(|(name, shape, values)| {
            let view = TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values))?;
            Ok((name.clone(), view))
        });
        views.collect()
    }
}
