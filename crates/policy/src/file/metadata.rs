//! The JSON in a policy file's header, which says how its tensors make a policy.

use bellows_envs::{Field, PictureShape, Statistics};
use safetensors::tensor::TensorView;
use serde::{Deserialize, Serialize};

use crate::{Activation, Validated};

/// A policy that does not sample, round or clip its inputs, and has no module, fields, trunk, frames
/// or mixed actions, is written as format 1.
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
    /// What the body reads, in place of a vector.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<Field>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trunk: Option<TrunkFacts>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub frames: Option<FrameFacts>,
    /// The number of options in each choice of a mixed action.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub choices: Vec<usize>,
}

/// A trunk without its values. A block has a norm if the file has its tensors.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct TrunkFacts {
    pub pictures: Vec<PictureFacts>,
    pub dense: usize,
    pub memory: bool,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct PictureFacts {
    pub start: usize,
    pub shape: PictureShape,
    pub convolutions: Vec<ConvolutionFacts>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub struct ConvolutionFacts {
    pub kernel: usize,
    pub stride: usize,
}

/// How many observations are stacked, and what each is: a vector, unless it says otherwise.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct FrameFacts {
    pub count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indices: Option<usize>,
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
    /// Whether a reader of format 1, which passes over them, would act wrongly.
    pub fn change_actions(&self) -> bool {
        let has_parts = self.module.is_some() || self.trunk.is_some() || self.frames.is_some();
        self.samples
            || self.rounds
            || has_parts
            || self.fields.is_some()
            || !self.choices.is_empty()
    }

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
    Mixed,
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
    Mixed,
}

/// The value of [`Metadata::crc32c`] for `tensors`.
pub fn checksum(mut tensors: Vec<(String, TensorView<'_>)>) -> u32 {
    tensors.sort_by(|(a, _), (b, _)| a.cmp(b));
    tensors.iter().fold(0, |sum, (_, tensor)| crc32c::crc32c_append(sum, tensor.data()))
}
