//! Laying settings over others. They are merged as TOML, and serde says which exist and what fits.

use toml::{Table, Value};

use super::{foreign::unknown_setting, kwargs, value};
use crate::error::Error;

/// Reads a table into the types of the settings, and writes that out again.
pub type RoundTrip<'a> = &'a dyn Fn(&Table) -> Result<Table, Error>;

/// `base` with these `changes`, each under its dotted name.
pub fn merged(
    base: &Table,
    changes: &[(String, Value)],
    check: RoundTrip<'_>,
) -> Result<Table, Error> {
    let changes = Vec::from_iter(changes.iter().flat_map(|(key, given)| match given {
        Value::Table(inner) if !inner.is_empty() && !kwargs::is_argument(key) => {
            value::flatten(&kwargs::nested(key, given.clone()))
        }
        _ => vec![(key.clone(), given.clone())],
    }));
    changes.iter().try_for_each(|(key, given)| kwargs::check_name(key, given))?;
    let as_typed = changes.iter().fold(base.clone(), |table, (key, given)| with(table, key, given));
    let table = check(&as_typed).or_else(|_| {
        let fit = |table, (key, given): &(String, Value)| fitted(table, key, given, check);
        check(&changes.iter().try_fold(base.clone(), fit)?)
    })?;

    // What serde passed over does not come back.
    let known = Vec::from_iter(value::flatten(&table).into_iter().map(|(key, _)| key));
    let is_lost = |key: &str| !kwargs::is_argument(key) && value::at(&table, key).is_none();
    match changes.iter().find(|(key, _)| is_lost(key)) {
        Some((key, _)) => Err(unknown_setting(key, &known)),
        None => Ok(table),
    }
}

fn with(mut table: Table, key: &str, given: &Value) -> Table {
    kwargs::merge(&mut table, &kwargs::nested(key, given.clone()));
    table
}

/// `table` with the first reading of `given` that fits its setting.
fn fitted(table: Table, key: &str, given: &Value, check: RoundTrip<'_>) -> Result<Table, Error> {
    let mut refusal = None;
    for reading in readings(given) {
        let changed = with(table.clone(), key, &reading);
        match check(&changed) {
            // A later key may bring the rest of a table.
            Err(error) if !error.to_string().contains("missing field") => {
                refusal = refusal.or(Some(error))
            }
            _ => return Ok(changed),
        }
    }
    if key == "conv" {
        let given = value::brief(given);
        return Err(Error::request(format_args!(
            "`conv` must be a list of [channels, kernel, stride], such as [[16,3,1]], or [] for none, not {given}"
        )));
    }
    Err(match value::at(&table, key).and_then(|present| expected(present, given)) {
        Some(kind) => {
            Error::request(format_args!("`{key}` must be {kind}, not {}", value::brief(given)))
        }
        None => refusal.expect("there is a reading").within(format_args!("`{key}`")),
    })
}

/// What people may mean by a value: `1e5` a count, `8` a list of one, `"0.5"` a number, `Relu` a name.
fn readings(given: &Value) -> Vec<Value> {
    let counted = |item: &Value| value::whole(item).map_or(item.clone(), value::count);
    let unquoted = given.as_str().map_or(given.clone(), value::parse);
    let items = unquoted.as_array().map_or(std::slice::from_ref(&unquoted), Vec::as_slice);
    let (count, counts) = (counted(&unquoted), Value::Array(items.iter().map(counted).collect()));
    let name = given.as_str().map(|name| name.to_lowercase().into());
    [given.clone(), count].into_iter().chain(name).chain([counts]).collect()
}

/// The type of the `present` value in words, where that says more than serde does.
fn expected(present: &Value, given: &Value) -> Option<&'static str> {
    match present {
        Value::Integer(_) if value::whole(given).is_none() => Some("a whole number, 0 or more"),
        Value::Float(_) => Some("a number"),
        Value::Boolean(_) => Some("true or false"),
        Value::String(_) if !given.is_str() => Some("a name"),
        Value::Array(items) => match items.first() {
            Some(Value::Integer(_)) => Some("a list of whole numbers"),
            Some(Value::Float(_)) => Some("a list of numbers"),
            _ => None,
        },
        _ => None,
    }
}
