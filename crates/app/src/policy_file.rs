//! `policy.safetensors`: everything that acting needs, and nothing that can run.

use std::collections::HashMap;

use bellows_algos::{Encoding, Policy};
use bellows_models::{Device, Mlp, TensorReadError, Widths};
use safetensors::{Dtype, SafeTensorError, SafeTensors, tensor::TensorView};
use serde::{Deserialize, Serialize};

const FORMAT: u32 = 1;
/// One key only: safetensors writes several in random order, and a seed must give the same bytes.
const METADATA_KEY: &str = "bellows";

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
    #[error("the policy has format {0}, from a newer Bellows; this one reads format {FORMAT}")]
    Newer(u32),
    /// The contents contradict each other or their checksum.
    #[error("the policy file is damaged: {0}")]
    Damaged(&'static str),
    /// The network holds NaN or infinity.
    #[error("training diverged: a weight is not finite; try a lower `learning_rate`")]
    Diverged,
    /// The device did not return the weights.
    #[error("the device failed: {0}")]
    Device(#[from] TensorReadError),
}

#[derive(Deserialize)]
struct Version {
    format: u32,
}

#[derive(Serialize, Deserialize)]
struct Description {
    format: u32,
    input: Input,
    layers: usize,
    activation: Activation,
    head: Head,
    /// Of all the tensors' data, in the order of their names.
    crc32c: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Input {
    OneHot,
    Scaled,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Activation {
    Relu,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Head {
    Argmax,
}

/// The bytes of a policy file.
pub fn encode(policy: &Policy) -> Result<Vec<u8>, PolicyFileError> {
    let (values, widths) = (policy.network().values()?, policy.network().widths());
    if !values.iter().all(|value| value.is_finite()) {
        return Err(PolicyFileError::Diverged);
    }
    let mut parts = Vec::new();
    let input = match policy.encoding() {
        Encoding::OneHot(_) => Input::OneHot,
        Encoding::Scaled { mean, std } => {
            parts.push(("input.mean".to_owned(), vec![mean.len()], &mean[..]));
            parts.push(("input.std".to_owned(), vec![std.len()], &std[..]));
            Input::Scaled
        }
    };
    for (index, layer) in widths.layers().enumerate() {
        parts.push((
            format!("layers.{index}.weight"),
            vec![layer.inputs, layer.outputs],
            &values[layer.weights()],
        ));
        parts.push((format!("layers.{index}.bias"), vec![layer.outputs], &values[layer.biases()]));
    }
    let tensors = parts
        .into_iter()
        .map(|(name, shape, values)| {
            Ok((name, TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?))
        })
        .collect::<Result<Vec<_>, SafeTensorError>>()?;

    let description = Description {
        format: FORMAT,
        input,
        layers: widths.layers().len(),
        activation: Activation::Relu,
        head: Head::Argmax,
        crc32c: checksum(tensors.clone()),
    };
    let description = serde_json::to_string(&description).expect("a description is JSON");
    Ok(safetensors::serialize(tensors, Some(HashMap::from([(METADATA_KEY.into(), description)])))?)
}

/// The policy in `bytes`, on `device`, whichever device trained it.
pub fn decode(bytes: &[u8], device: &Device) -> Result<Policy, PolicyFileError> {
    use PolicyFileError::Damaged;

    let (description, file) = (describe(bytes)?, SafeTensors::deserialize(bytes)?);
    if checksum(file.tensors()) != description.crc32c {
        return Err(Damaged("its checksum does not match"));
    }
    let floats = |name: &str, shape: &[usize]| {
        let tensor = file
            .tensor(name)
            .ok()
            .filter(|tensor| tensor.dtype() == Dtype::F32 && tensor.shape() == shape);
        let bytes = tensor.ok_or(Damaged("a tensor is missing or misshapen"))?.data();
        Ok::<_, PolicyFileError>(
            bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect::<Vec<_>>(),
        )
    };

    let (mut widths, mut values) = (Vec::new(), Vec::new());
    for index in 0..description.layers {
        let name = format!("layers.{index}.weight");
        let &[inputs @ (1..), outputs @ (1..)] = file.tensor(&name)?.shape() else {
            return Err(Damaged("a layer is not a matrix"));
        };
        let inputs = widths.pop().unwrap_or(inputs);
        widths.extend([inputs, outputs]);
        values.extend(floats(&name, &[inputs, outputs])?);
        values.extend(floats(&format!("layers.{index}.bias"), &[outputs])?);
    }
    let &[inputs, ref hidden @ .., outputs] = &widths[..] else {
        return Err(Damaged("it has no layer"));
    };
    let (encoding, input_tensors) = match description.input {
        Input::OneHot => (Encoding::OneHot(inputs), 0),
        Input::Scaled => (
            Encoding::Scaled {
                mean: floats("input.mean", &[inputs])?,
                std: floats("input.std", &[inputs])?,
            },
            2,
        ),
    };
    if file.len() != input_tensors + 2 * description.layers {
        return Err(Damaged("it has tensors that its description leaves out"));
    }
    Ok(Policy::new(
        encoding,
        Mlp::from_values(Widths::new(inputs, hidden, outputs), values, device),
    ))
}

fn describe(bytes: &[u8]) -> Result<Description, PolicyFileError> {
    let (_, header) = SafeTensors::read_metadata(bytes)?;
    let text = header
        .metadata()
        .as_ref()
        .and_then(|keys| keys.get(METADATA_KEY))
        .ok_or(PolicyFileError::Foreign)?;
    let unreadable = |_| PolicyFileError::Damaged("its description is unreadable");
    match serde_json::from_str(text).map_err(unreadable)? {
        Version { format: FORMAT } => serde_json::from_str(text).map_err(unreadable),
        Version { format: 0 } => Err(PolicyFileError::Damaged("there is no format 0")),
        Version { format } => Err(PolicyFileError::Newer(format)),
    }
}

fn checksum(mut tensors: Vec<(String, TensorView<'_>)>) -> u32 {
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    tensors.iter().fold(0, |sum, (_, tensor)| crc32c::crc32c_append(sum, tensor.data()))
}
