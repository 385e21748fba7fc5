//! The native module of the Python package: a thin client of the library.

mod caller;
mod policy;
mod saved;
mod settings;
mod training;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;

    use bellows::{Registry, envs::EnvEntry};
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        policy::{Policy, State},
        saved::{describe, evaluate, export},
        training::Training,
    };

    /// Runs the command line, whose workers the words of `launcher` start.
    #[pyfunction]
    fn main(py: Python<'_>, launcher: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
        py.detach(|| Registry::default().main_within(launcher, arguments))
    }

    #[pyfunction]
    fn is_built_in(id: &str) -> bool {
        EnvEntry::find(id).is_some()
    }
}
