//! Pieces of text that the Rust and C writers share.

use bellows_envs::{Elements, Field, Record};

use super::{
    Example, Export, Value,
    members::{Member, members},
    names::inert,
    sampling::Ratio,
    shape::Noise,
};
use crate::Head;

const LINE_WIDTH: usize = 100;
const INDENT: &str = "    ";

/// The lines that open a file, each to be put in a comment.
pub(crate) fn banner(title: &str) -> [String; 2] {
    let version = env!("CARGO_PKG_VERSION");
    [format!("Policy: {}", inert(title, &[])), format!("Exported by Bellows {version}.")]
}

impl Export<'_> {
    /// What the caller of `act` must know about its noise, state and action, as lines of a comment.
    pub(crate) fn notes(&self) -> impl Iterator<Item = &'static str> {
        let noise = self.noise().map(|noise| match noise {
            Noise::Single => "It samples: give a fresh `noise`, uniform from 0 to 1, at each step.",
            Noise::PerComponent => {
                "It samples: give fresh `noise` at each step, each number uniform from 0 to 1."
            }
        });
        let is_mixed = matches!(self.policy.head, Head::Mixed { .. });
        let state =
            "Keep `state` from step to step, and fill it with zeros when an episode starts.";
        let notes = [
            noise,
            self.state_size().map(|_| state),
            is_mixed.then_some("The action starts with the index of each choice."),
            self.policy.rounds.then_some("The action's numbers are whole."),
        ];
        notes.into_iter().flatten()
    }
}

/// The expression for `index`, counted from `start`.
pub(crate) fn offset(index: &str, start: usize) -> String {
    if start == 0 { index.into() } else { format!("{index} + {start}") }
}

/// How a language writes numbers and arrays.
pub(crate) struct Syntax {
    pub brackets: [char; 2],
    /// What stands before an array that is passed to a function.
    pub borrow: &'static str,
    pub float: fn(f32) -> String,
    pub integer: fn(i64) -> String,
    /// The literal of an observation, from the identifier and the value of each of its members.
    pub record: fn(Vec<[String; 2]>) -> String,
}

impl Syntax {
    /// The items in brackets, on one line if they are few.
    pub fn list(&self, items: impl IntoIterator<Item = String>) -> String {
        let [open, close] = self.brackets;
        let (mut lines, mut column) = (String::new(), LINE_WIDTH);
        for item in items {
            // Two indents, so that a row of a matrix fits too.
            if column + item.len() + 2 > LINE_WIDTH - 2 * INDENT.len() {
                lines.push('\n');
                column = 0;
            } else {
                lines.push(' ');
            }
            column += item.len() + 2;
            lines.extend([&item, ","]);
        }
        let bare = lines.trim_start().trim_end_matches(',');
        if bare.len() <= LINE_WIDTH / 2 && !bare.contains('\n') {
            return format!("{open}{bare}{close}");
        }
        format!("{open}{}\n{close}", lines.replace('\n', &format!("\n{INDENT}")))
    }

    pub fn floats(&self, values: &[f32]) -> String {
        self.list(values.iter().copied().map(self.float))
    }

    pub fn counts(&self, counts: &[usize]) -> String {
        self.list(counts.iter().map(usize::to_string))
    }

    pub fn matrix(&self, values: &[f32], columns: usize) -> String {
        self.list(values.chunks(columns).map(|row| self.floats(row)))
    }

    pub fn words(&self, words: &[u32]) -> String {
        self.list(words.iter().map(|word| format!("{word:#010x}")))
    }

    /// An example's observation, its noise if the policy reads any, and its action.
    pub fn example(&self, example: &Example, export: &Export) -> String {
        let spell = |value: &Value, borrow| match value {
            Value::Index(index) => index.to_string(),
            Value::Vector(vector) => format!("{borrow}{}", self.floats(vector)),
            Value::Fields(record) => self.observation(record, export.observations().fields()),
        };
        let noise = match export.noise() {
            None => String::new(),
            Some(Noise::Single) => format!(", {}", (self.float)(example.noise[0])),
            Some(Noise::PerComponent) => {
                format!(", {}{}", self.borrow, self.floats(&example.noise))
            }
        };
        format!(
            "{}{noise}, {}",
            spell(&example.observation, self.borrow),
            spell(&example.action, "")
        )
    }

    fn observation(&self, record: &Record, fields: &[Field]) -> String {
        let spell = |(member, (_, elements)): (Member, (&str, Elements))| {
            let numbers: Vec<String> = match elements {
                Elements::Bytes(bytes) => bytes.iter().map(u8::to_string).collect(),
                Elements::Integers(whole) => whole.iter().copied().map(self.integer).collect(),
                Elements::Floats(floats) => floats.iter().copied().map(self.float).collect(),
            };
            let value = if member.is_scalar() { numbers.concat() } else { self.list(numbers) };
            [member.identifier, value]
        };
        (self.record)(members(fields).into_iter().zip(record.row().iter()).map(spell).collect())
    }

    /// Horner's scheme in the variable `x`, for two terms or more.
    pub fn polynomial(&self, terms: &[f32], x: &str) -> String {
        let [first, second] = [terms[0], terms[1]].map(self.float);
        let extend = |sum, &term| format!("({sum}) * {x} + {}", (self.float)(term));
        terms[2..].iter().fold(format!("{first} * {x} + {second}"), extend)
    }

    /// On two lines, for a function's body.
    pub fn ratio(&self, ratio: &Ratio, x: &str) -> String {
        let [above, below] =
            [ratio.numerator, ratio.denominator].map(|terms| self.polynomial(terms, x));
        format!("({above})\n{INDENT}{INDENT}{INDENT}/ ({below})")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_array_takes_one_line_and_a_long_one_is_wrapped() {
        let syntax = Syntax {
            brackets: ['[', ']'],
            borrow: "&",
            float: |value| format!("{value:?}"),
            integer: |value| value.to_string(),
            record: |members| members.concat().concat(),
        };
        assert_eq!(syntax.matrix(&[1.0, 2.0, 3.0, 4.0], 2), "[[1.0, 2.0], [3.0, 4.0]]");
        let long = syntax.matrix(&[0.123_456_7; 600], 200);
        assert!(long.lines().all(|line| line.len() <= LINE_WIDTH));
        assert_eq!(long.matches("0.1234567,").count(), 600);
    }
}
