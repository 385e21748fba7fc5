//! Python's values as those of settings.

use std::path::PathBuf;

use pyo3::{
    exceptions::PyValueError,
    prelude::*,
    types::{PyDict, PyList, PyTuple},
};
use toml::{Table, Value};

/// Deeper than any setting, so that a list that holds itself is refused.
const DEEPEST: usize = 32;

pub fn table(settings: &Bound<'_, PyDict>) -> PyResult<Table> {
    entries(settings, DEEPEST)
}

fn entries(settings: &Bound<'_, PyDict>, depth: usize) -> PyResult<Table> {
    let entry = |(key, given): (Bound<'_, PyAny>, Bound<'_, PyAny>)| {
        let refusal = || {
            let kinds = "a number, a name, a path, true or false, or a list or dict of those";
            PyValueError::new_err(format!("`{key}` must be {kinds}, not {given:?}"))
        };
        Ok((key.to_string(), value(&given, depth).ok_or_else(refusal)?))
    };
    settings.iter().map(entry).collect()
}

fn value(given: &Bound<'_, PyAny>, depth: usize) -> Option<Value> {
    let depth = depth.checked_sub(1)?;
    if let Ok(plain) = given.call_method0("tolist") {
        value(&plain, depth)
    } else if let Ok(inner) = given.cast::<PyDict>() {
        entries(inner, depth).ok().map(Value::Table)
    } else if given.is_instance_of::<PyList>() || given.is_instance_of::<PyTuple>() {
        let items = given.try_iter().ok()?.map(|item| value(&item.ok()?, depth));
        items.collect::<Option<_>>().map(Value::Array)
    } else {
        (given.extract().map(Value::Boolean).ok())
            .or_else(|| given.extract().map(Value::Integer).ok())
            .or_else(|| given.extract().map(Value::Float).ok())
            .or_else(|| given.extract::<PathBuf>().ok()?.to_str().map(Value::from))
    }
}
