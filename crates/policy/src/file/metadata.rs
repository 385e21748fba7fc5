//! The JSON in a policy file's header, which says how its tensors make a policy.

use bellows_envs::{Field, Statistics};
use safetensors::tensor::TensorView;
use serde::{Deserialize, Serialize};

use crate::{Activation, Validated};

/// A policy that does not sample, round or clip its inputs, and has no module and no fields, is
/// written as format 1.
pub const FORMAT: u32 = 2;
/// One key only: safetensors writes several in random order, and a seed must give the same bytes.
pub const METADATA_KEY: &str = "bellows";

#[derive(Serialize, Deserialize)]
pub struct Metadata {
    pub format: u32,
    pub input: Input,
    /// 0 for a table.
    pub layers: usize,
    pub activation: Activation,
    pub head: HeadKind,
    /// Of all the tensors' data, in the order of their names.
    pub crc32c: u32,
    #[serde(flatten)]
    pub extras: Extras,
    /// Of the JSON of the extras, if there are any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extras_crc32c: Option<u32>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Extras {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub distribution: Option<DistributionKind>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub samples: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub rounds: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub validation: Option<Validated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub statistics: Option<Statistics>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub module: Option<ModuleFacts>,
    /// What a network reads, in place of a vector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<Field>>,
}

/// A module without its values.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct ModuleFacts {
    pub name: String,
    pub inputs: usize,
    pub outputs: usize,
    pub seed: u64,
    /// In the module's order, since safetensors sorts its own by name.
    pub tensors: Vec<TensorFacts>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct TensorFacts {
    pub name: String,
    /// Repeated under the checksum, since no other part of the policy implies it.
    pub shape: Vec<usize>,
}

impl Extras {
    pub fn checksum(&self) -> Option<u32> {
        let json = serde_json::to_vec(self).expect("the extras are JSON");
        (*self != Self::default()).then(|| crc32c::crc32c(&json))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DistributionKind {
    Categorical,
    Gaussian,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    OneHot,
    Scaled,
    Index,
    Bins,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum HeadKind {
    Argmax,
    Clip,
    Squash,
}

/// The value of [`Metadata::crc32c`] for `tensors`.
pub fn checksum(mut tensors: Vec<(String, TensorView<'_>)>) -> u32 {
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    tensors.iter().fold(0, |sum, (_, tensor)| crc32c::crc32c_append(sum, tensor.data()))
}
