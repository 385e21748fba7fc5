//! Writes a policy as one C99 header.
//!
//! In this module's C, `$` stands for the prefix of the header's names and `@` for its upper case.

mod fields;
mod functions;
mod head;
mod header;
mod syntax;

use self::{
    header::Header,
    syntax::{SYNTAX, float},
};
use super::{
    Export,
    names::words,
    precompute::{Decisions, Packed},
    shape::{Noise, Space},
    text::banner,
};
use crate::{Activation, Axis, Body, Cells, Encoding, Head, InputScale, Layer, Table};

const ROW: &str = "\
static inline uint32_t $_row(const float observation[@_OBSERVATION_SIZE]) {
    uint32_t row = 0;
    for (size_t i = 0; i < @_OBSERVATION_SIZE; i++) {
        const float offset = observation[i] - $_axes[i].low;
        const float position = offset / $_axes[i].width;
        const uint32_t last = $_axes[i].bins - 1;
        /* Compare first: casting a NaN or a huge float is undefined. */
        const uint32_t bin = position >= (float)last ? last : position > 0.0f ? (uint32_t)position : 0;
        row = row * $_axes[i].bins + bin;
    }
    return row;
}";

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

const IS_CLOSE: &str = "\
static inline int $_is_close(float found, float expected, float tolerance) {
    const float size = expected < 0.0f ? -expected : expected;
    const float slack = tolerance * (size > 1.0f ? size : 1.0f);
    return found >= expected - slack && found <= expected + slack;
}";

impl Export<'_> {
    /// One header with `NAME_act` and `NAME_self_test`, where `NAME` is `name` made into an
    /// identifier: `cart_pole` for `Cart-Pole`.
    pub fn c(&self, name: &str) -> String {
        let mut header = Header { export: self, data: Vec::new(), code: Vec::new() };
        match &self.policy.body {
            Body::Table(Table { cells, values, .. }) => header.table(cells, values),
            Body::Network { encoding, layers, activation, .. } => {
                header.network(encoding, layers, *activation)
            }
        }
        header.self_test();
        // Freestanding targets lack this header, and a sound policy has no use for its macros.
        let needs_math =
            header.data.iter().any(|item| item.contains("INFINITY") || item.contains("NAN"));
        let math = if needs_math { "#include <math.h>\n" } else { "" };
        let items = [header.interface(), header.data, header.code].concat().join("\n\n");
        // Two policies with one prefix then fail to compile; a plain guard would drop the second.
        let guard = format!("BELLOWS_@_{:08X}_H", fingerprint(&items));
        let text = format!(
            "#ifndef {guard}\n#define {guard}\n\n\
             {math}#include <stddef.h>\n#include <stdint.h>\n\n{items}\n\n#endif\n"
        );
        let prefix = identifier(name);
        let [title, origin] = banner(&self.title);
        let text = text.replace('$', &prefix).replace('@', &prefix.to_uppercase());
        format!("/* {title}\n * {origin}\n */\n\n{text}")
    }
}

impl Header<'_> {
    fn interface(&self) -> Vec<String> {
        let gives = match self.export.actions() {
            Space::Discrete(_) => "Returns the action",
            _ => "Fills `action` and returns 0",
        };
        let reads = match self.export.observations() {
            Space::Discrete(_) => ", or returns -1 if the observation is out of range",
            space if space.has_categories() => ", or returns -1 if a category is out of range",
            Space::Vector(_) | Space::Fields(_) => {
                ". The observation is raw, as the environment gives it"
            }
        };
        let notes: String = self.export.notes().map(|note| format!("\n * {note}")).collect();
        vec![
            declaration("observation", self.export.observations()),
            declaration("action", self.export.actions()),
            format!("/* {gives}{reads}.{notes} */\n{};", self.signature()),
            "/* Returns 1 if this build gives Bellows' own actions for a few observations, else 0. */
static inline int $_self_test(void);"
                .into(),
        ]
    }

    fn self_test(&mut self) {
        let count = self.export.examples.len();
        // C has no empty arrays.
        if count == 0 {
            return self
                .code
                .push("static inline int $_self_test(void) {\n    return 1;\n}".into());
        }
        let seen = match self.export.observations() {
            Space::Fields(_) => "&example->observation",
            _ => "example->observation",
        };
        let check = match (&self.export.policy.body, &self.export.policy.head) {
            (_, Head::Argmax) if self.export.policy.samples => {
                format!("if ($_act({seen}, example->noise) != example->action) return 0;")
            }
            (Body::Table(_), Head::Argmax) => {
                format!("if ($_act({seen}) != example->action) return 0;")
            }
            (Body::Network { .. }, Head::Argmax) => format!(
                "const int action = $_act({seen});
        float scores[@_ACTIONS];
        $_scores({seen}, scores);
        /* Rounding may break a near tie the other way. */
        if (action < 0 || !$_is_close(scores[action], scores[example->action], 1e-5f)) return 0;"
            ),
            (_, Head::Clip(_) | Head::Squash(_) | Head::Mixed { .. }) => format!(
                "float action[@_ACTION_SIZE];
        if ($_act({seen}, {}action) != 0) return 0;
        for (size_t j = 0; j < @_ACTION_SIZE; j++)
            if (!$_is_close(action[j], example->action[j], 1e-4f)) return 0;",
                if self.export.policy.samples { "example->noise, " } else { "" }
            ),
        };
        if check.contains("is_close") {
            self.code.push(IS_CLOSE.into());
        }
        self.code.push(format!(
            "static inline int $_self_test(void) {{
    for (size_t i = 0; i < {count}; i++) {{
        const struct $_example *example = &$_examples[i];
        {check}
    }}
    return 1;
}}"
        ));
        let action = match self.export.actions() {
            Space::Discrete(_) => "int action",
            _ => "float action[@_ACTION_SIZE]",
        };
        let noise = match self.export.noise() {
            None => "",
            Some(Noise::Single) => " float noise;",
            Some(Noise::PerComponent) => " float noise[@_ACTION_SIZE];",
        };
        self.data.push(format!("struct $_example {{ {};{noise} {action}; }};", self.observation()));
        let row = |example| format!("{{{}}}", SYNTAX.example(example, self.export));
        self.store(
            "Observations, each with Bellows' action.",
            &format!("struct $_example $_examples[{count}]"),
            SYNTAX.list(self.export.examples.iter().map(row)),
        );
    }

    fn table(&mut self, cells: &Cells, values: &[f32]) {
        let row = match cells {
            Cells::Index(_) => "(uint32_t)observation",
            Cells::Grid(axes) | Cells::Fields { axes, .. } => {
                self.grid(axes);
                "$_row(observation)"
            }
        };
        let look_up = match self.export.decisions(values) {
            Decisions::Indices(indices) => {
                let Packed { bits, per_word, mask, words } =
                    Packed::new(&indices, self.export.scores());
                let about = "The best action of each row, packed from the lowest bits up.";
                self.store(
                    about,
                    &format!("uint32_t $_best[{}]", words.len()),
                    SYNTAX.words(&words),
                );
                format!(
                    "return (int)(($_best[row / {per_word}] >> (row % {per_word} * {bits})) & {mask}u);"
                )
            }
            Decisions::Vectors(actions) => {
                self.matrix("The action of each row.", "best", &actions, self.export.scores());
                "for (size_t j = 0; j < @_ACTION_SIZE; j++) action[j] = $_best[row][j];\n    return 0;".into()
            }
        };
        self.act(&format!("    const uint32_t row = {row};\n    {look_up}\n"));
    }

    fn grid(&mut self, axes: &[Axis]) {
        self.code.push(ROW.into());
        self.data.push("struct $_axis { float low, width; uint32_t bins; };".into());
        let spell =
            |axis: &Axis| format!("{{{}, {}, {}}}", float(axis.low), float(axis.width), axis.bins);
        self.store(
            "How each component is binned.",
            "struct $_axis $_axes[@_OBSERVATION_SIZE]",
            SYNTAX.list(axes.iter().map(spell)),
        );
    }

    fn network(&mut self, encoding: &Encoding, layers: &[Layer], activation: Activation) {
        let function = match activation {
            Activation::Relu => "$_relu",
            Activation::Tanh => "$_tanh",
        };
        let has_hidden_layer = layers.len() > 1;
        if has_hidden_layer && matches!(activation, Activation::Relu) {
            self.code.push(RELU.into());
        }
        if self.export.squashes() || has_hidden_layer && matches!(activation, Activation::Tanh) {
            self.tanh();
        }
        let mut steps = Vec::from_iter(self.inputs(encoding));
        for (number, layer) in (1..).zip(layers) {
            let sums =
                self.layer(number, layer, number == 1 && matches!(encoding, Encoding::OneHot(_)));
            let finish = match number < layers.len() {
                true => format!("units_{number}[j] = {function}(units_{number}[j])"),
                false => format!("scores[j] = units_{number}[j]"),
            };
            steps.push(format!(
                "{sums}    for (size_t j = 0; j < {}; j++) {finish};\n",
                layer.outputs
            ));
        }
        let (observation, scores, steps) =
            (self.parameter(), self.export.scores(), steps.join("\n"));
        self.code.push(format!(
            "static inline void $_scores({observation}, float scores[{scores}]) {{\n{steps}}}"
        ));
        self.head();
    }

    /// The statements that leave the network's inputs in `units_0`, unless it reads an index.
    fn inputs(&mut self, encoding: &Encoding) -> Option<String> {
        let InputScale { mean, std, clip } = encoding.input_scale()?;
        self.vector("Subtracted from each component.", "mean", mean);
        self.vector("Divides each component.", "std", std);
        let mut steps = format!("    float units_0[{}];\n", mean.len());
        let mut raw = "observation";
        if let Encoding::Fields { fields, .. } = encoding {
            self.flatten(fields);
            steps += "    $_flatten(observation, units_0);\n";
            raw = "units_0";
        }
        let each = format!("    for (size_t i = 0; i < {}; i++)\n        units_0[i] =", mean.len());
        steps += &format!("{each} ({raw}[i] - $_mean[i]) / $_std[i];\n");
        if let Some(clip) = clip {
            self.store("How far from 0 an input may lie.", "float $_clip", float(clip));
            steps += &format!(
                "{each} units_0[i] < -$_clip ? -$_clip : units_0[i] > $_clip ? $_clip : units_0[i];\n"
            );
        }
        Some(steps)
    }

    /// Stores the layer, and returns the statements that leave its sums in `units_NUMBER`. Local
    /// arrays and constant bounds let a compiler vectorise them without checks.
    fn layer(&mut self, number: usize, layer: &Layer, is_one_hot: bool) -> String {
        let &Layer { inputs, outputs, .. } = layer;
        let (units, previous) = (format!("units_{number}"), format!("units_{}", number - 1));
        let each_output = format!("for (size_t j = 0; j < {outputs}; j++)");
        let start = format!("    float {units}[{outputs}];\n    {each_output} {units}[j] =");
        if is_one_hot {
            let about = "The first layer's sums for each observation.";
            self.matrix(about, "sums_1", &layer.one_hot_outputs(), outputs);
            return format!("{start} $_sums_1[observation][j];\n");
        }
        self.matrix("A row for each input.", &format!("weights_{number}"), &layer.weights, outputs);
        self.vector("One for each output.", &format!("biases_{number}"), &layer.biases);
        format!(
            "{start} $_biases_{number}[j];
    for (size_t i = 0; i < {inputs}; i++)
        {each_output} {units}[j] += {previous}[i] * $_weights_{number}[i][j];\n"
        )
    }

    fn tanh(&mut self) {
        let fit = self.export.tanh;
        self.code.push(TANH.into());
        self.store("Where the input is clamped.", "float $_tanh_limit", float(fit.limit));
        self.vector("From the highest power down.", "tanh_numerator", &fit.numerator);
        self.vector("From the highest power down.", "tanh_denominator", &fit.denominator);
    }
}

fn declaration(noun: &str, space: Space) -> String {
    let name = noun.to_uppercase();
    match space {
        Space::Discrete(count) => {
            format!("/* An {noun} is an index below this. */\n#define @_{name}S {count}")
        }
        Space::Vector(size) => {
            format!("/* An {noun} has this many numbers. */\n#define @_{name}_SIZE {size}")
        }
        Space::Fields(fields) => fields::declaration(fields),
    }
}

/// Starts with a letter and has no doubled underscore, since C and C++ reserve other names.
fn identifier(name: &str) -> String {
    let mut words = words(name);
    if words.first().is_none_or(|word| word.starts_with(|c: char| c.is_ascii_digit())) {
        words.insert(0, "policy".into());
    }
    words.join("_")
}

/// The 32-bit FNV-1a hash, which unlike the standard library's is the same in every release.
fn fingerprint(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_an_identifier() {
        let names = ["Cart-Pole", "__a  b.", "2nd", "", "*/$@", "é"];
        let expected = ["cart_pole", "a_b", "policy_2nd", "policy", "policy", "u00e9"];
        assert_eq!(names.map(identifier), expected);
    }
}
