//! Where each layer lies in a network's one flat parameter vector.

use std::{ops::Range, sync::Arc};

/// The widths of a network: its input, each hidden layer, and its output.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Widths(Arc<[usize]>);

/// One dense layer: a row-major `[inputs + 1, outputs]` matrix whose last row is the bias.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layer {
    /// The number of inputs.
    pub inputs: usize,
    /// The number of outputs.
    pub outputs: usize,
    /// Whether a ReLU follows, as it does after all but the last layer.
    pub rectified: bool,
    start: usize,
}

impl Widths {
    /// # Panics
    /// If a width is 0.
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        let widths: Arc<[usize]> = [&[inputs], hidden, &[outputs]].concat().into();
        assert!(!widths.contains(&0), "a layer needs at least one unit");
        Self(widths)
    }

    /// The width of the input.
    pub fn inputs(&self) -> usize {
        self.0[0]
    }

    /// The width of the output.
    pub fn outputs(&self) -> usize {
        self.0[self.0.len() - 1]
    }

    /// The layers, from input to output.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = Layer> + ExactSizeIterator {
        (0..self.0.len() - 1).map(|index| Layer {
            inputs: self.0[index],
            outputs: self.0[index + 1],
            rectified: index + 2 < self.0.len(),
            start: self.0[..=index].windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum(),
        })
    }

    /// The number of weights and biases.
    pub fn parameter_count(&self) -> usize {
        self.layers().next_back().map_or(0, |last| last.all().end)
    }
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
