//! Runs, studies and searches, which work without the interpreter's lock.

use std::{
    path::PathBuf,
    sync::mpsc::{self, RecvTimeoutError},
    time::{Duration, Instant},
};

use bellows::{Error, Event, Findings, Run, Update};
use pyo3::{exceptions::PyRuntimeError, prelude::*, types::PyDict};

use crate::{caller::Caller, settings};

/// The time between two looks at Ctrl-C, and between two drawings of the progress bar.
const TICK: Duration = Duration::from_millis(100);

/// Work that is yet to start. It can be started once.
#[pyclass(unsendable)]
pub struct Training {
    training: Option<bellows::Training>,
    caller: Caller,
}

/// What the library takes by a method, and not as a setting.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Options {
    steps: Option<u64>,
    episodes: Option<u64>,
    preset: Option<String>,
    init: Option<PathBuf>,
    out: Option<PathBuf>,
    threads: Option<u64>,
    vary: Vec<String>,
    is_study: bool,
}

#[pymethods]
impl Training {
    #[new]
    fn new(
        algorithm: &str,
        env: &str,
        make_link: Option<Py<PyAny>>,
        settings: &Bound<'_, PyDict>,
        options: Options,
    ) -> PyResult<Self> {
        use bellows::Training as Builder;
        let mut caller = Caller::default();
        caller.is_study = options.is_study;
        let training =
            caller.registry(make_link).train(algorithm, env).stop_on(caller.stop.clone());
        let training = options.steps.into_iter().fold(training, Builder::steps);
        let training = options.episodes.into_iter().fold(training, Builder::episodes);
        let training = options.preset.as_deref().into_iter().fold(training, Builder::preset);
        let training = options.init.into_iter().fold(training, Builder::init);
        let training = options.out.into_iter().fold(training, Builder::out);
        let training = options.threads.into_iter().fold(training, Builder::threads);
        let training = options.vary.iter().map(String::as_str).fold(training, Builder::vary);
        let set = |training: Builder, (key, value): (String, _)| training.set(&key, value);
        Ok(Self {
            training: Some(settings::table(settings)?.into_iter().fold(training, set)),
            caller,
        })
    }

    /// Trains a new run, or goes on with the one in `folder`. Gives its folder and its warnings.
    fn run(
        &mut self,
        py: Python<'_>,
        folder: Option<PathBuf>,
        progress: Py<PyAny>,
        listener: Option<Py<PyAny>>,
    ) -> PyResult<(Option<PathBuf>, Vec<String>)> {
        let (caller, mut next_tick) = (self.caller.clone(), Instant::now());
        let training = self.take()?.callback(move |update| {
            let is_due = Instant::now() >= next_tick;
            if !is_due && listener.is_none() {
                return;
            }
            let told = Python::attach(|py| {
                if is_due {
                    next_tick = Instant::now() + TICK;
                    py.check_signals()?;
                    let (done, budget) = (update.progress, update.budget);
                    progress
                        .call1(py, (done.steps, budget.steps, done.episodes, done.total_score))?;
                }
                listener.as_ref().map_or(Ok(()), |listener| tell(listener.bind(py), update))
            });
            told.unwrap_or_else(|exception| caller.abort(exception));
        });
        let outcome = py.detach(|| match folder {
            Some(folder) => training.resume(folder),
            None => training.run(),
        });
        let told = |run: Run| (run.folder().map(PathBuf::from), run.warnings().into());
        self.caller.conclude(outcome.map(told))
    }

    fn study(
        &mut self,
        py: Python<'_>,
        first: u64,
        end: u64,
    ) -> PyResult<(PathBuf, String, String)> {
        self.findings(py, |training| training.study(first..end))
    }

    fn tune(
        &mut self,
        py: Python<'_>,
        trials: u64,
        seeds: u64,
    ) -> PyResult<(PathBuf, String, String)> {
        self.findings(py, |training| training.tune_and_confirm(trials, seeds))
    }

    /// What `check` prints: as JSON, and for a person.
    fn check(&mut self, py: Python<'_>) -> PyResult<(String, String)> {
        let training = self.take()?;
        let checkup = self.caller.conclude(py.detach(|| training.check()))?;
        Ok((serde_json::json!(checkup).to_string(), checkup.prose()))
    }
}

impl Training {
    fn take(&mut self) -> PyResult<bellows::Training> {
        self.training
            .take()
            .ok_or_else(|| PyRuntimeError::new_err("this work has been started before"))
    }

    /// The folder, the JSON and the prose. Python hears Ctrl-C only on this thread, so `work` has another.
    fn findings(
        &mut self,
        py: Python<'_>,
        work: impl FnOnce(bellows::Training) -> Result<Findings, Error> + Send,
    ) -> PyResult<(PathBuf, String, String)> {
        let (training, caller) = (self.take()?, &self.caller);
        let outcome = py.detach(|| {
            std::thread::scope(|scope| {
                let (sender, receiver) = mpsc::channel();
                scope.spawn(move || sender.send(work(training)).is_ok());
                loop {
                    match receiver.recv_timeout(TICK) {
                        Ok(outcome) => return outcome,
                        Err(RecvTimeoutError::Disconnected) => return Err(Error::Interrupted),
                        Err(RecvTimeoutError::Timeout) => Python::attach(|py| py.check_signals())
                            .unwrap_or_else(|exception| caller.abort(exception)),
                    }
                }
            })
        });
        let findings = caller.conclude(outcome)?;
        Ok((findings.folder.clone(), findings.json.to_string(), findings.to_string()))
    }
}

/// `listener` answers with whether to stop, and with numbers to log.
fn tell(listener: &Bound<'_, PyAny>, update: &mut Update<'_>) -> PyResult<()> {
    let (kind, values) = match update.event {
        Event::Episode(episode, info) => {
            let info = info.iter().map(|(name, value)| (name.as_str(), *value));
            (
                "episode",
                info.chain([("score", episode.score), ("length", episode.length as f64)]).collect(),
            )
        }
        Event::Metrics(_) => ("metrics", update.metrics().collect()),
        Event::Validation(verdict) => (
            "validation",
            vec![
                ("score", verdict.mean),
                ("length", verdict.length),
                ("kept", verdict.kept.into()),
            ],
        ),
        Event::Validating(_) | Event::Kept(_) => return Ok(()),
    };
    let answer = listener.call1((kind, update.progress.steps, update.progress.episodes, values))?;
    let (stops, numbers): (bool, Vec<(String, f64)>) = answer.extract()?;
    numbers.iter().for_each(|(name, value)| update.log(name, *value));
    if stops {
        update.stop();
    }
    Ok(())
}
