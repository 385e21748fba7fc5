//! The C that turns scores into an action.

use super::{
    functions,
    header::Header,
    syntax::{SYNTAX, float},
};
use crate::{
    Bounds, Head, MASKED,
    export::{precompute::components, text::offset},
};

const MASK: &str = "\
/* A mask that allows nothing changes nothing. */
static inline void $_mask(float *scores, const uint8_t *allowed, size_t count) {
    int allows_any = 0;
    for (size_t j = 0; j < count; j++) allows_any |= allowed[j];
    for (size_t j = 0; j < count; j++)
        if (allows_any && !allowed[j]) scores[j] = $_masked;
}";

const FIRST_HIGHEST: &str = "\
static inline int $_first_highest(const float *scores, int count) {
    int best = 0;
    for (int action = 1; action < count; action++)
        if (scores[action] > scores[best]) best = action;
    return best;
}";

const SAMPLE: &str = "\
/* Leaves the running sums of the odds in `scores`. */
static inline int $_sample(float *scores, int count, float noise) {
    const float highest = scores[$_first_highest(scores, count)];
    float total = 0.0f;
    for (int action = 0; action < count; action++) {
        total += $_exp(scores[action] - highest);
        scores[action] = total;
    }
    const float threshold = noise > 0.0f ? noise * total : 0.0f;
    /* No sum exceeds the threshold of a noise of 1. */
    for (int action = 0; action < count; action++)
        if (scores[action] > threshold || scores[action] >= scores[count - 1]) return action;
    return 0;
}";

impl Header<'_> {
    /// Writes `scores`, which gives the `array` that `steps` leave, under any mask.
    pub(super) fn scores(&mut self, steps: &str, array: &str) {
        let size = self.export.scores();
        let mut body =
            format!("{steps}    for (size_t j = 0; j < {size}; j++) scores[j] = {array}[j];\n");
        if let Some(member) = self.export.mask() {
            self.need(MASK);
            let about = "The score of an action that is not allowed.";
            self.store(about, "float $_masked", float(MASKED));
            let options = self.export.options();
            body += &format!("    $_mask(scores, observation->{member}, {options});\n");
        }
        let (observation, [state, _]) = (self.parameter(), self.state());
        self.code.push(format!(
            "static inline void $_scores({observation}{state}, float scores[{size}]) {{\n{body}}}"
        ));
    }

    /// Writes an `act` that calls `scores`.
    pub(super) fn head(&mut self) {
        let (export, counts, [_, state]) = (self.export, self.export.choices(), self.state());
        let size = export.scores();
        let mut body =
            format!("    float scores[{size}];\n    $_scores(observation{state}, scores);\n");
        if export.policy.head == Head::Argmax {
            body += &format!("    return {};\n", self.choose("scores, @_ACTIONS", "noise"));
            return self.act(&body);
        }
        if !counts.is_empty() {
            let choices = counts.len();
            let declaration = format!("int $_options[{choices}]");
            self.store("The options of each choice.", &declaration, SYNTAX.counts(&counts));
            let choice = self.choose("scores + start, $_options[j]", "noise[j]");
            body += &format!(
                "    for (int j = 0, start = 0; j < {choices}; start += $_options[j++])
        action[j] = (float){choice};\n"
            );
        }
        if let Some(bounds) = export.bounds() {
            self.components(bounds);
            body += &self.place(bounds.low.len());
        }
        self.act(&(body + "    return 0;\n"));
    }

    /// The expression for the option that is chosen, from the arguments for some scores.
    fn choose(&mut self, scores: &str, noise: &str) -> String {
        self.need(FIRST_HIGHEST);
        if !self.export.policy.samples {
            return format!("$_first_highest({scores})");
        }
        self.code.extend([functions::exp(), SAMPLE.into()]);
        format!("$_sample({scores}, {noise})")
    }

    /// The loop that fills the action's numbers.
    fn place(&mut self, size: usize) -> String {
        let export = self.export;
        let slot = offset("j", export.choices().len());
        let mut unit = format!("scores[{}]", offset("j", export.options()));
        if let Some(deviations) = export.deviations() {
            self.need(functions::SQRT);
            self.code.extend(functions::normal_quantile());
            self.vector("Each component's standard deviation.", "deviations", deviations);
            unit += &format!(" + $_deviations[j] * $_normal_quantile(noise[{slot}])");
        }
        if export.squashes() {
            self.tanh();
            unit = format!("$_tanh({unit})");
        }
        let mut action = "clamped";
        if export.policy.rounds {
            self.need(functions::ROUND);
            action = "$_round(clamped)";
        }
        format!(
            "    for (size_t j = 0; j < {size}; j++) {{
        const struct $_component part = $_components[j];
        const float unit = {unit};
        const float placed = part.centre + part.reach * unit;
        const float raised = placed > part.low ? placed : part.low;
        const float clamped = raised < part.high ? raised : part.high;
        action[{slot}] = {action};
    }}\n"
        )
    }

    fn components(&mut self, bounds: &Bounds) {
        let size = bounds.low.len();
        self.data.push("struct $_component { float centre, reach, low, high; };".into());
        // Freestanding C has no name for infinity.
        let spell = |[centre, reach, low, high]: [f32; 4]| {
            SYNTAX.floats(&[centre, reach, low.max(f32::MIN), high.min(f32::MAX)])
        };
        self.store(
            "How each score is placed within its bounds.",
            &format!("struct $_component $_components[{size}]"),
            SYNTAX.list(components(bounds).map(spell)),
        );
    }
}
