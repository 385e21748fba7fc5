//! From a policy to the bytes of its file.

use std::{borrow::Cow, collections::HashMap};

use bellows_envs::{Field, Space};
use safetensors::{Dtype, SafeTensorError, tensor::TensorView};

use super::{
    Error, Stored,
    metadata::{
        ConvolutionFacts, DistributionKind, Extras, FORMAT, FrameFacts, HeadKind, Input,
        METADATA_KEY, Metadata, ModuleFacts, PictureFacts, TensorFacts, TrunkFacts, checksum,
    },
};
use crate::{
    Activation, Axis, Block, Body, Cells, Convolution, Distribution, Encoding, Frames, Gru, Head,
    InputScale, Layer, Module, NamedTensor, PictureEncoder, Table, Trunk, consistency,
};

/// The bytes of a policy file. A policy whose parts do not fit is refused as [`Error::Damaged`].
pub fn encode(stored: &Stored) -> Result<Vec<u8>, Error> {
    let policy = &stored.policy;
    consistency::check(policy).map_err(Error::Damaged)?;
    let mut writer = Writer::default();
    let mut extras = Extras {
        distribution: policy.distribution.as_ref().map(|from| writer.distribution(from)),
        samples: policy.samples,
        rounds: policy.rounds,
        validation: stored.validation,
        statistics: stored.statistics.clone(),
        fields: fields(policy.body.observations()),
        frames: policy.frames.as_ref().map(|frames| writer.frames(frames)),
        ..Extras::default()
    };
    let mut clips = false;
    let (input, layers, activation) = match &policy.body {
        Body::Table(table) => (writer.table(table)?, 0, Activation::default()),
        Body::Network { encoding, module, trunk, layers, activation } => {
            extras.module = module.as_ref().map(|module| writer.module(module)).transpose()?;
            if **trunk != Trunk::default() {
                extras.trunk = Some(writer.trunk(trunk)?);
            }
            for (index, layer) in layers.iter().enumerate() {
                writer.layer(&format!("layers.{index}"), layer)?;
            }
            clips = encoding.input_scale().is_some_and(|scale| scale.clip.is_some());
            (writer.encoding("input", encoding), layers.len(), *activation)
        }
    };
    let head = writer.head(&policy.head);
    if let Head::Mixed { counts, .. } = &policy.head {
        extras.choices.clone_from(counts);
    }
    let format = if clips || extras.change_actions() { FORMAT } else { 1 };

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

fn fields(space: Space) -> Option<Vec<Field>> {
    if let Space::Fields(fields) = space { Some(fields) } else { None }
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
        let (Cells::Grid(axes) | Cells::Fields { axes, .. }) = cells else {
            return Ok(Input::Index);
        };
        let each = |part: fn(&Axis) -> f32| Vec::from_iter(axes.iter().map(part));
        self.vector("input.low", each(|axis| axis.low));
        self.vector("input.width", each(|axis| axis.width));
        self.vector("input.bins", each(|axis| axis.bins as f32));
        Ok(Input::Bins)
    }

    fn encoding(&mut self, name: &str, encoding: &'a Encoding) -> Input {
        let Some(InputScale { mean, std, clip }) = encoding.input_scale() else {
            return Input::OneHot;
        };
        self.vector(&format!("{name}.mean"), mean);
        self.vector(&format!("{name}.std"), std);
        if let Some(clip) = clip {
            self.vector(&format!("{name}.clip"), vec![clip]);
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

    fn frames(&mut self, Frames { count, of }: &'a Frames) -> FrameFacts {
        let indices = matches!(self.encoding("frame", of), Input::OneHot).then(|| of.width());
        FrameFacts { count: *count, indices, fields: fields(of.space()) }
    }

    fn trunk(&mut self, Trunk { pictures, dense, memory }: &'a Trunk) -> Result<TrunkFacts, Error> {
        let pictures = pictures.iter().enumerate();
        let pictures = pictures.map(|(index, picture)| self.picture(index, picture));
        let pictures = pictures.collect::<Result<_, _>>()?;
        for (index, block) in dense.iter().enumerate() {
            self.block(&format!("dense.{index}"), block)?;
        }
        if let Some(Gru { input, recurrent }) = memory {
            self.layer("memory.input", input)?;
            self.layer("memory.recurrent", recurrent)?;
        }
        Ok(TrunkFacts { pictures, dense: dense.len(), memory: memory.is_some() })
    }

    fn picture(
        &mut self,
        index: usize,
        picture: &'a PictureEncoder,
    ) -> Result<PictureFacts, Error> {
        let mut convolutions = Vec::new();
        for &Convolution { kernel, stride, ref block } in &picture.convolutions {
            self.block(&format!("pictures.{index}.{}", convolutions.len()), block)?;
            convolutions.push(ConvolutionFacts { kernel, stride });
        }
        Ok(PictureFacts { start: picture.start, shape: picture.shape, convolutions })
    }

    fn block(&mut self, name: &str, Block { layer, norm }: &'a Block) -> Result<(), Error> {
        if let Some(norm) = norm {
            self.parameter(format!("{name}.gain"), &[layer.outputs], &norm.gains)?;
            self.parameter(format!("{name}.offset"), &[layer.outputs], &norm.offsets)?;
        }
        self.layer(name, layer)
    }

    fn layer(&mut self, name: &str, layer: &'a Layer) -> Result<(), Error> {
        self.parameter(format!("{name}.weight"), &[layer.inputs, layer.outputs], &layer.weights)?;
        self.parameter(format!("{name}.bias"), &[layer.outputs], &layer.biases)
    }

    fn head(&mut self, head: &'a Head) -> HeadKind {
        let (kind, bounds) = match head {
            Head::Argmax => return HeadKind::Argmax,
            Head::Clip(bounds) => (HeadKind::Clip, bounds),
            Head::Squash(bounds) => (HeadKind::Squash, bounds),
            Head::Mixed { bounds, .. } => (HeadKind::Mixed, bounds),
        };
        self.vector("action.low", &bounds.low);
        self.vector("action.high", &bounds.high);
        kind
    }

    fn distribution(&mut self, distribution: &'a Distribution) -> DistributionKind {
        let (kind, std) = match distribution {
            Distribution::Categorical => return DistributionKind::Categorical,
            Distribution::Gaussian { std } => (DistributionKind::Gaussian, std),
            Distribution::Mixed { std, .. } => (DistributionKind::Mixed, std),
        };
        self.vector("action.std", std);
        kind
    }

    fn views(&self) -> Result<Vec<(String, TensorView<'_>)>, SafeTensorError> {
        let views = self.tensors.iter().map(|(name, shape, values)| {
            let view = TensorView::new(Dtype::F32, shape.clone(), bytemuck::cast_slice(values))?;
            Ok((name.clone(), view))
        });
        views.collect()
    }
}
