//! The C that checks a build against Bellows' own actions.

use super::{header::Header, syntax::SYNTAX};
use crate::{
    Head,
    export::shape::{Noise, Space},
};

const IS_CLOSE: &str = "\
static inline int $_is_close(float found, float expected, float tolerance) {
    const float size = expected < 0.0f ? -expected : expected;
    const float slack = tolerance * (size > 1.0f ? size : 1.0f);
    return found >= expected - slack && found <= expected + slack;
}";

impl Header<'_> {
    pub(super) fn self_test(&mut self) {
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
        let noise = if self.export.policy.samples { ", example->noise" } else { "" };
        let [_, state] = self.state();
        let check = match self.export.policy.head {
            _ if self.export.is_greedy_network() => format!(
                "float scores[@_ACTIONS];
        $_scores({seen}{state}, scores);
        const int action = $_first_highest(scores, @_ACTIONS);
        /* Rounding may break a near tie the other way. */
        if (!$_is_close(scores[action], scores[example->action], 1e-5f)) return 0;"
            ),
            Head::Argmax => {
                format!("if ($_act({seen}{noise}{state}) != example->action) return 0;")
            }
            _ => format!(
                "float action[@_ACTION_SIZE];
        if ($_act({seen}{noise}{state}, action) != 0) return 0;
        for (size_t j = 0; j < @_ACTION_SIZE; j++)
            if (!$_is_close(action[j], example->action[j], 1e-4f)) return 0;"
            ),
        };
        let start = if state.is_empty() { "" } else { "float state[@_STATE_SIZE] = {0.0f};\n    " };
        if check.contains("is_close") {
            self.code.push(IS_CLOSE.into());
        }
        self.code.push(format!(
            "static inline int $_self_test(void) {{
    {start}for (size_t i = 0; i < {count}; i++) {{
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
}
