//! How Rust writes numbers and arrays.

use crate::export::text::Syntax;

pub const SYNTAX: Syntax =
    Syntax { brackets: ['[', ']'], borrow: "&", float, integer: |value| value.to_string(), record };

/// The shortest literal that reads back as the same float.
pub fn float(value: f32) -> String {
    match value {
        f32::INFINITY => "f32::INFINITY".into(),
        f32::NEG_INFINITY => "f32::NEG_INFINITY".into(),
        _ if value.is_nan() => "f32::NAN".into(),
        _ => format!("{value:?}"),
    }
}

fn record(members: Vec<[String; 2]>) -> String {
    let members = Vec::from_iter(members.iter().map(|member| member.join(": ")));
    format!("&Observation {{ {} }}", members.join(", "))
}
