//! The Rust that computes a network's scores.

use super::{file::File, syntax::float};
use crate::{Activation, Encoding, InputScale, Layer, Trunk};

const SCALE: &str = "\
fn scale(units: &mut [f32]) {
    for ((unit, mean), std) in units.iter_mut().zip(&MEAN).zip(&STD) {
        *unit = (*unit - mean) / std;
    }
}";

pub const ACCUMULATE: &str = "\
fn accumulate<const N: usize>(inputs: &[f32], weights: &[[f32; N]], sums: &mut [f32; N]) {
    for (input, row) in inputs.iter().zip(weights) {
        for (sum, weight) in sums.iter_mut().zip(row) {
            *sum += input * weight;
        }
    }
}";

const DENSE: &str = "\
fn dense<const N: usize>(inputs: &[f32], weights: &[[f32; N]], biases: &[f32; N]) -> [f32; N] {
    let mut sums = *biases;
    accumulate(inputs, weights, &mut sums);
    sums
}";

pub const RELU: &str = "\
fn relu(x: f32) -> f32 {
    if x < 0.0 { 0.0 } else { x }
}";

const TANH: &str = "\
/// The ratio of polynomials that the policy was trained with.
fn tanh(x: f32) -> f32 {
    let x = x.clamp(-TANH_LIMIT, TANH_LIMIT);
    let s = x * x;
    let at = |[a, b, c, d, e]: [f32; 5]| (((a * s + b) * s + c) * s + d) * s + e;
    x * at(TANH_NUMERATOR) / at(TANH_DENOMINATOR)
}";

/// The statements of `scores` so far.
pub struct Steps {
    pub lines: Vec<String>,
    /// The slice that the next layer reads, or none while that is the observation's index.
    pub units: Option<String>,
}

impl Steps {
    /// Adds a statement that declares `units`, which the next layer reads.
    pub fn declare(&mut self, line: String) {
        self.lines.push(line);
        self.units = Some("&units".into());
    }
}

impl File<'_> {
    pub(super) fn network(
        &mut self,
        encoding: &Encoding,
        trunk: &Trunk,
        layers: &[Layer],
        activation: Activation,
    ) {
        self.head();
        let mut steps = Steps { lines: Vec::new(), units: None };
        if let Some(scale) = encoding.input_scale() {
            self.scale(scale, &mut steps);
        }
        self.trunk(trunk, &mut steps);
        let (last, hidden) = layers.split_last().expect("a network has a layer");
        for (number, layer) in (1..).zip(hidden) {
            let sums = self.layer(&number.to_string(), layer, steps.units.as_deref());
            let function = match activation {
                Activation::Relu => {
                    self.need(RELU);
                    "relu"
                }
                Activation::Tanh => {
                    self.tanh();
                    "tanh"
                }
            };
            steps.declare(format!("let units = {sums}.map({function});"));
        }
        let scores = self.layer(&layers.len().to_string(), last, steps.units.as_deref());
        self.scores(steps.lines, &scores);
    }

    /// In place, since a picture's inputs take most of the stack.
    fn scale(&mut self, InputScale { mean, std, clip }: InputScale, steps: &mut Steps) {
        steps.declare(match self.export.flattens() {
            true => self.flatten(),
            false => "let mut units = *observation;".into(),
        });
        self.need(SCALE);
        self.vector("Subtracted from each component.", "MEAN", mean);
        self.vector("Divides each component.", "STD", std);
        steps.lines.push("scale(&mut units);".into());
        if let Some(clip) = clip {
            self.store("How far from 0 an input may lie.", "CLIP", "f32", float(clip));
            let line = "units.iter_mut().for_each(|unit| *unit = unit.clamp(-CLIP, CLIP));";
            steps.lines.push(line.into());
        }
    }

    /// Stores the layer, and returns the expression for its sums.
    pub(super) fn layer(&mut self, name: &str, layer: &Layer, units: Option<&str>) -> String {
        let Some(units) = units else {
            let about = "The first layer's sums for each observation.";
            self.matrix(about, "SUMS_1", &layer.one_hot_outputs(), layer.outputs);
            return "SUMS_1[observation]".into();
        };
        self.need(DENSE);
        self.need(ACCUMULATE);
        format!("dense({units}, {})", self.weights(name, layer))
    }

    /// Stores the layer, and returns the arguments that pass it.
    pub(super) fn weights(&mut self, name: &str, layer: &Layer) -> String {
        let (weights, biases) = (format!("WEIGHTS_{name}"), format!("BIASES_{name}"));
        self.matrix("A row for each input.", &weights, &layer.weights, layer.outputs);
        self.vector("One for each output.", &biases, &layer.biases);
        format!("&{weights}, &{biases}")
    }

    pub(super) fn tanh(&mut self) {
        let fit = self.export.tanh;
        if !self.need(TANH) {
            return;
        }
        self.store("Where the input is clamped.", "TANH_LIMIT", "f32", float(fit.limit));
        self.vector("From the highest power down.", "TANH_NUMERATOR", &fit.numerator);
        self.vector("From the highest power down.", "TANH_DENOMINATOR", &fit.denominator);
    }
}
