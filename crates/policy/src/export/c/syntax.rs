//! How C writes numbers and arrays.

use crate::export::text::Syntax;

pub const SYNTAX: Syntax = Syntax { brackets: ['{', '}'], borrow: "", float, integer, record };

/// The shortest literal that reads back as the same float.
pub fn float(value: f32) -> String {
    match value {
        f32::INFINITY => "INFINITY".into(),
        f32::NEG_INFINITY => "-INFINITY".into(),
        _ if value.is_nan() => "NAN".into(),
        _ => format!("{value:?}f"),
    }
}

/// A minus sign is an operator, and what would follow it in the lowest number fits no signed type.
fn integer(value: i64) -> String {
    if value == i64::MIN { "INT64_MIN".into() } else { value.to_string() }
}

/// By position, since C++11 cannot name the members.
fn record(members: Vec<[String; 2]>) -> String {
    format!("{{{}}}", Vec::from_iter(members.into_iter().map(|[_, value]| value)).join(", "))
}
