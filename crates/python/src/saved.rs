//! What can be done with a run's folder.

use std::path::PathBuf;

use bellows::{Format, Registry};
use pyo3::{exceptions::PyValueError, prelude::*, types::PyDict};

use crate::{
    caller::{Caller, exception},
    settings,
};

/// Its folder, its algorithm, its environment, and the JSON of its summary.
#[pyfunction]
pub fn describe(folder: PathBuf) -> PyResult<(PathBuf, String, String, String)> {
    let run = Registry::default().open(folder).map_err(exception)?;
    let summary = serde_json::json!(run.summary()).to_string();
    Ok((run.folder().into(), run.algorithm().into(), run.environment().into(), summary))
}

/// The JSON of the test.
#[pyfunction]
pub fn evaluate(
    py: Python<'_>,
    folder: PathBuf,
    env: &str,
    make_link: Option<Py<PyAny>>,
    settings: &Bound<'_, PyDict>,
    seed: Option<u64>,
) -> PyResult<String> {
    let (caller, changes) = (Caller::default(), settings::table(settings)?);
    let registry = caller.registry(make_link);
    let test = py.detach(|| registry.open(folder)?.evaluate(Some(env), &changes, seed));
    Ok(serde_json::json!(caller.conclude(test)?).to_string())
}

/// Gives what the export's user must know.
#[pyfunction]
pub fn export(py: Python<'_>, folder: PathBuf, out: PathBuf) -> PyResult<Vec<String>> {
    let format = match out.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("onnx") => Format::Onnx,
        Some("rs") => Format::Rust,
        Some("h") => Format::C,
        _ => {
            return Err(PyValueError::new_err(
                "the name of an export must end in .onnx, .rs or .h",
            ));
        }
    };
    py.detach(|| Registry::default().open(folder)?.export(format, out)).map_err(exception)
}
