//! The C that turns a network's scores into an action.

use super::{functions, header::Header, syntax::SYNTAX};
use crate::{Bounds, Head, export::precompute::components};

const FIRST_HIGHEST: &str = "    float scores[@_ACTIONS];
    int best = 0;
    $_scores(observation, scores);
    for (int action = 1; action < @_ACTIONS; action++)
        if (scores[action] > scores[best]) best = action;
    return best;
";

const SAMPLE: &str = "    float scores[@_ACTIONS], sums[@_ACTIONS], total = 0.0f;
    $_scores(observation, scores);
    float highest = scores[0];
    for (int action = 1; action < @_ACTIONS; action++)
        if (scores[action] > highest) highest = scores[action];
    for (int action = 0; action < @_ACTIONS; action++) {
        total += $_exp(scores[action] - highest);
        sums[action] = total;
    }
    const float threshold = noise > 0.0f ? noise * total : 0.0f;
    /* No sum exceeds the threshold of a noise of 1. */
    for (int action = 0; action < @_ACTIONS; action++)
        if (sums[action] > threshold || sums[action] >= sums[@_ACTIONS - 1]) return action;
    return 0;
";

impl Header<'_> {
    pub(super) fn head(&mut self) {
        match &self.export.policy.head {
            Head::Argmax if self.export.policy.samples => {
                self.code.push(functions::exp());
                self.act(SAMPLE);
            }
            Head::Argmax => self.act(FIRST_HIGHEST),
            Head::Mixed { .. } => unreachable!("`Export::new` refuses it"),
            Head::Clip(bounds) | Head::Squash(bounds) => {
                let (deviations, rounds) = (self.export.deviations(), self.export.policy.rounds);
                let mut unit = String::from("scores[j]");
                if let Some(deviations) = deviations {
                    self.code.extend(functions::normal_quantile());
                    self.vector("Each score's standard deviation.", "deviations", deviations);
                    unit += " + $_deviations[j] * $_normal_quantile(noise[j])";
                }
                if self.export.squashes() {
                    unit = format!("$_tanh({unit})");
                }
                if rounds {
                    self.code.push(functions::ROUND.into());
                }
                self.place(bounds, &unit, if rounds { "$_round(clamped)" } else { "clamped" });
            }
        }
    }

    /// Takes the expressions for what is placed, and for what becomes of it once it is clamped.
    fn place(&mut self, bounds: &Bounds, unit: &str, action: &str) {
        self.act(&format!(
            "    float scores[@_ACTION_SIZE];
    $_scores(observation, scores);
    for (size_t j = 0; j < @_ACTION_SIZE; j++) {{
        const struct $_component part = $_components[j];
        const float unit = {unit};
        const float placed = part.centre + part.reach * unit;
        const float raised = placed > part.low ? placed : part.low;
        const float clamped = raised < part.high ? raised : part.high;
        action[j] = {action};
    }}
    return 0;\n"
        ));
        self.data.push("struct $_component { float centre, reach, low, high; };".into());
        // Freestanding C has no name for infinity.
        let spell = |[centre, reach, low, high]: [f32; 4]| {
            SYNTAX.floats(&[centre, reach, low.max(f32::MIN), high.min(f32::MAX)])
        };
        self.store(
            "How each score is placed within its bounds.",
            "struct $_component $_components[@_ACTION_SIZE]",
            SYNTAX.list(components(bounds).map(spell)),
        );
    }
}
