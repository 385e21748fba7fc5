//! How C writes numbers and arrays.

use crate::export::text::Syntax;

pub const SYNTAX: Syntax = Syntax { brackets: ['{', '}'], borrow: "", float };

/// The shortest literal that reads back as the same float.
pub fn float(value: f32) -> String {
    match value {
        f32::INFINITY => "INFINITY".into(),
        f32::NEG_INFINITY => "-INFINITY".into(),
        _ if value.is_nan() => "NAN".into(),
        _ => format!("{value:?}f"),
    }
}
