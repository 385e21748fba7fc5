//! The Rust that checks a build against Bellows' own actions.

use super::{file::File, syntax::SYNTAX};
use crate::Head;

const IS_CLOSE: &str = "\
fn is_close(found: f32, expected: f32, tolerance: f32) -> bool {
    let slack = tolerance * expected.max(-expected).max(1.0);
    found == expected || (-slack..=slack).contains(&(found - expected))
}";

impl File<'_> {
    pub(super) fn self_test(&mut self) {
        let export = self.export;
        let case = if export.policy.samples { "observation, noise" } else { "observation" };
        let (start, state) = match export.state_size() {
            Some(_) => ("let mut state = [0.0; STATE_SIZE];\n    ", ", &mut state"),
            None => ("", ""),
        };
        let agrees = match export.policy.head {
            _ if export.is_greedy_network() => format!(
                "// Rounding may break a near tie the other way.
        let scores = scores(observation{state});
        is_close(scores[first_highest(&scores)], scores[expected], 1e-5)"
            ),
            Head::Argmax => format!("decide({case}{state}) == expected"),
            _ => format!(
                "let found = decide({case}{state});
        found.iter().zip(expected).all(|(&found, expected)| is_close(found, expected, 1e-4))"
            ),
        };
        self.code.push(format!(
            "/// Whether this build gives Bellows' own actions for a few observations.
#[rustfmt::skip]
pub fn self_test() -> bool {{
    {start}EXAMPLES.iter().all(|&({case}, expected)| {{
        {agrees}
    }})
}}"
        ));
        if agrees.contains("is_close") {
            self.need(IS_CLOSE);
        }
        let rows = export.examples.iter().map(|case| format!("({})", SYNTAX.example(case, export)));
        let [observation, action] = self.types();
        let noise = self.noise().map_or(String::new(), |noise| format!(", {noise}"));
        let kind = format!("[({observation}{noise}, {action}); {}]", rows.len());
        self.store(
            "Observations, each with Bellows' action.",
            "EXAMPLES",
            &kind,
            SYNTAX.list(rows),
        );
    }
}
