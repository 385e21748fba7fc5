//! The nodes that scale a network's inputs and compute its dense layers.

use super::{graph::OBSERVATION, proto::Graph};
use crate::{Activation, InputScale, Layer};

impl Graph {
    pub fn scale(&mut self, raw: &str, InputScale { mean, std, clip }: InputScale) -> String {
        let mean = self.vector("mean", mean.iter().copied());
        let std = self.vector("std", std.iter().copied());
        let centred = self.apply("Sub", &[raw, &mean]);
        let scaled = self.apply("Div", &[&centred, &std]);
        let Some(clip) = clip else { return scaled };
        let [low, high] = [-clip, clip].map(|bound| self.scalar(bound));
        self.apply("Clip", &[&scaled, &low, &high])
    }

    /// Gives the scores. Without `units`, the first layer reads the observation's index.
    pub fn layers(
        &mut self,
        units: Option<&str>,
        layers: &[Layer],
        activation: Activation,
    ) -> String {
        let operator = match activation {
            Activation::Relu => "Relu",
            Activation::Tanh => "Tanh",
        };
        let mut sums = self.layer("1", &layers[0], units);
        for (number, layer) in (1..).zip(layers).skip(1) {
            let units = self.apply(operator, &[&sums]);
            sums = self.layer(&number.to_string(), layer, Some(&units));
        }
        sums
    }

    /// Gives its sums. Without `units`, it reads the observation's index.
    pub fn layer(&mut self, name: &str, layer: &Layer, units: Option<&str>) -> String {
        let Some(units) = units else {
            let rows = self.matrix("sums_1", &layer.one_hot_outputs(), layer.outputs);
            return self.apply("Gather", &[&rows, OBSERVATION]);
        };
        let weights = self.matrix(&format!("weights_{name}"), &layer.weights, layer.outputs);
        let biases = self.vector(&format!("biases_{name}"), layer.biases.iter().copied());
        self.apply("Gemm", &[units, &weights, &biases])
    }
}
