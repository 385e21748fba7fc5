//! Reading single settings the way people type them, and laying one table over another.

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

pub fn table(settings: &impl Serialize) -> Table {
    Table::try_from(settings).expect("settings are a table")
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

/// Overwrites one setting of `base`. `defaults` says which keys exist and what type each has.
pub fn overwrite(
    base: &mut Table,
    key: &str,
    value: &Value,
    defaults: &[(String, Value)],
) -> Result<(), Error> {
    if kwargs::is_argument(key) {
        let is_whole_table = [kwargs::TRAINING, kwargs::EVALUATION].contains(&key);
        if key.ends_with('.') || (is_whole_table && !value.is_table()) {
            let table = key.trim_end_matches('.');
            return Err(Error::request(format_args!(
                "an argument needs its name, as in `{table}.NAME`"
            )));
        }
        kwargs::merge(base, &kwargs::nested(key, value.clone()));
        return Ok(());
    }
    let model = defaults.iter().find(|(known, _)| known == key);
    let (Some(slot), Some((_, model))) = (slot(base, key), model) else {
        let known: Vec<&String> = defaults.iter().map(|(key, _)| key).collect();
        return Err(Error::unknown("setting", key, &known));
    };
    let conformed = match value.as_str() {
        Some(_) if PATHS.contains(&key) => Ok(value.clone()),
        _ => conform(value, model),
    };
    *slot = conformed.map_err(|expected| {
        Error::request(format_args!("`{key}` must be {expected}, not {}", brief(value)))
    })?;
    Ok(())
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

fn slot<'a>(table: &'a mut Table, key: &str) -> Option<&'a mut Value> {
    match key.split_once('.') {
        Some((outer, rest)) => slot(table.get_mut(outer)?.as_table_mut()?, rest),
        None => table.get_mut(key),
    }
}

/// `value` in the type of `model`, or else the name of that type.
fn conform(value: &Value, model: &Value) -> Result<Value, &'static str> {
    let count = |value: &Value| whole(value).map(|number| Value::Integer(number as i64));
    let number =
        |value: &Value| value.as_float().or(value.as_integer().map(|number| number as f64));
    let unquoted = value.as_str().filter(|_| !model.is_str()).map(parse);
    let value = unquoted.as_ref().unwrap_or(value);
    match model {
        Value::Integer(_) => count(value).ok_or("a whole number, 0 or more"),
        Value::Float(_) => number(value).map(Value::Float).ok_or("a number"),
        Value::Boolean(_) => value.as_bool().map(Value::Boolean).ok_or("true or false"),
        Value::Array(models) => {
            let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter();
            let list: Result<Vec<_>, _> = match models.first() {
                Some(Value::Integer(_)) => {
                    items.map(|item| count(item).ok_or("a list of whole numbers")).collect()
                }
                _ => items
                    .map(|item| number(item).map(Value::Float).ok_or("a list of numbers"))
                    .collect(),
            };
            list.map(Value::Array)
        }
        _ => value.as_str().map(|name| name.to_lowercase().into()).ok_or("a name"),
    }
}
