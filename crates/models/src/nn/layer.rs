//! Where one matrix lies in a network's flat parameter vector.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// What follows each hidden layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Activation {
    /// `max(x, 0)`.
    #[default]
    Relu,
    /// The hyperbolic tangent.
    Tanh,
}

/// One dense layer: a row-major `[inputs + 1, outputs]` matrix whose last row is the bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The number of inputs.
    pub inputs: usize,
    /// The number of outputs.
    pub outputs: usize,
    /// What follows it: nothing, for the last layer.
    pub activation: Option<Activation>,
    pub(super) start: usize,
}

impl Layer {
    /// Where the `[inputs, outputs]` weights lie.
    pub fn weights(&self) -> Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    /// Where the biases lie.
    pub fn biases(&self) -> Range<usize> {
        self.weights().end..self.weights().end + self.outputs
    }

    /// Where the weights and the biases after them lie.
    pub fn all(&self) -> Range<usize> {
        self.start..self.biases().end
    }
}
