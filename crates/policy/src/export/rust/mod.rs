//! Writes a policy as one Rust source file.

mod fields;
mod file;
mod functions;
mod head;
mod syntax;

use self::{
    file::File,
    syntax::{SYNTAX, float},
};
use super::{
    Export,
    precompute::{Decisions, Packed},
    shape::Space,
    text::banner,
};
use crate::{Activation, Axis, Body, Cells, Encoding, Head, InputScale, Layer, Table};

const PREAMBLE: &str = "\
//! A trained policy. It needs no other crate, no standard library and no allocator.

// `no_std` counts where this file is a whole crate, and is an unused attribute in a module.
#![allow(unused_attributes)]
#![no_std]
// A program need not use every item, and a weight may happen to resemble a famous constant.
#![allow(dead_code, clippy::approx_constant, clippy::excessive_precision)]";

const ROW: &str = "\
fn row(observation: &[f32; OBSERVATION_SIZE]) -> usize {
    observation.iter().zip(&AXES).fold(0, |row, (value, &(low, width, bins))| {
        // The cast saturates, and takes a NaN to 0.
        let bin = ((value - low) / width) as usize;
        row * bins + bin.min(bins - 1)
    })
}";

const SCALE: &str = "\
fn scale<const WIDTH: usize>(raw: &[f32; WIDTH]) -> [f32; WIDTH] {
    core::array::from_fn(|index| (raw[index] - MEAN[index]) / STD[index])
}";

const DENSE: &str = "\
fn dense<const INPUTS: usize, const OUTPUTS: usize>(
    inputs: &[f32; INPUTS],
    weights: &[[f32; OUTPUTS]; INPUTS],
    biases: &[f32; OUTPUTS],
) -> [f32; OUTPUTS] {
    let mut sums = *biases;
    for (input, row) in inputs.iter().zip(weights) {
        for (sum, weight) in sums.iter_mut().zip(row) {
            *sum += input * weight;
        }
    }
    sums
}";

const RELU: &str = "\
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

const IS_CLOSE: &str = "\
fn is_close(found: f32, expected: f32, tolerance: f32) -> bool {
    let slack = tolerance * expected.max(-expected).max(1.0);
    found == expected || (-slack..=slack).contains(&(found - expected))
}";

impl Export<'_> {
    /// One source file with `act` and `self_test`, to be a module or a whole `no_std` crate.
    pub fn rust(&self) -> String {
        let mut file = File { export: self, code: Vec::new(), data: Vec::new() };
        file.code.push(banner(&self.title).map(|line| format!("// {line}")).join("\n"));
        file.code.push(PREAMBLE.into());
        file.interface();
        file.self_test();
        match &self.policy.body {
            Body::Table(Table { cells, values, .. }) => file.table(cells, values),
            Body::Network { encoding, layers, activation, .. } => {
                file.network(encoding, layers, *activation)
            }
        }
        file.code.append(&mut file.data);
        file.code.join("\n\n") + "\n"
    }
}

impl File<'_> {
    fn interface(&mut self) {
        self.code.push(declaration("observation", self.export.observations()));
        self.code.push(declaration("action", self.export.actions()));
        let ([_, action], parameters, arguments) =
            (self.types(), self.parameters(), self.arguments());
        let notes: String = self.export.notes().map(|note| format!("\n/// {note}")).collect();
        self.code.push(match self.export.observations() {
            Space::Discrete(_) => format!(
                "/// The action for an observation, or `None` unless it is below [`OBSERVATIONS`].{notes}
pub fn act({parameters}) -> Option<{action}> {{
    (observation < OBSERVATIONS).then(|| decide({arguments}))
}}"
            ),
            space if space.has_categories() => format!(
                "/// The action for an observation, or `None` if a category is out of range.{notes}
pub fn act({parameters}) -> Option<{action}> {{
    is_in_range(observation).then(|| decide({arguments}))
}}"
            ),
            Space::Vector(_) | Space::Fields(_) => format!(
                "/// The action for an observation, raw as the environment gives it.{notes}
pub fn act({parameters}) -> {action} {{
    decide({arguments})
}}"
            ),
        });
    }

    fn self_test(&mut self) {
        let ([observation, action], arguments) = (self.types(), self.arguments());
        let agrees = match (&self.export.policy.body, &self.export.policy.head) {
            (Body::Network { .. }, Head::Argmax) if !self.export.policy.samples => {
                "// Rounding may break a near tie the other way.
        let scores = scores(observation);
        is_close(scores[decide(observation)], scores[expected], 1e-5)"
                    .into()
            }
            (_, Head::Argmax) => format!("decide({arguments}) == expected"),
            (_, Head::Clip(_) | Head::Squash(_) | Head::Mixed { .. }) => format!(
                "let found = decide({arguments});
        found.iter().zip(expected).all(|(&found, expected)| is_close(found, expected, 1e-4))"
            ),
        };
        self.code.push(format!(
            "/// Whether this build gives Bellows' own actions for a few observations.
#[rustfmt::skip]
pub fn self_test() -> bool {{
    EXAMPLES.iter().all(|&({arguments}, expected)| {{
        {agrees}
    }})
}}"
        ));
        if agrees.contains("is_close") {
            self.code.push(IS_CLOSE.into());
        }
        let examples = self.export.examples.iter();
        let rows = examples.map(|example| format!("({})", SYNTAX.example(example, self.export)));
        let noise = self.noise().map_or(String::new(), |noise| format!(", {noise}"));
        let kind = format!("[({observation}{noise}, {action}); {}]", rows.len());
        let rows = SYNTAX.list(rows);
        self.store("Observations, each with Bellows' action.", "EXAMPLES", &kind, rows);
    }

    fn table(&mut self, cells: &Cells, values: &[f32]) {
        let row = match cells {
            Cells::Index(_) => "observation",
            Cells::Grid(axes) | Cells::Fields { axes, .. } => {
                self.grid(axes);
                "row(observation)"
            }
        };
        match self.export.decisions(values) {
            Decisions::Indices(indices) => {
                let Packed { bits, per_word, mask, words } =
                    Packed::new(&indices, self.export.scores());
                self.decide(&format!(
                    "let (bits, per_word) = ({bits}, {per_word});
    let row = {row};
    ((BEST[row / per_word] >> (row % per_word * bits)) & {mask}) as usize"
                ));
                let about = "The best action of each row, packed from the lowest bits up.";
                self.store(about, "BEST", &format!("[u32; {}]", words.len()), SYNTAX.words(&words));
            }
            Decisions::Vectors(actions) => {
                self.decide(&format!("BEST[{row}]"));
                self.matrix("The action of each row.", "BEST", &actions, self.export.scores());
            }
        }
    }

    fn grid(&mut self, axes: &[Axis]) {
        self.code.push(ROW.into());
        let spell =
            |axis: &Axis| format!("({}, {}, {})", float(axis.low), float(axis.width), axis.bins);
        self.store(
            "Where each component's first bin starts, the width of a bin, and the number of bins.",
            "AXES",
            "[(f32, f32, usize); OBSERVATION_SIZE]",
            SYNTAX.list(axes.iter().map(spell)),
        );
    }

    fn network(&mut self, encoding: &Encoding, layers: &[Layer], activation: Activation) {
        self.head();
        let function = match activation {
            Activation::Relu => "relu",
            Activation::Tanh => "tanh",
        };
        let has_hidden_layer = layers.len() > 1;
        if has_hidden_layer && matches!(activation, Activation::Relu) {
            self.code.push(RELU.into());
        }
        if self.export.squashes() || has_hidden_layer && matches!(activation, Activation::Tanh) {
            self.tanh();
        }
        let mut steps = String::new();
        if let Some(InputScale { mean, std, clip }) = encoding.input_scale() {
            self.code.push(SCALE.into());
            self.vector("Subtracted from each component.", "MEAN", mean);
            self.vector("Divides each component.", "STD", std);
            if let Encoding::Fields { fields, .. } = encoding {
                self.flatten(fields);
                steps += "    let units = scale(&flatten(observation));\n";
            } else {
                steps += "    let units = scale(observation);\n";
            }
            if let Some(clip) = clip {
                self.store("How far from 0 an input may lie.", "CLIP", "f32", float(clip));
                steps += "    let units = units.map(|unit| unit.clamp(-CLIP, CLIP));\n";
            }
        }
        for (number, layer) in (1..).zip(layers) {
            let sums =
                self.layer(number, layer, number == 1 && matches!(encoding, Encoding::OneHot(_)));
            steps += &match number < layers.len() {
                true => format!("    let units = {sums}.map({function});\n"),
                false => format!("    {sums}\n"),
            };
        }
        let ([observation, _], scores) = (self.types(), self.export.scores());
        self.code.push(format!(
            "fn scores(observation: {observation}) -> [f32; {scores}] {{\n{steps}}}"
        ));
        if steps.contains("dense") {
            self.code.push(DENSE.into());
        }
    }

    /// Stores the layer, and returns the expression for its sums.
    fn layer(&mut self, number: usize, layer: &Layer, is_one_hot: bool) -> String {
        if is_one_hot {
            let about = "The first layer's sums for each observation.";
            self.matrix(about, "SUMS_1", &layer.one_hot_outputs(), layer.outputs);
            return "SUMS_1[observation]".into();
        }
        let (weights, biases) = (format!("WEIGHTS_{number}"), format!("BIASES_{number}"));
        self.matrix("A row for each input.", &weights, &layer.weights, layer.outputs);
        self.vector("One for each output.", &biases, &layer.biases);
        format!("dense(&units, &{weights}, &{biases})")
    }

    fn tanh(&mut self) {
        let fit = self.export.tanh;
        self.code.push(TANH.into());
        self.store("Where the input is clamped.", "TANH_LIMIT", "f32", float(fit.limit));
        self.vector("From the highest power down.", "TANH_NUMERATOR", &fit.numerator);
        self.vector("From the highest power down.", "TANH_DENOMINATOR", &fit.denominator);
    }
}

fn declaration(noun: &str, space: Space) -> String {
    let name = noun.to_uppercase();
    match space {
        Space::Discrete(count) => {
            format!("/// An {noun} is an index below this.\npub const {name}S: usize = {count};")
        }
        Space::Vector(size) => {
            format!("/// An {noun} has this many numbers.\npub const {name}_SIZE: usize = {size};")
        }
        Space::Fields(fields) => fields::declaration(fields),
    }
}
