//! The C that computes a network's scores.

use super::{header::Header, syntax::float};
use crate::{Activation, Encoding, InputScale, Layer, Trunk};

const RELU: &str = "\
static inline float $_relu(float x) {
    return x < 0.0f ? 0.0f : x;
}";

const TANH: &str = "\
/* The ratio of polynomials that the policy was trained with. */
static inline float $_tanh(float value) {
    const float raised = value < -$_tanh_limit ? -$_tanh_limit : value;
    const float x = raised > $_tanh_limit ? $_tanh_limit : raised;
    const float s = x * x, *p = $_tanh_numerator, *q = $_tanh_denominator;
    return x * ((((p[0] * s + p[1]) * s + p[2]) * s + p[3]) * s + p[4])
        / ((((q[0] * s + q[1]) * s + q[2]) * s + q[3]) * s + q[4]);
}";

/// The statements of `scores` so far.
pub struct Steps {
    pub text: String,
    /// The array that the next layer reads, or none while that is the observation's index.
    pub units: Option<String>,
}

impl Header<'_> {
    pub(super) fn network(
        &mut self,
        encoding: &Encoding,
        trunk: &Trunk,
        layers: &[Layer],
        activation: Activation,
    ) {
        let mut steps = Steps { text: String::new(), units: None };
        if let Some(scale) = encoding.input_scale() {
            steps = Steps { text: self.scale(scale), units: Some("inputs".into()) };
        }
        self.trunk(trunk, &mut steps);
        let mut units = String::new();
        for (number, layer) in (1..).zip(layers) {
            units = self.layer(&number.to_string(), layer, &mut steps);
            if number < layers.len() {
                steps.text += &self.activate(activation, &units, layer.outputs);
            }
        }
        self.scores(steps.text.trim_start_matches('\n'), &units);
        self.head();
    }

    /// The statements that leave the network's inputs in `inputs`.
    fn scale(&mut self, InputScale { mean, std, clip }: InputScale) -> String {
        self.vector("Subtracted from each component.", "mean", mean);
        self.vector("Divides each component.", "std", std);
        let (mut steps, raw) = match self.export.flattens() {
            true => (self.flatten(), "inputs"),
            false => (format!("    float inputs[{}];\n", mean.len()), "observation"),
        };
        let each = format!("    for (size_t i = 0; i < {}; i++)\n        inputs[i] =", mean.len());
        steps += &format!("{each} ({raw}[i] - $_mean[i]) / $_std[i];\n");
        if let Some(clip) = clip {
            self.store("How far from 0 an input may lie.", "float $_clip", float(clip));
            steps += &format!(
                "{each} inputs[i] < -$_clip ? -$_clip : inputs[i] > $_clip ? $_clip : inputs[i];\n"
            );
        }
        steps
    }

    /// Stores the layer, leaves its sums in a new array for the next to read, and returns the
    /// array's name. Local arrays and constant bounds let a compiler vectorise without checks.
    pub(super) fn layer(&mut self, name: &str, layer: &Layer, steps: &mut Steps) -> String {
        let (&Layer { inputs, outputs, .. }, units) = (layer, format!("units_{name}"));
        let each_output = format!("for (size_t j = 0; j < {outputs}; j++)");
        steps.text += &format!("\n    float {units}[{outputs}];\n    {each_output} {units}[j] =");
        steps.text += &match steps.units.replace(units.clone()) {
            None => {
                let about = "The first layer's sums for each observation.";
                self.matrix(about, "sums_1", &layer.one_hot_outputs(), outputs);
                " $_sums_1[observation][j];\n".into()
            }
            Some(previous) => {
                self.weights(name, layer);
                format!(
                    " $_biases_{name}[j];
    for (size_t i = 0; i < {inputs}; i++)
        {each_output} {units}[j] += {previous}[i] * $_weights_{name}[i][j];\n"
                )
            }
        };
        units
    }

    pub(super) fn weights(&mut self, name: &str, layer: &Layer) {
        let weights = format!("weights_{name}");
        self.matrix("A row for each input.", &weights, &layer.weights, layer.outputs);
        self.vector("One for each output.", &format!("biases_{name}"), &layer.biases);
    }

    /// The statement that passes the first `size` of `units` through the activation.
    pub(super) fn activate(&mut self, activation: Activation, units: &str, size: usize) -> String {
        let function = match activation {
            Activation::Relu => {
                self.need(RELU);
                "$_relu"
            }
            Activation::Tanh => {
                self.tanh();
                "$_tanh"
            }
        };
        format!("    for (size_t j = 0; j < {size}; j++) {units}[j] = {function}({units}[j]);\n")
    }

    pub(super) fn tanh(&mut self) {
        let fit = self.export.tanh;
        if !self.need(TANH) {
            return;
        }
        self.store("Where the input is clamped.", "float $_tanh_limit", float(fit.limit));
        self.vector("From the highest power down.", "tanh_numerator", &fit.numerator);
        self.vector("From the highest power down.", "tanh_denominator", &fit.denominator);
    }
}
