//! `policy.safetensors`: everything that acting needs, and nothing that can run.

use std::{collections::HashMap, path::Path};

use bellows_algos::{
    Axis, Body, Bounds, Cells, Distribution, Encoding, Fault, Head, Network, Policy, Snapshot,
    Table, Validated,
};
use bellows_envs::Statistics;
use bellows_models::{Activation, Backend, Device, Mlp, MlpConfig};
use bellows_runs::read_limited;
use safetensors::{Dtype, SafeTensorError, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

use self::PolicyFileError::Damaged;
use crate::error::Error;

/// A policy that neither samples nor rounds is written as format 1.
const FORMAT: u32 = 2;
/// One key only: safetensors writes several in random order, and a seed must give the same bytes.
const METADATA_KEY: &str = "bellows";
const MAX_FILE_MIB: u64 = 1024;

/// Why a policy cannot be written or read.
#[derive(Debug, thiserror::Error)]
pub enum PolicyFileError {
    /// The bytes are not safetensors.
    #[error("the policy file is cut short, damaged or not safetensors ({0})")]
    Container(#[from] SafeTensorError),
    /// The file is safetensors, but another program's.
    #[error("this safetensors file is not a Bellows policy")]
    Foreign,
    /// The file is of a later format.
    #[error(
        "the policy has format {0}, from a newer Bellows; this one reads formats up to {FORMAT}"
    )]
    Newer(u32),
    /// The contents contradict each other or their checksum.
    #[error("the policy file is damaged: {0}")]
    Damaged(&'static str),
    /// The policy holds NaN or infinity.
    #[error("training diverged: a weight is not finite; try a lower `learning_rate`")]
    Diverged,
    /// The device did not return the weights.
    #[error(transparent)]
    Device(#[from] Fault),
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Description {
    format: u32,
    input: Input,
    /// 0 for a table.
    layers: usize,
    activation: Activation,
    head: HeadKind,
    /// Of all the tensors' data, in the order of their names.
    crc32c: u32,
    #[serde(flatten)]
    extras: Extras,
    /// Of the JSON of the extras, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    extras_crc32c: Option<u32>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    distribution: Option<DistributionKind>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    samples: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    rounds: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    validation: Option<Validated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    statistics: Option<Statistics>,
}

impl Extras {
    fn checksum(&self) -> Option<u32> {
        let json = serde_json::to_vec(self).expect("the extras are JSON");
        (*self != Self::default()).then(|| crc32c::crc32c(&json))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DistributionKind {
    Categorical,
    Gaussian,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    OneHot,
    Scaled,
    Index,
    Bins,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum HeadKind {
    Argmax,
    Clip,
    Squash,
}

/// The bytes of a policy file.
pub fn encode(policy: &Policy) -> Result<Vec<u8>, PolicyFileError> {
    encode_snapshot(&policy.clone().into())
}

/// [`encode`], with what else is known of the policy.
pub fn encode_snapshot(snapshot: &Snapshot) -> Result<Vec<u8>, PolicyFileError> {
    let policy = &snapshot.policy;
    let values = policy.values()?;
    if !values.iter().all(|value| value.is_finite()) {
        return Err(PolicyFileError::Diverged);
    }
    let mut vectors: Vec<(&str, Vec<f32>)> = Vec::new();
    let mut matrices = Vec::new();
    let (input, layers, activation) = match policy.body() {
        Body::Table(Table { cells, actions, .. }) => {
            matrices.push(("table".to_owned(), vec![cells.count(), *actions], &values[..]));
            let input = if let Cells::Grid(axes) = cells {
                let each = |part: fn(&Axis) -> f32| axes.iter().map(part).collect();
                vectors.push(("input.low", each(|axis| axis.low)));
                vectors.push(("input.width", each(|axis| axis.width)));
                vectors.push(("input.bins", each(|axis| axis.bins as f32)));
                Input::Bins
            } else {
                Input::Index
            };
            (input, 0, Activation::default())
        }
        Body::Network(Network { encoding, mlp, .. }) => {
            for (index, layer) in mlp.config().layers().enumerate() {
                let shape = vec![layer.inputs, layer.outputs];
                matrices.push((format!("layers.{index}.weight"), shape, &values[layer.weights()]));
                matrices.push((
                    format!("layers.{index}.bias"),
                    vec![layer.outputs],
                    &values[layer.biases()],
                ));
            }
            let input = if let Encoding::Scaled { mean, std } = encoding {
                vectors.extend([("input.mean", mean.clone()), ("input.std", std.clone())]);
                Input::Scaled
            } else {
                Input::OneHot
            };
            (input, mlp.config().layers().len(), mlp.config().activation())
        }
    };
    let head = match policy.head() {
        Head::Argmax => HeadKind::Argmax,
        Head::Clip(_) => HeadKind::Clip,
        Head::Squash(_) => HeadKind::Squash,
    };
    if let Head::Clip(Bounds { low, high }) | Head::Squash(Bounds { low, high }) = policy.head() {
        vectors.extend([("action.low", low.clone()), ("action.high", high.clone())]);
    }
    let distribution = policy.distribution().map(|distribution| match distribution {
        Distribution::Categorical => DistributionKind::Categorical,
        Distribution::Gaussian { std } => {
            vectors.push(("action.std", std.clone()));
            DistributionKind::Gaussian
        }
    });
    let (samples, rounds) = (policy.samples(), policy.rounds());
    let (validation, statistics) = (snapshot.validation, snapshot.statistics.clone());
    let extras = Extras { distribution, samples, rounds, validation, statistics };

    let vectors =
        vectors.iter().map(|(name, values)| (name.to_string(), vec![values.len()], &values[..]));
    let tensors = (vectors.chain(matrices))
        .map(|(name, shape, values)| {
            Ok((name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?))
        })
        .collect::<Result<Vec<_>, SafeTensorError>>()?;
    let description = Description {
        format: if samples || rounds { FORMAT } else { 1 },
        input,
        layers,
        activation,
        head,
        crc32c: checksum(tensors.clone()),
        extras_crc32c: extras.checksum(),
        extras,
    };
    let description = serde_json::to_string(&description).expect("a description is JSON");
    Ok(safetensors::serialize(tensors, Some(HashMap::from([(METADATA_KEY.into(), description)])))?)
}

/// Hands out a file's tensors, and counts them.
struct Reader<'a> {
    file: SafeTensors<'a>,
    taken: usize,
}

impl Reader<'_> {
    fn take(&mut self, name: &str, shape: &[usize]) -> Result<Vec<f32>, PolicyFileError> {
        let tensor = self.file.tensor(name).ok();
        let tensor =
            tensor.filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
        let bytes = tensor.ok_or(Damaged("a tensor is missing or misshapen"))?.data();
        self.taken += 1;
        Ok(bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect())
    }

    fn shape<const N: usize>(&self, name: &str) -> Result<[usize; N], PolicyFileError> {
        let shape: Option<[usize; N]> = self.file.tensor(name)?.shape().try_into().ok();
        shape.filter(|shape| !shape.contains(&0)).ok_or(Damaged("a tensor is misshapen"))
    }

    fn table(&mut self, is_binned: bool) -> Result<Table, PolicyFileError> {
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

    fn network(
        &mut self,
        description: &Description,
        device: &Device,
    ) -> Result<Network, PolicyFileError> {
        let (mut widths, mut values) = (Vec::new(), Vec::new());
        for index in 0..description.layers {
            let name = format!("layers.{index}.weight");
            let [inputs, outputs] = self.shape(&name)?;
            let inputs = widths.pop().unwrap_or(inputs);
            widths.extend([inputs, outputs]);
            values.extend(self.take(&name, &[inputs, outputs])?);
            values.extend(self.take(&format!("layers.{index}.bias"), &[outputs])?);
        }
        let &[inputs, ref hidden @ .., outputs] = &widths[..] else {
            return Err(Damaged("it has no layer"));
        };
        let encoding = match description.input {
            Input::Scaled => Encoding::Scaled {
                mean: self.take("input.mean", &[inputs])?,
                std: self.take("input.std", &[inputs])?,
            },
            _ => Encoding::OneHot(inputs),
        };
        let widths = MlpConfig::new(inputs, hidden, outputs).with_activation(description.activation);
        Ok(Network::new(encoding, Mlp::from_values(widths, values, device)))
    }
}

/// The policy in `bytes`, on `device`, whichever device trained it.
pub fn decode(bytes: &[u8], device: &Device) -> Result<Policy, PolicyFileError> {
    decode_snapshot(bytes, device).map(|snapshot| snapshot.policy)
}

/// [`decode`], with what else is known of the policy.
pub fn decode_snapshot(bytes: &[u8], device: &Device) -> Result<Snapshot, PolicyFileError> {
    let (description, file) = (describe(bytes)?, SafeTensors::deserialize(bytes)?);
    if checksum(file.tensors()) != description.crc32c
        || description.extras.checksum() != description.extras_crc32c
    {
        return Err(Damaged("its checksum does not match"));
    }
    let mut reader = Reader { file, taken: 0 };
    let body = match (&description.input, description.layers) {
        (Input::Index, 0) => Body::Table(reader.table(false)?),
        (Input::Bins, 0) => Body::Table(reader.table(true)?),
        (Input::Index | Input::Bins, _) => return Err(Damaged("a table has no layers")),
        _ => Body::Network(reader.network(&description, device)?),
    };
    let mut bounds = || {
        let size = [body.outputs()];
        Ok::<_, PolicyFileError>(Bounds {
            low: reader.take("action.low", &size)?,
            high: reader.take("action.high", &size)?,
        })
    };
    let head = match description.head {
        HeadKind::Argmax => Head::Argmax,
        HeadKind::Clip => Head::Clip(bounds()?),
        HeadKind::Squash => Head::Squash(bounds()?),
    };
    let Extras { distribution, samples, rounds, validation, statistics } = description.extras;
    let size = [body.outputs()];
    let mut policy = Policy::from_parts(body, head);
    policy = match (distribution, description.head) {
        (None, _) => policy,
        (Some(DistributionKind::Categorical), HeadKind::Argmax) => {
            policy.with_distribution(Distribution::Categorical)
        }
        (Some(DistributionKind::Gaussian), HeadKind::Clip) => policy
            .with_distribution(Distribution::Gaussian { std: reader.take("action.std", &size)? }),
        _ => return Err(Damaged("its distribution does not fit its head")),
    };
    if reader.taken != reader.file.len() {
        return Err(Damaged("it has tensors that its description leaves out"));
    }
    Ok(Snapshot {
        policy: policy.with_sampling(samples).with_rounding(rounds),
        statistics,
        validation,
    })
}

/// The bytes of the policy file at `path`.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let problem = match read_limited(path, MAX_FILE_MIB) {
        Ok(bytes) => return Ok(bytes),
        Err(_) if !path.exists() => "there is no policy; its run has not saved this one".into(),
        Err(error) => format!("cannot read the policy: {error}"),
    };
    Err(Error::Request(problem).within(path.display()))
}

pub(crate) fn open(path: &Path, device: &Device) -> Result<Snapshot, Error> {
    decode_snapshot(&read(path)?, device)
        .map_err(|error| Error::request(error).within(path.display()))
}

pub(crate) fn is_sound(path: &Path) -> bool {
    Backend::cpu().open().is_ok_and(|cpu| open(path, &cpu.device).is_ok())
}

fn describe(bytes: &[u8]) -> Result<Description, PolicyFileError> {
    let (_, header) = SafeTensors::read_metadata(bytes)?;
    let text = header
        .metadata()
        .as_ref()
        .and_then(|keys| keys.get(METADATA_KEY))
        .ok_or(PolicyFileError::Foreign)?;
    let unreadable = |_| Damaged("its description is unreadable");
    match serde_json::from_str(text).map_err(unreadable)? {
        Version { format: 1..=FORMAT } => serde_json::from_str(text).map_err(unreadable),
        Version { format: 0 } => Err(Damaged("there is no format 0")),
        Version { format } => Err(PolicyFileError::Newer(format)),
    }
}

fn checksum(mut tensors: Vec<(String, TensorView<'_>)>) -> u32 {
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    tensors.iter().fold(0, |sum, (_, tensor)| crc32c::crc32c_append(sum, tensor.data()))
}
