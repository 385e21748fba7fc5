//! A network's shape, and where each layer lies in its one flat parameter vector.

use std::{ops::Range, sync::Arc};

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

/// The shape of a network: the widths of its input, each hidden layer, and its output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MlpConfig {
    #[serde(with = "checked")]
    widths: Arc<[usize]>,
    activation: Activation,
    biased: bool,
    constant_outputs: usize,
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
    start: usize,
}

impl MlpConfig {
    /// Layers with biases and ReLU.
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        let widths: Arc<[usize]> = [&[inputs], hidden, &[outputs]].concat().into();
        Self { widths, activation: Activation::Relu, biased: true, constant_outputs: 0 }
    }

    /// The same with another activation.
    pub fn with_activation(self, activation: Activation) -> Self {
        Self { activation, ..self }
    }

    /// The same with biases that are neither read nor learned.
    pub fn without_biases(self) -> Self {
        Self { biased: false, ..self }
    }

    /// The same with the weights of the last `count` outputs held at zero, so that only their
    /// biases learn. That is how a policy gets a spread that does not depend on the state.
    pub fn with_constant_outputs(self, count: usize) -> Self {
        Self { constant_outputs: count, ..self }
    }

    /// The same hidden layers under `outputs` ordinary outputs.
    pub fn with_outputs(&self, outputs: usize) -> Self {
        let widths = Self::new(self.inputs(), self.hidden(), outputs).widths;
        Self { widths, constant_outputs: 0, ..*self }
    }

    /// The same outputs behind other layers.
    pub fn with_layers(&self, inputs: usize, hidden: &[usize]) -> Self {
        Self { widths: Self::new(inputs, hidden, self.outputs()).widths, ..*self }
    }

    /// The width of the input.
    pub fn inputs(&self) -> usize {
        self.widths[0]
    }

    /// The widths of the hidden layers.
    pub fn hidden(&self) -> &[usize] {
        &self.widths[1..self.widths.len() - 1]
    }

    /// The width of the output.
    pub fn outputs(&self) -> usize {
        self.widths[self.widths.len() - 1]
    }

    /// What follows each hidden layer.
    pub fn activation(&self) -> Activation {
        self.activation
    }

    /// Whether the biases count.
    pub fn is_biased(&self) -> bool {
        self.biased
    }

    /// The outputs that do not depend on the input.
    pub fn constant_outputs(&self) -> Range<usize> {
        self.outputs() - self.constant_outputs..self.outputs()
    }

    /// The layers, from input to output.
    pub fn layers(&self) -> impl DoubleEndedIterator<Item = Layer> + ExactSizeIterator {
        (0..self.widths.len() - 1).map(|index| Layer {
            inputs: self.widths[index],
            outputs: self.widths[index + 1],
            activation: (index + 2 < self.widths.len()).then_some(self.activation),
            start: self.widths[..=index].windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum(),
        })
    }

    /// The layer that gives the outputs.
    pub fn last_layer(&self) -> Layer {
        self.layers().next_back().expect("a network has a layer")
    }

    /// The number of weights and biases.
    pub fn parameter_count(&self) -> usize {
        self.last_layer().all().end
    }

    /// Zeroes the weights of the constant outputs in `values`, which are laid out as parameters.
    pub(crate) fn clear_constant_weights(&self, values: &mut [f32]) {
        if self.constant_outputs > 0 {
            for row in values[self.last_layer().weights()].chunks_exact_mut(self.outputs()) {
                row[self.constant_outputs()].fill(0.0);
            }
        }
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

mod checked {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serializer, de::Error};

    pub fn serialize<S: Serializer>(widths: &[usize], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(widths)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Arc<[usize]>, D::Error> {
        let widths = Vec::<u32>::deserialize(from)?;
        if widths.len() < 2 || widths.contains(&0) {
            return Err(D::Error::custom("a network has an empty layer"));
        }
        Ok(widths.into_iter().map(|width| width as usize).collect())
    }
}
