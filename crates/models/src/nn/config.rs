//! A network's shape, and where each layer lies in its one flat parameter vector.

use std::{ops::Range, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{Activation, Layer, Trunk, TrunkConfig};

/// The shape of a network: the widths of its input, each hidden layer, and its output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MlpConfig {
    #[serde(with = "checked")]
    widths: Arc<[usize]>,
    activation: Activation,
    biased: bool,
    constant_outputs: usize,
    /// The first of the widths is that of its features.
    #[serde(default, skip_serializing_if = "Option::is_none", with = "shared")]
    trunk: Option<Arc<Trunk>>,
}

impl MlpConfig {
    /// Layers with biases and ReLU.
    pub fn new(inputs: usize, hidden: &[usize], outputs: usize) -> Self {
        let widths: Arc<[usize]> = [&[inputs], hidden, &[outputs]].concat().into();
        Self {
            widths,
            activation: Activation::Relu,
            biased: true,
            constant_outputs: 0,
            trunk: None,
        }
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

    /// The same layers behind a trunk, whose inputs become the network's.
    pub fn with_trunk(self, config: TrunkConfig) -> Self {
        let (trunk, layers) = (Trunk::from(config), (self.hidden(), self.outputs()));
        let widths = Self::new(trunk.outputs(), layers.0, layers.1).widths;
        Self { widths, trunk: (trunk.parameter_count() > 0).then(|| trunk.into()), ..self }
    }

    /// The same hidden layers under `outputs` ordinary outputs.
    pub fn with_outputs(&self, outputs: usize) -> Self {
        let widths = Self::new(self.features(), self.hidden(), outputs).widths;
        Self { widths, constant_outputs: 0, ..self.clone() }
    }

    /// The same outputs behind other layers, and no trunk.
    pub fn with_layers(&self, inputs: usize, hidden: &[usize]) -> Self {
        Self { widths: Self::new(inputs, hidden, self.outputs()).widths, trunk: None, ..*self }
    }

    /// The same for other inputs, which hold no picture.
    pub fn with_inputs(&self, inputs: usize) -> Self {
        let trunk = self.trunk().map(|trunk| trunk.config().clone()).unwrap_or_default();
        self.clone().with_trunk(TrunkConfig { inputs, pictures: Vec::new(), ..trunk })
    }

    /// What stands between the input and the layers.
    pub fn trunk(&self) -> Option<&Trunk> {
        self.trunk.as_deref()
    }

    /// The width of the state that it carries from step to step: 0 without memory.
    pub fn memory(&self) -> usize {
        self.trunk().map_or(0, |trunk| trunk.config().memory)
    }

    /// The width of the input.
    pub fn inputs(&self) -> usize {
        self.trunk().map_or(self.features(), |trunk| trunk.config().inputs)
    }

    /// The width of what the first layer reads.
    pub fn features(&self) -> usize {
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
        let first = self.trunk().map_or(0, Trunk::parameter_count);
        (0..self.widths.len() - 1).map(move |index| Layer {
            inputs: self.widths[index],
            outputs: self.widths[index + 1],
            activation: (index + 2 < self.widths.len()).then_some(self.activation),
            start: (self.widths[..=index].windows(2))
                .fold(first, |start, pair| start + (pair[0] + 1) * pair[1]),
        })
    }

    /// The matrices of the trunk, and then the layers.
    pub fn matrices(&self) -> impl Iterator<Item = Layer> {
        self.trunk().into_iter().flat_map(Trunk::matrices).chain(self.layers())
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

mod shared {
    use std::sync::Arc;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::{Trunk, TrunkConfig};

    pub fn serialize<S: Serializer>(trunk: &Option<Arc<Trunk>>, to: S) -> Result<S::Ok, S::Error> {
        trunk.as_deref().map(Trunk::config).serialize(to)
    }

    pub fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Option<Arc<Trunk>>, D::Error> {
        Ok(Option::<TrunkConfig>::deserialize(from)?.map(|config| Arc::new(config.into())))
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
