//! What a network can be given.

use burn::tensor::Tensor;

use crate::HostBatch;

/// A batch of inputs, ready for a forward pass.
#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a box would cost an allocation per batch")]
pub enum Input<'a> {
    /// Of the shape `[batch, inputs]`.
    Tensor(Tensor<2>),
    /// Constants, through which no gradient flows.
    HostBatch(&'a HostBatch),
}

impl From<Tensor<2>> for Input<'_> {
    fn from(tensor: Tensor<2>) -> Self {
        Self::Tensor(tensor)
    }
}

impl<'a> From<&'a HostBatch> for Input<'a> {
    fn from(samples: &'a HostBatch) -> Self {
        Self::HostBatch(samples)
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
