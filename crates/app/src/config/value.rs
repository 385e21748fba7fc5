//! Reading single settings the way people type them, and showing them.

use serde::{Serialize, de::DeserializeOwned};
use toml::{Table, Value};

use super::kwargs;
use crate::error::Error;

/// The settings whose text is kept as it is written.
const PATHS: [&str; 2] = ["env.map", "init"];

/// [`parse`], but a path that looks like a number or a list stays a path.
pub fn parse_for(key: &str, text: &str) -> Value {
    match parse(text) {
        Value::String(unquoted) if text.trim() != unquoted => unquoted.into(),
        _ if PATHS.contains(&key) => text.into(),
        value => value,
    }
}

/// A number from a flag, whose parser keeps it below 2^63.
pub fn count(number: u64) -> Value {
    Value::Integer(number as i64)
}

/// A value from the command line: TOML, or else a bare number, list, truth value or word.
pub fn parse(text: &str) -> Value {
    let text = text.trim();
    let list = || text.contains(',').then(|| format!("[{text}]").parse().ok())?;
    (text.parse().ok())
        .or_else(|| text.parse().ok().map(Value::Integer))
        .or_else(|| text.parse().ok().map(Value::Float))
        .or_else(|| text.to_lowercase().parse().ok().map(Value::Boolean))
        .or_else(list)
        .unwrap_or_else(|| text.into())
}

/// A count, however it is written: `100000`, `1e5` or `100000.0`.
pub fn whole(value: &Value) -> Option<u64> {
    const LARGEST_EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;
    match *value {
        Value::Integer(number) => number.try_into().ok(),
        Value::Float(number) if number.fract() == 0.0 && (0.0..LARGEST_EXACT).contains(&number) => {
            Some(number as u64)
        }
        _ => None,
    }
}

pub fn table(settings: &impl Serialize) -> Result<Table, Error> {
    let wrong = |error| Error::request(error).within("settings must fit in a TOML table");
    Table::try_from(settings).map_err(wrong)
}

pub fn read<T: DeserializeOwned>(settings: &Table) -> Result<T, Error> {
    settings
        .clone()
        .try_into()
        .map_err(|error| Error::request(error.to_string().trim().replace('\n', " ")))
}

/// Every setting under its dotted name. A constructor's argument stays whole, even if it is a table.
pub fn flatten(table: &Table) -> Vec<(String, Value)> {
    fn visit(table: &Table, prefix: &str, settings: &mut Vec<(String, Value)>) {
        for (name, value) in table {
            let key = format!("{prefix}{name}");
            match value {
                Value::Table(inner) if !kwargs::is_argument(prefix) => {
                    visit(inner, &format!("{key}."), settings)
                }
                _ => settings.push((key, value.clone())),
            }
        }
    }
    let mut settings = Vec::new();
    visit(table, "", &mut settings);
    settings
}

/// A setting's value on one short line.
pub fn brief(value: &Value) -> String {
    const LONGEST: usize = 120;
    let text = match value.as_str() {
        Some(rows) if rows.contains('\n') => Vec::from_iter(rows.lines()).join(" / "),
        _ => value.to_string(),
    };
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// The setting with the dotted name `key`.
pub fn at<'a>(table: &'a Table, key: &str) -> Option<&'a Value> {
    match key.split_once('.') {
        Some((outer, rest)) => at(table.get(outer)?.as_table()?, rest),
        None => table.get(key),
    }
}
