//! Writes a policy as one Rust source file.

mod functions;
mod head;

use crate::{
    Activation, Axis, Body, Cells, Head, Input, Layer, Policy,
    precompute::{Decisions, Packed},
    shape::{Noise, Space},
    text::{Syntax, banner},
};

const SYNTAX: Syntax = Syntax { brackets: ['[', ']'], borrow: "&", float };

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
fn scale(observation: &[f32; OBSERVATION_SIZE]) -> [f32; OBSERVATION_SIZE] {
    core::array::from_fn(|index| (observation[index] - MEAN[index]) / STD[index])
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

impl Policy {
    /// One source file with `act` and `self_test`, to be a module or a whole `no_std` crate.
    ///
    /// # Panics
    /// If the sizes of the policy's parts do not fit together.
    pub fn rust(&self) -> String {
        self.assert_consistent();
        let mut file = File { policy: self, code: Vec::new(), data: Vec::new() };
        file.code.push(banner(&self.title).map(|line| format!("// {line}")).join("\n"));
        file.code.push(PREAMBLE.into());
        file.interface();
        file.self_test();
        match &self.body {
            Body::Table { cells, values, .. } => file.table(cells, values),
            Body::Network { input, layers, activation } => file.network(input, layers, *activation),
        }
        file.code.append(&mut file.data);
        file.code.join("\n\n") + "\n"
    }
}

/// The items of the file. The long arrays go last, where they are in no reader's way.
struct File<'a> {
    policy: &'a Policy,
    code: Vec<String>,
    data: Vec<String>,
}

impl File<'_> {
    /// The types that `decide` takes and gives.
    fn types(&self) -> [&'static str; 2] {
        let spell = |space, vector| if let Space::Vector(_) = space { vector } else { "usize" };
        [
            spell(self.policy.observations(), "&[f32; OBSERVATION_SIZE]"),
            spell(self.policy.actions(), "[f32; ACTION_SIZE]"),
        ]
    }

    /// The type of the noise, if the policy samples.
    fn noise(&self) -> Option<&'static str> {
        self.policy.noise().map(|noise| match noise {
            Noise::Single => "f32",
            Noise::PerComponent => "&[f32; ACTION_SIZE]",
        })
    }

    /// What `act` and `decide` take.
    fn parameters(&self) -> String {
        let noise = self.noise().map_or(String::new(), |noise| format!(", noise: {noise}"));
        format!("observation: {}{noise}", self.types()[0])
    }

    /// The names of those parameters.
    fn arguments(&self) -> &'static str {
        if self.noise().is_some() { "observation, noise" } else { "observation" }
    }

    fn interface(&mut self) {
        self.code.push(size("observation", self.policy.observations()));
        self.code.push(size("action", self.policy.actions()));
        let ([_, action], parameters, arguments) =
            (self.types(), self.parameters(), self.arguments());
        let notes: String = self.policy.notes().map(|note| format!("\n/// {note}")).collect();
        self.code.push(match self.policy.observations() {
            Space::Discrete(_) => format!(
                "/// The action for an observation, or `None` unless it is below [`OBSERVATIONS`].{notes}
pub fn act({parameters}) -> Option<{action}> {{
    (observation < OBSERVATIONS).then(|| decide({arguments}))
}}"
            ),
            Space::Vector(_) => format!(
                "/// The action for an observation, raw as the environment gives it.{notes}
pub fn act({parameters}) -> {action} {{
    decide({arguments})
}}"
            ),
        });
    }

    fn self_test(&mut self) {
        let ([observation, action], arguments) = (self.types(), self.arguments());
        let agrees = match (&self.policy.body, &self.policy.head) {
            (Body::Network { .. }, Head::Argmax) => {
                "// Rounding may break a near tie the other way.
        let scores = scores(observation);
        is_close(scores[decide(observation)], scores[expected], 1e-5)"
                    .into()
            }
            (_, Head::Argmax | Head::Softmax) => format!("decide({arguments}) == expected"),
            (_, Head::Continuous { .. }) => format!(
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
        let examples = self.policy.examples.iter();
        let rows =
            examples.map(|example| format!("({})", SYNTAX.fields(example, self.policy.noise())));
        let noise = self.noise().map_or(String::new(), |noise| format!(", {noise}"));
        let kind = format!("[({observation}{noise}, {action}); {}]", rows.len());
        let rows = SYNTAX.list(rows);
        self.store("Observations, each with Bellows' action.", "EXAMPLES", &kind, rows);
    }

    fn decide(&mut self, body: &str) {
        let ([_, action], parameters) = (self.types(), self.parameters());
        self.code.push(format!("fn decide({parameters}) -> {action} {{\n    {body}\n}}"));
    }

    fn table(&mut self, cells: &Cells, values: &[f32]) {
        let row = match cells {
            Cells::Index(_) => "observation",
            Cells::Grid(axes) => {
                self.grid(axes);
                "row(observation)"
            }
        };
        match self.policy.decisions(values) {
            Decisions::Indices(indices) => {
                let Packed { bits, per_word, mask, words } =
                    Packed::new(&indices, self.policy.scores());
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
                self.matrix("The action of each row.", "BEST", &actions, self.policy.scores());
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

    fn network(&mut self, input: &Input, layers: &[Layer], activation: Activation) {
        self.head();
        let squash = matches!(self.policy.head, Head::Continuous { squash: true, .. });
        let function = match activation {
            Activation::Relu => "relu",
            Activation::Tanh => "tanh",
        };
        let has_hidden_layer = layers.len() > 1;
        if has_hidden_layer && matches!(activation, Activation::Relu) {
            self.code.push(RELU.into());
        }
        if squash || has_hidden_layer && matches!(activation, Activation::Tanh) {
            self.tanh();
        }
        let mut steps = String::new();
        if let Input::Scaled { mean, std } = input {
            self.code.push(SCALE.into());
            self.vector("Subtracted from each component.", "MEAN", mean);
            self.vector("Divides each component.", "STD", std);
            steps += "    let units = scale(observation);\n";
        }
        for (number, layer) in (1..).zip(layers) {
            let sums = self.layer(number, layer, number == 1 && matches!(input, Input::OneHot(_)));
            steps += &match number < layers.len() {
                true => format!("    let units = {sums}.map({function});\n"),
                false => format!("    {sums}\n"),
            };
        }
        let ([observation, _], scores) = (self.types(), self.policy.scores());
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
        let fit = self.policy.tanh;
        self.code.push(TANH.into());
        self.store("Where the input is clamped.", "TANH_LIMIT", "f32", float(fit.limit));
        self.vector("From the highest power down.", "TANH_NUMERATOR", &fit.numerator);
        self.vector("From the highest power down.", "TANH_DENOMINATOR", &fit.denominator);
    }

    fn vector(&mut self, about: &str, name: &str, values: &[f32]) {
        self.store(about, name, &format!("[f32; {}]", values.len()), SYNTAX.floats(values));
    }

    fn matrix(&mut self, about: &str, name: &str, values: &[f32], columns: usize) {
        let kind = format!("[[f32; {columns}]; {}]", values.len() / columns);
        self.store(about, name, &kind, SYNTAX.matrix(values, columns));
    }

    fn store(&mut self, about: &str, name: &str, kind: &str, value: String) {
        self.data.push(format!("/// {about}\n#[rustfmt::skip]\nstatic {name}: {kind} = {value};"));
    }
}

fn size(noun: &str, space: Space) -> String {
    let name = noun.to_uppercase();
    match space {
        Space::Discrete(count) => {
            format!("/// An {noun} is an index below this.\npub const {name}S: usize = {count};")
        }
        Space::Vector(size) => {
            format!("/// An {noun} has this many numbers.\npub const {name}_SIZE: usize = {size};")
        }
    }
}

/// The shortest literal that reads back as the same float.
fn float(value: f32) -> String {
    match value {
        f32::INFINITY => "f32::INFINITY".into(),
        f32::NEG_INFINITY => "f32::NEG_INFINITY".into(),
        _ if value.is_nan() => "f32::NAN".into(),
        _ => format!("{value:?}"),
    }
}
