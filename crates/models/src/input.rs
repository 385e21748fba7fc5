//! What a network can be given.

use burn::tensor::{Device, Tensor, TensorData};

/// A batch of inputs, ready for a forward pass.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would cost an allocation per batch")]
pub enum Input {
    /// A tensor of the shape `[batch, inputs]`.
    Dense(Tensor<2>),
    /// The same in host memory, where a CPU kernel reads it with no tensor made.
    Values(Vec<f32>),
    /// For each row, the one input that is 1. The first layer then only looks up its weights.
    OneHot(Vec<usize>),
}

impl From<Tensor<2>> for Input {
    fn from(tensor: Tensor<2>) -> Self {
        Self::Dense(tensor)
    }
}

/// A batch of inputs in host memory.
#[derive(Clone, Copy, Debug)]
pub enum Rows<'a> {
    /// One row after another.
    Dense(&'a [f32]),
    /// For each row, the one input that is 1.
    OneHot(&'a [usize]),
}

impl Rows<'_> {
    /// The number of rows, for a network with this many inputs.
    pub(crate) fn count(self, inputs: usize) -> usize {
        match self {
            Self::Dense(values) => values.len() / inputs,
            Self::OneHot(indices) => indices.len(),
        }
    }
}

/// A tensor that takes over `values`, in rows of `columns`.
pub fn matrix(values: Vec<f32>, columns: usize, device: &Device) -> Tensor<2> {
    let shape = [values.len() / columns, columns];
    Tensor::from_data(TensorData::new(values, shape), device)
}
