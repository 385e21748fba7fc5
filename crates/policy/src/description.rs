//! Everything that stands between a raw observation and an action.

use bellows_envs::Space;
use serde::{Deserialize, Serialize};

use crate::{Distribution, Encoding, Head, Table, Trunk};

/// A trained policy as plain numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct Description {
    /// What turns an observation into scores.
    pub body: Body,
    /// What turns scores into an action.
    pub head: Head,
    /// What it drew its actions from in training, if it learned a distribution.
    pub distribution: Option<Distribution>,
    /// Whether it draws its actions from that distribution, rather than taking the best.
    pub samples: bool,
    /// Whether each number of a continuous action is rounded, with halves to even.
    pub rounds: bool,
    /// The observations that are stacked for the body, if it reads more than the latest.
    pub frames: Option<Frames>,
}

/// The body reads the [stacked](Space::stacked) space of so many observations, as a
/// [`FrameStack`](bellows_envs::FrameStack) gives them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frames {
    /// At least 2.
    pub count: usize,
    /// Tells the [space](Encoding::space) of one observation. Its scale is not used.
    pub of: Encoding,
}

/// What turns an observation into scores.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// A row of a table.
    Table(Table),
    /// The outputs of a network.
    Network {
        /// How it reads an observation.
        encoding: Encoding,
        /// What stands between the encoding and the layers.
        module: Option<Module>,
        /// What follows that.
        trunk: Box<Trunk>,
        /// At least one.
        layers: Vec<Layer>,
        /// Follows every layer but the last.
        activation: Activation,
    },
}

/// The parameters of a user's own Burn module. Only their program knows what it computes.
#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    /// What that program registered it as.
    pub name: String,
    /// The width of the encoding that it reads.
    pub inputs: usize,
    /// The number of outputs that it was built with, or 0 for an encoder. The first layer may
    /// read another number.
    pub outputs: usize,
    /// What it was built from, which decides any constant that it draws.
    pub seed: u64,
    /// Each with a name of its own. The file keeps their order.
    pub tensors: Vec<NamedTensor>,
}

/// One parameter of a [`Module`].
#[derive(Clone, Debug, PartialEq)]
pub struct NamedTensor {
    /// Its name within the module.
    pub name: String,
    /// The size of each dimension.
    pub shape: Vec<usize>,
    /// In row-major order.
    pub values: Vec<f32>,
}

/// A fully connected layer.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    /// The number of values that it reads.
    pub inputs: usize,
    /// The number of values that it gives.
    pub outputs: usize,
    /// Row-major `[inputs, outputs]`.
    pub weights: Vec<f32>,
    /// One for each output.
    pub biases: Vec<f32>,
}

/// The function between two layers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    /// Negative values become zero.
    #[default]
    Relu,
    /// The hyperbolic tangent.
    Tanh,
}

impl Description {
    /// The distribution that it draws from, if it samples.
    pub(crate) fn sampled(&self) -> Option<&Distribution> {
        self.distribution.as_ref().filter(|_| self.samples)
    }
}

impl Body {
    /// The number of scores.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Table(table) => table.actions,
            Self::Network { layers, .. } => layers.last().map_or(0, |layer| layer.outputs),
        }
    }

    /// What it reads, with no bounds.
    pub fn observations(&self) -> Space {
        match self {
            Self::Table(table) => table.cells.space(),
            Self::Network { encoding, .. } => encoding.space(),
        }
    }
}
