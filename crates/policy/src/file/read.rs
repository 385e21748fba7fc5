//! From the bytes of a policy file to its policy.

use bellows_envs::Field;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::{
    Error::{self, Damaged},
    Stored,
    metadata::{
        ConvolutionFacts, DistributionKind, Extras, FORMAT, FrameFacts, HeadKind, Input,
        METADATA_KEY, Metadata, ModuleFacts, PictureFacts, TensorFacts, TrunkFacts, checksum,
    },
};
use crate::{
    Axis, Block, Body, Bounds, Cells, Convolution, Description, Distribution, Encoding, Frames,
    Gru, Head, Layer, LayerNorm, Module, NamedTensor, PictureEncoder, Table, Trunk, consistency,
};

/// The policy in `bytes`. Its parts fit together.
pub fn decode(bytes: &[u8]) -> Result<Stored, Error> {
    let (metadata, file) = (metadata(bytes)?, SafeTensors::deserialize(bytes)?);
    if checksum(file.tensors()) != metadata.crc32c
        || metadata.extras.checksum() != metadata.extras_crc32c
    {
        return Err(Damaged("its checksum does not match"));
    }
    let mut reader = Reader { file, taken: 0 };
    let body = reader.body(&metadata)?;
    let Extras { distribution, samples, rounds, validation, statistics, frames, choices, .. } =
        metadata.extras;
    let frames = frames.map(|facts| reader.frames(facts)).transpose()?;
    let numbers = choices.iter().fold(body.outputs(), |rest, &count| rest.saturating_sub(count));
    let distribution = match distribution {
        None => None,
        Some(DistributionKind::Categorical) => Some(Distribution::Categorical),
        Some(DistributionKind::Gaussian) => {
            Some(Distribution::Gaussian { std: reader.take("action.std", &[numbers])? })
        }
        Some(DistributionKind::Mixed) => {
            let std = reader.take("action.std", &[numbers])?;
            Some(Distribution::Mixed { choices: choices.len(), std })
        }
    };
    let head = match metadata.head {
        HeadKind::Mixed => Head::Mixed { counts: choices, bounds: reader.bounds(numbers)? },
        _ if !choices.is_empty() => return Err(Damaged("its choices do not fit its head")),
        HeadKind::Argmax => Head::Argmax,
        HeadKind::Clip => Head::Clip(reader.bounds(numbers)?),
        HeadKind::Squash => Head::Squash(reader.bounds(numbers)?),
    };
    let policy = Description { body, head, distribution, samples, rounds, frames };
    consistency::check(&policy).map_err(Damaged)?;
    if reader.taken != reader.file.len() {
        return Err(Damaged("it has tensors that its description leaves out"));
    }
    Ok(Stored { policy, validation, statistics })
}

/// The one field that every format has.
#[derive(Deserialize)]
struct Version {
    format: u32,
}

fn metadata(bytes: &[u8]) -> Result<Metadata, Error> {
    let (_, header) = SafeTensors::read_metadata(bytes)?;
    let text =
        header.metadata().as_ref().and_then(|keys| keys.get(METADATA_KEY)).ok_or(Error::Foreign)?;
    let unreadable = |_| Damaged("its description is unreadable");
    match serde_json::from_str(text).map_err(unreadable)? {
        Version { format: 1..=FORMAT } => serde_json::from_str(text).map_err(unreadable),
        Version { format: 0 } => Err(Damaged("there is no format 0")),
        Version { format } => Err(Error::Newer(format)),
    }
}

/// Hands out a file's tensors, and counts them.
struct Reader<'a> {
    file: SafeTensors<'a>,
    taken: usize,
}

impl Reader<'_> {
    fn take(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>, Error> {
        let tensor = self.file.tensor(name).ok();
        let tensor =
            tensor.filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
        let bytes = tensor.ok_or(Damaged("a tensor is missing or misshapen"))?.data();
        self.taken += 1;
        Ok(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    fn shape<const N: usize>(&self, name: &str) -> Result<[usize; N], Error> {
        let tensor = self.file.tensor(name).map_err(|_| Damaged("a tensor is missing"))?;
        let shape: Option<[usize; N]> = tensor.shape().try_into().ok();
        shape.filter(|shape| !shape.contains(&0)).ok_or(Damaged("a tensor is misshapen"))
    }

    fn has(&self, name: &str) -> bool {
        self.file.tensor(name).is_ok()
    }

    fn body(&mut self, metadata: &Metadata) -> Result<Body, Error> {
        let Extras { fields, module, trunk, .. } = &metadata.extras;
        match metadata.input {
            Input::OneHot | Input::Index if fields.is_some() => {
                Err(Damaged("an index has no fields"))
            }
            Input::Scaled | Input::OneHot => self.network(metadata),
            _ if metadata.layers > 0 || trunk.is_some() => Err(Damaged("a table has no layers")),
            _ if module.is_some() => Err(Damaged("a table has no module")),
            Input::Index | Input::Bins => self.table(metadata).map(Body::Table),
        }
    }

    fn table(&mut self, metadata: &Metadata) -> Result<Table, Error> {
        let [rows, actions] = self.shape("table")?;
        let cells = match (&metadata.input, metadata.extras.fields.clone()) {
            (Input::Index, _) => Cells::Index(rows),
            (_, None) => Cells::Grid(self.axes()?),
            (_, Some(fields)) => Cells::Fields { fields, axes: self.axes()? },
        };
        Ok(Table { values: self.take("table", &[cells.count(), actions])?, cells, actions })
    }

    fn axes(&mut self) -> Result<Vec<Axis>, Error> {
        let size = self.shape::<1>("input.low")?;
        let (low, width) = (self.take("input.low", &size)?, self.take("input.width", &size)?);
        let axes = low.into_iter().zip(width).zip(self.take("input.bins", &size)?);
        Ok(axes.map(|((low, width), bins)| Axis { low, width, bins: bins as usize }).collect())
    }

    fn network(&mut self, metadata: &Metadata) -> Result<Body, Error> {
        let Extras { fields, module, trunk, .. } = &metadata.extras;
        let module = module.as_ref().map(|facts| self.module(facts)).transpose()?;
        let trunk = trunk.as_ref().map(|facts| self.trunk(facts)).transpose()?.unwrap_or_default();
        let layers = (0..metadata.layers).map(|index| self.layer(&format!("layers.{index}")));
        let layers: Vec<Layer> = layers.collect::<Result<_, _>>()?;
        let dense = trunk.dense.iter().map(|block| &block.layer);
        let mut readers = dense.chain(trunk.memory.iter().map(|gru| &gru.input)).chain(&layers);
        let first = readers.next().ok_or(Damaged("it has no layer"))?;
        let encoding = match metadata.input {
            Input::Scaled => self.scaled("input", fields.clone())?,
            _ => Encoding::OneHot(module.as_ref().map_or(first.inputs, |module| module.inputs)),
        };
        let (trunk, activation) = (Box::new(trunk), metadata.activation);
        Ok(Body::Network { encoding, module, trunk, layers, activation })
    }

    fn scaled(&mut self, name: &str, fields: Option<Vec<Field>>) -> Result<Encoding, Error> {
        let [mean, std, clip] = ["mean", "std", "clip"].map(|part| format!("{name}.{part}"));
        let width = self.shape::<1>(&mean)?;
        let (mean, std) = (self.take(&mean, &width)?, self.take(&std, &width)?);
        let clip = if self.has(&clip) { Some(self.take(&clip, &[1])?[0]) } else { None };
        Ok(match fields {
            Some(fields) => Encoding::Fields { fields, mean, std, clip },
            None => Encoding::Scaled { mean, std, clip },
        })
    }

    fn frames(
        &mut self,
        FrameFacts { count, indices, fields }: FrameFacts,
    ) -> Result<Frames, Error> {
        let of = match indices {
            Some(indices) => Encoding::OneHot(indices),
            None => self.scaled("frame", fields)?,
        };
        Ok(Frames { count, of })
    }

    fn module(&mut self, facts: &ModuleFacts) -> Result<Module, Error> {
        let mut tensors = Vec::new();
        for TensorFacts { name, shape } in &facts.tensors {
            // Checked before copying, or a name listed many times could fill the memory.
            if tensors.iter().any(|taken: &NamedTensor| taken.name == *name) {
                return Err(Damaged("it lists a tensor twice"));
            }
            let values = self.take(&format!("module.{name}"), shape)?;
            tensors.push(NamedTensor { name: name.clone(), shape: shape.clone(), values });
        }
        let &ModuleFacts { inputs, outputs, seed, .. } = facts;
        Ok(Module { name: facts.name.clone(), inputs, outputs, seed, tensors })
    }

    fn trunk(&mut self, facts: &TrunkFacts) -> Result<Trunk, Error> {
        let mut trunk = Trunk::default();
        for (index, picture) in facts.pictures.iter().enumerate() {
            trunk.pictures.push(self.picture(index, picture)?);
        }
        for index in 0..facts.dense {
            trunk.dense.push(self.block(&format!("dense.{index}"))?);
        }
        if facts.memory {
            let (input, recurrent) = (self.layer("memory.input")?, self.layer("memory.recurrent")?);
            trunk.memory = Some(Gru { input, recurrent });
        }
        Ok(trunk)
    }

    fn picture(&mut self, index: usize, facts: &PictureFacts) -> Result<PictureEncoder, Error> {
        let mut convolutions = Vec::new();
        for &ConvolutionFacts { kernel, stride } in &facts.convolutions {
            let block = self.block(&format!("pictures.{index}.{}", convolutions.len()))?;
            convolutions.push(Convolution { kernel, stride, block });
        }
        Ok(PictureEncoder { start: facts.start, shape: facts.shape, convolutions })
    }

    fn block(&mut self, name: &str) -> Result<Block, Error> {
        let (layer, gains) = (self.layer(name)?, format!("{name}.gain"));
        let mut norm = None;
        if self.has(&gains) {
            let gains = self.take(&gains, &[layer.outputs])?;
            let offsets = self.take(&format!("{name}.offset"), &[layer.outputs])?;
            norm = Some(LayerNorm { gains, offsets });
        }
        Ok(Block { layer, norm })
    }

    fn layer(&mut self, name: &str) -> Result<Layer, Error> {
        let [weights, biases] = ["weight", "bias"].map(|part| format!("{name}.{part}"));
        let [inputs, outputs] = self.shape(&weights)?;
        let weights = self.take(&weights, &[inputs, outputs])?;
        Ok(Layer { inputs, outputs, weights, biases: self.take(&biases, &[outputs])? })
    }

    fn bounds(&mut self, size: usize) -> Result<Bounds, Error> {
        Ok(Bounds {
            low: self.take("action.low", &[size])?,
            high: self.take("action.high", &[size])?,
        })
    }
}
