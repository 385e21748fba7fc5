//! From the bytes of a policy file to its policy.

use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

use super::{
    Error::{self, Damaged},
    Stored,
    metadata::{
        DistributionKind, Extras, FORMAT, HeadKind, Input, METADATA_KEY, Metadata, ModuleFacts,
        TensorFacts, checksum,
    },
};
use crate::{
    Axis, Body, Bounds, Cells, Description, Distribution, Encoding, Head, Layer, Module,
    NamedTensor, Table, consistency,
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
    let head = match metadata.head {
        HeadKind::Argmax => Head::Argmax,
        HeadKind::Clip => Head::Clip(reader.bounds(body.outputs())?),
        HeadKind::Squash => Head::Squash(reader.bounds(body.outputs())?),
    };
    let Extras { distribution, samples, rounds, validation, statistics, .. } = metadata.extras;
    let distribution = match distribution {
        None => None,
        Some(DistributionKind::Categorical) => Some(Distribution::Categorical),
        Some(DistributionKind::Gaussian) => {
            Some(Distribution::Gaussian { std: reader.take("action.std", &[body.outputs()])? })
        }
    };
    let policy = Description { body, head, distribution, samples, rounds };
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
        let shape: Option<[usize; N]> = self.file.tensor(name)?.shape().try_into().ok();
        shape.filter(|shape| !shape.contains(&0)).ok_or(Damaged("a tensor is misshapen"))
    }

    fn body(&mut self, metadata: &Metadata) -> Result<Body, Error> {
        match metadata.input {
            Input::Scaled => self.network(metadata),
            _ if metadata.extras.fields.is_some() => Err(Damaged("its fields have no scale")),
            Input::OneHot => self.network(metadata),
            _ if metadata.layers > 0 => Err(Damaged("a table has no layers")),
            _ if metadata.extras.module.is_some() => Err(Damaged("a table has no module")),
            Input::Index => self.table(false).map(Body::Table),
            Input::Bins => self.table(true).map(Body::Table),
        }
    }

    fn table(&mut self, is_binned: bool) -> Result<Table, Error> {
        let [rows, actions] = self.shape("table")?;
        let mut cells = Cells::Index(rows);
        if is_binned {
            let size = self.shape::<1>("input.low")?;
            let (low, width) = (self.take("input.low", &size)?, self.take("input.width", &size)?);
            let axes = low.into_iter().zip(width).zip(self.take("input.bins", &size)?);
            cells = Cells::Grid(
                axes.map(|((low, width), bins)| Axis { low, width, bins: bins as usize }).collect(),
            );
        }
        Ok(Table { values: self.take("table", &[cells.count(), actions])?, cells, actions })
    }

    fn network(&mut self, metadata: &Metadata) -> Result<Body, Error> {
        let module = metadata.extras.module.as_ref().map(|facts| self.module(facts)).transpose()?;
        let layers = (0..metadata.layers).map(|index| self.layer(index));
        let layers: Vec<Layer> = layers.collect::<Result<_, _>>()?;
        let first = layers.first().ok_or(Damaged("it has no layer"))?;
        let width = module.as_ref().map_or(first.inputs, |module| module.inputs);
        let encoding = match metadata.input {
            Input::Scaled => {
                let mean = self.take("input.mean", &[width])?;
                let (std, clip) = (self.take("input.std", &[width])?, self.clip()?);
                match metadata.extras.fields.clone() {
                    Some(fields) => Encoding::Fields { fields, mean, std, clip },
                    None => Encoding::Scaled { mean, std, clip },
                }
            }
            _ => Encoding::OneHot(width),
        };
        Ok(Body::Network { encoding, module, layers, activation: metadata.activation })
    }

    fn clip(&mut self) -> Result<Option<f32>, Error> {
        let is_present = self.file.tensor("input.clip").is_ok();
        is_present.then(|| Ok(self.take("input.clip", &[1])?[0])).transpose()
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

    fn layer(&mut self, index: usize) -> Result<Layer, Error> {
        let name = format!("layers.{index}.weight");
        let [inputs, outputs] = self.shape(&name)?;
        let weights = self.take(&name, &[inputs, outputs])?;
        let biases = self.take(&format!("layers.{index}.bias"), &[outputs])?;
        Ok(Layer { inputs, outputs, weights, biases })
    }

    fn bounds(&mut self, size: usize) -> Result<Bounds, Error> {
        Ok(Bounds {
            low: self.take("action.low", &[size])?,
            high: self.take("action.high", &[size])?,
        })
    }
}
