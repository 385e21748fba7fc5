//! The arguments of a Python environment's constructor, which may be any TOML values.

use toml::{Table, Value};

use crate::error::Error;

const TRAINING: &str = "env.kwargs";
const EVALUATION: &str = "eval.kwargs";

/// Whether `key` is one of the two tables of arguments, or lies in one.
pub fn is_argument(key: &str) -> bool {
    [TRAINING, EVALUATION].iter().any(|table| {
        key.strip_prefix(table).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    })
}

/// Refuses a value for an argument without a name.
pub fn check_name(key: &str, value: &Value) -> Result<(), Error> {
    let is_whole_table = [TRAINING, EVALUATION].contains(&key);
    if is_argument(key) && (key.ends_with('.') || (is_whole_table && !value.is_table())) {
        let table = key.trim_end_matches('.');
        return Err(Error::request(format_args!(
            "an argument needs its name, as in `{table}.NAME`"
        )));
    }
    Ok(())
}

/// `value` in tables within tables, under the dotted `key`.
pub fn nested(key: &str, value: Value) -> Table {
    let (outer, inner) = match key.split_once('.') {
        Some((outer, rest)) => (outer, nested(rest, value).into()),
        None => (key, value),
    };
    Table::from_iter([(outer.to_owned(), inner)])
}

/// Lays `changes` over `base`. Tables are merged, and any other value is replaced.
pub fn merge(base: &mut Table, changes: &Table) {
    for (key, change) in changes {
        match (base.get_mut(key), change) {
            (Some(Value::Table(base)), Value::Table(changes)) => merge(base, changes),
            _ => drop(base.insert(key.clone(), change.clone())),
        }
    }
}

/// As Python's `json` reads it, which unlike JSON itself has infinity and NaN. A date is its text.
pub fn for_python(value: &Value) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match value {
        Value::String(text) => quoted(text),
        Value::Datetime(date) => quoted(&date.to_string()),
        Value::Float(number) => format!("{number:?}").replace("inf", "Infinity"),
        Value::Integer(number) => number.to_string(),
        Value::Boolean(truth) => truth.to_string(),
        Value::Array(items) => {
            format!("[{}]", Vec::from_iter(items.iter().map(for_python)).join(","))
        }
        Value::Table(table) => {
            let pairs =
                table.iter().map(|(key, value)| format!("{}:{}", quoted(key), for_python(value)));
            format!("{{{}}}", Vec::from_iter(pairs).join(","))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_value_reaches_python_and_tables_merge() {
        let mut table: Table =
            "Path = 'C:\\a\"'\nrates = [1, 2.0, -inf, nan]\nday = 2024-02-29\nsim = { on = true, n = 1 }".parse().unwrap();
        merge(&mut table, &nested("sim.n", 2.into()));
        assert_eq!(
            for_python(&table.into()),
            r#"{"Path":"C:\\a\"","rates":[1,2.0,-Infinity,NaN],"day":"2024-02-29","sim":{"on":true,"n":2}}"#
        );
    }
}
