//! Calling back into Python while Rust works, and bringing its exceptions home.

use std::sync::{
    Arc, Mutex, PoisonError,
    atomic::{AtomicBool, Ordering},
};

use bellows::{
    Error, Registry,
    envs::{EnvError, gym::Host},
};
use pyo3::{
    exceptions::{PyException, PyKeyboardInterrupt, PyRuntimeError, PyValueError},
    intern,
    prelude::*,
    types::PyBytes,
};

/// Holds the first exception of some work, since Rust's errors carry only text.
#[derive(Clone, Default)]
pub struct Caller {
    pub stop: Arc<AtomicBool>,
    /// With whether it must be raised even if the work goes well.
    exception: Arc<Mutex<Option<(PyErr, bool)>>>,
    /// Whether a failure of one run's environment stops the runs after it.
    pub is_study: bool,
}

pub fn exception(error: Error) -> PyErr {
    match error {
        Error::Request(message) => PyValueError::new_err(message),
        Error::Failed(message) => PyRuntimeError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

impl Caller {
    /// Stops the work, to raise `exception` once that is saved.
    pub fn abort(&self, exception: PyErr) {
        self.keep(exception, true);
        self.stop.store(true, Ordering::Relaxed);
    }

    fn keep(&self, exception: PyErr, is_fatal: bool) {
        let mut kept = self.exception.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.as_ref().is_none_or(|(_, was_fatal)| is_fatal && !was_fatal) {
            *kept = Some((exception, is_fatal));
        }
    }

    /// The outcome of the work, as Python is to see it.
    pub fn conclude<T>(&self, outcome: Result<T, Error>) -> PyResult<T> {
        match self.exception.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some((exception, is_fatal)) if is_fatal || outcome.is_err() => Err(exception),
            _ => outcome.map_err(exception),
        }
    }

    /// With its Python environments in the links that `make_link` makes, if there is that.
    pub fn registry(&self, make_link: Option<Py<PyAny>>) -> Registry {
        let Some(make_link) = make_link else { return Registry::default() };
        let caller = self.clone();
        Registry::default().hosted(Arc::new(move || {
            Python::attach(|py| {
                let answer = make_link.call0(py).and_then(|link| link.getattr(py, "answer"));
                let answer = answer.map_err(|exception| caller.failure(py, exception))?;
                Ok(Box::new(Link { answer, caller: caller.clone() }) as Box<dyn Host>)
            })
        }))
    }

    fn failure(&self, py: Python<'_>, exception: PyErr) -> EnvError {
        let failure = EnvError::Failed(exception.value(py).to_string());
        let of_link = py
            .import("bellows_link.errors")
            .and_then(|errors| errors.getattr(intern!(py, "LinkError")));
        if of_link.is_ok_and(|kind| exception.is_instance(py, &kind)) {
            return failure;
        }
        match self.is_study || !exception.is_instance_of::<PyException>(py) {
            true => self.abort(exception),
            false => self.keep(exception, false),
        }
        failure
    }
}

struct Link {
    answer: Py<PyAny>,
    caller: Caller,
}

impl Host for Link {
    fn answer(
        &mut self,
        operation: u8,
        request: &[u8],
        reply: &mut Vec<u8>,
    ) -> Result<(), EnvError> {
        Python::attach(|py| {
            let answer = self.answer.bind(py).call1((operation, PyBytes::new(py, request)));
            let bytes = answer.and_then(|answer| Ok(answer.cast_into::<PyBytes>()?));
            reply.extend(bytes.map_err(|exception| self.caller.failure(py, exception))?.as_bytes());
            Ok(())
        })
    }
}
