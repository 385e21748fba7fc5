//! What a network can be given.

use burn::tensor::{Device, Tensor, TensorData};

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

impl Input<'_> {
    /// As `[batch, inputs]` on `device`.
    pub(crate) fn into_tensor(self, inputs: usize, device: &Device) -> Tensor<2> {
        match self {
            Self::Tensor(input) => input,
            Self::HostBatch(HostBatch::Vectors(values)) => values.matrix(inputs, device),
            Self::HostBatch(indices) => indices.rows().tensor(inputs, device),
        }
    }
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

/// How the rows of a batch follow one another in time, for a network with memory.
///
/// The first steps of all sequences come first, then the second steps, and so on. Longer sequences
/// come before shorter ones. None runs past the end of an episode.
#[derive(Clone, Copy, Debug)]
pub struct Sequences<'a> {
    /// For each step, the sequences that last so long.
    pub batch_sizes: &'a [usize],
    /// The state that each starts from.
    pub states: &'a [f32],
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

    /// Writes every input of every row.
    pub(crate) fn write_dense(self, inputs: usize, dense: &mut [f32]) {
        match self {
            Self::Dense(values) => dense.copy_from_slice(values),
            Self::OneHot(hot) => {
                dense.fill(0.0);
                dense.chunks_exact_mut(inputs).zip(hot).for_each(|(row, &hot)| row[hot] = 1.0);
            }
        }
    }

    /// As `[rows, inputs]` on `device`.
    pub(crate) fn tensor(self, inputs: usize, device: &Device) -> Tensor<2> {
        let rows = self.count(inputs);
        let mut values = vec![0.0; rows * inputs];
        self.write_dense(inputs, &mut values);
        Tensor::from_data(
            TensorData::new(values, [rows, inputs]),
            &device.clone().without_autodiff(),
        )
    }
}
