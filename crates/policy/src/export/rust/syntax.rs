//! How Rust writes numbers and arrays.

use crate::export::text::Syntax;

pub const SYNTAX: Syntax = Syntax { brackets: ['[', ']'], borrow: "&", float };

/// The shortest literal that reads back as the same float.
pub fn float(value: f32) -> String {
    match value {
        f32::INFINITY => "f32::INFINITY".into(),
        f32::NEG_INFINITY => "f32::NEG_INFINITY".into(),
        _ if value.is_nan() => "f32::NAN".into(),
        _ => format!("{value:?}"),
    }
}
