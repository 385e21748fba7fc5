//! The library's way in: one expression from an algorithm and an environment to a policy.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, atomic::AtomicBool},
};

use bellows_models::{Backend, Device, Forward};
use serde::Serialize;
use toml::Value;

use crate::{
    catalog::Settings,
    checkup::Checkup,
    config::{Config, Layer, Request, value},
    control::Control,
    error::Error,
    folders,
    registry::Registry,
    run::{self, Audience, Callback, Ended, Unobserved, Update},
    study::{self, Findings, Kind, Place, Replicate, Results, Search, Study},
    task::Task,
    text,
    trained::Run,
};

/// Prepares to train `algorithm` on `task`, with the presets and checks of the command line.
///
/// A field of `algorithm` that is at its default takes the preset's value, if that has one.
pub fn train<A: Settings>(algorithm: A, task: impl Task) -> Training {
    let changed = value::table(&algorithm).and_then(|given| {
        let defaults = value::flatten(&value::table(&A::default())?);
        let mut given = value::flatten(&given);
        given.retain(|setting| !defaults.contains(setting));
        Ok(Layer::new(text::type_name::<A>(), given))
    });
    let training = Registry::default().algorithm::<A>().train(A::NAME, task);
    Training { layers: changed.map(|layer| vec![layer]), ..training }
}

impl Registry {
    /// [`train`] for one of these algorithms, by its name.
    pub fn train(self, algorithm: &str, task: impl Task) -> Training {
        let (registry, env) = task.register(self);
        Training {
            registry,
            algo: algorithm.into(),
            env,
            preset: None,
            init: None,
            layers: Ok(Vec::new()),
            settings: Vec::new(),
            vary: Vec::new(),
            out: None,
            is_saved: true,
            threads: None,
            stop: Arc::default(),
            callback: None,
        }
    }
}

/// A run, a study or a search that is yet to start. Nothing is checked until it does.
#[must_use = "nothing is trained until `run`, `resume`, `study` or `tune`"]
pub struct Training {
    registry: Registry,
    algo: String,
    env: String,
    preset: Option<String>,
    init: Option<PathBuf>,
    /// Or the first thing that could not be taken as a setting.
    layers: Result<Vec<Layer>, Error>,
    /// Over the layers.
    settings: Vec<(String, Value)>,
    vary: Vec<String>,
    out: Option<PathBuf>,
    is_saved: bool,
    threads: Option<u64>,
    stop: Arc<AtomicBool>,
    callback: Option<Callback>,
}

impl Training {
    /// Any setting by its dotted name, as for `--set`: `.set("env.count", 8)`.
    pub fn set(mut self, key: &str, value: impl Serialize) -> Self {
        match Value::try_from(value) {
            Ok(value) => self.settings.push((key.into(), value)),
            Err(error) => self.layers = Err(Error::request(error).within(format_args!("`{key}`"))),
        }
        self
    }

    /// Trains for exactly this many steps.
    pub fn steps(self, steps: u64) -> Self {
        self.set("steps", steps).set("episodes", 0).set("eval.stop_at", f64::INFINITY)
    }

    /// Trains for exactly this many episodes.
    pub fn episodes(self, episodes: u64) -> Self {
        self.set("episodes", episodes).set("steps", 0).set("eval.stop_at", f64::INFINITY)
    }

    /// The seed of every random choice; 0 if not given.
    pub fn seed(self, seed: u64) -> Self {
        self.set("seed", seed)
    }

    /// Where the networks run.
    pub fn backend(self, backend: Backend) -> Self {
        self.set("backend", backend)
    }

    /// The named settings to start from.
    pub fn preset(self, name: &str) -> Self {
        Self { preset: Some(name.into()), ..self }
    }

    /// A TOML file of settings, over those of the algorithm and under [`set`](Self::set).
    pub fn config(self, file: impl AsRef<Path>) -> Self {
        let layers =
            self.layers.and_then(|layers| Ok([layers, vec![Layer::read(file.as_ref())?]].concat()));
        Self { layers, ..self }
    }

    /// Starts from the policy of this run, and from its settings.
    pub fn init(self, run: impl Into<PathBuf>) -> Self {
        Self { init: Some(run.into()), ..self }
    }

    /// The folder to write, in place of a new one under `runs/`.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), is_saved: true, ..self }
    }

    /// Writes nothing: no logs, checkpoint or report.
    pub fn unsaved(self) -> Self {
        Self { out: None, is_saved: false, ..self }
    }

    /// The most threads to compute on; all cores if not given. No result depends on it.
    pub fn threads(self, threads: u64) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// Your own module as the whole network, which `build` makes for so many inputs and outputs.
    pub fn network<M: Forward>(
        mut self,
        build: impl Fn(usize, usize, &Device) -> M + Send + Sync + 'static,
    ) -> Self {
        self.registry.modules.clear();
        let name = text::type_name::<M>();
        Self { registry: self.registry.network(name, build), ..self }.set("network", name)
    }

    /// Your own module in front of the built-in layers, which `build` makes for so many inputs.
    pub fn encoder<M: Forward>(
        mut self,
        build: impl Fn(usize, &Device) -> M + Send + Sync + 'static,
    ) -> Self {
        self.registry.modules.clear();
        let name = text::type_name::<M>();
        Self { registry: self.registry.encoder(name, build), ..self }.set("network", name)
    }

    /// Is called with each episode, log of metrics and validation of a single run.
    pub fn callback(self, callback: impl FnMut(&mut Update<'_>) + Send + 'static) -> Self {
        Self { callback: Some(Box::new(callback)), ..self }
    }

    /// Stops and saves once `stop` is set, from any thread, as Ctrl-C does for a command. A run
    /// then clears it, and is tested unless it is set again.
    pub fn stop_on(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    /// As for `--vary`: the arms of a [`study`](Self::study), such as `"gamma=0.9,0.99"`, or what
    /// [`tune`](Self::tune) searches, such as `"learning_rate=1e-4..1e-2"`.
    pub fn vary(mut self, setting: &str) -> Self {
        self.vary.push(setting.into());
        self
    }

    /// Plays the environment at random, as `check` does, and trains nothing.
    pub fn check(self) -> Result<Checkup, Error> {
        Checkup::of(&self.request(false)?.resolve()?, &self.control())
    }

    /// Trains, tests, and saves the run.
    pub fn run(mut self) -> Result<Run, Error> {
        let config = self.request(false)?.resolve()?;
        let out = self.out.take();
        let out = self.is_saved.then_some(out.as_deref());
        self.attend(config, |config, audience, control| run::train(config, out, audience, control))
    }

    /// Goes on with the run in `folder`, exactly as if it had not stopped. Only its budget, backend
    /// and test may differ from what is stored.
    pub fn resume(self, folder: impl AsRef<Path>) -> Result<Run, Error> {
        self.check_resumable()?;
        let (folder, request) = (folders::open_run(folder.as_ref())?, self.request(false)?);
        let stored = self.same_task(Config::of(&request.registry, &folder)?, folder.path())?;
        let config = stored.with(&request.layers)?;
        self.attend(config, |config, audience, control| {
            run::continued(config, &folder, audience, control)
        })
    }

    /// Trains each arm on each of these seeds, a run on each core, and compares them.
    pub fn study(self, seeds: Range<u64>) -> Result<Findings, Error> {
        if self.settings.iter().any(|(key, _)| key == "seed") {
            return Err(Error::request(
                "a study takes its seeds as its argument, not as a setting",
            ));
        }
        let arms = study::arms(&self.request(true)?, None, &self.vary)?;
        let (study, _lock) =
            Study::create((Kind::Study, Place::Here), arms, seeds, self.out.as_deref())?;
        self.finish_study(&study)
    }

    /// Searches for better settings in so many trials, and confirms the winner on 20 fresh seeds.
    pub fn tune(self, trials: u64) -> Result<Findings, Error> {
        self.tune_and_confirm(trials, study::CONFIRMING_SEEDS)
    }

    /// [`tune`](Self::tune), with so many confirming seeds.
    pub fn tune_and_confirm(self, trials: u64, seeds: u64) -> Result<Findings, Error> {
        let start = self.request(true)?.resolve()?;
        let (search, _lock) =
            Search::create(start, &self.vary, [trials, seeds], self.out.as_deref())?;
        self.finish_search(&search)
    }

    /// Goes on with the study or the search in `folder`. A study takes a larger budget.
    pub fn resume_study(self, folder: impl AsRef<Path>) -> Result<Findings, Error> {
        self.check_resumable()?;
        let (folder, request) = (folders::open_any(folder.as_ref())?, self.request(true)?);
        let (_lock, is_search) = (folder.lock()?, folder.file(folders::SEARCH).exists());
        let is_budget = |key: &str| ["steps", "episodes", "eval.stop_at"].contains(&key);
        let is_fixed = |key: &str| key != "network" && (is_search || !is_budget(key));
        if let Some((key, _)) = self.settings.iter().find(|(key, _)| is_fixed(key)) {
            return Err(Error::request(format_args!(
                "`{key}` cannot change: a study goes on with its own settings, or a larger budget, and a search with its own"
            )));
        }
        if is_search {
            return self.finish_search(&Search::open(&request.registry, folder)?);
        }
        let mut study = Study::open(&request.registry, folder)?;
        study.change(&Vec::from_iter(request.layers.iter().map(|layer| layer.only(is_budget))))?;
        self.finish_study(&study)
    }

    fn control(&self) -> Control {
        Control::stopped_by(&self.stop).with_cores(self.threads)
    }

    fn check_resumable(&self) -> Result<(), Error> {
        let given = [
            ("preset", self.preset.is_some()),
            ("init", self.init.is_some()),
            ("out", self.out.is_some()),
            ("unsaved", !self.is_saved),
            ("vary", !self.vary.is_empty()),
        ];
        match given.into_iter().find(|(_, is_given)| *is_given) {
            Some((name, _)) => Err(Error::request(format_args!(
                "`{name}` is for a new start; what is resumed keeps its own settings and folder"
            ))),
            None => Ok(()),
        }
    }

    /// Refuses what would otherwise be passed over in silence.
    fn request(&self, is_many_runs: bool) -> Result<Request, Error> {
        for (is_wrong, problem) in [
            (self.threads == Some(0), "`threads` must be 1 or more"),
            (!is_many_runs && !self.vary.is_empty(), "`vary` is for `study` and `tune`"),
            (
                is_many_runs && self.callback.is_some(),
                "a callback watches one run, not a study or a search",
            ),
            (
                is_many_runs && !self.is_saved,
                "a study or a search needs its folder, so it cannot be `unsaved`",
            ),
        ] {
            if is_wrong {
                return Err(Error::request(problem));
            }
        }
        let task = Layer::new("the task", vec![("env.id".into(), self.env.as_str().into())]);
        Ok(Request {
            registry: self.registry.clone().shared(),
            algo: Some(self.algo.clone()),
            preset: self.preset.clone(),
            init: self.init.clone(),
            layers: [self.layers.clone()?, vec![task, Layer::new("set", self.settings.clone())]]
                .concat(),
        })
    }

    fn same_task(&self, stored: Config, folder: &Path) -> Result<Config, Error> {
        let env = self.registry.find_env(&self.env)?;
        if stored.common.algo == self.algo && stored.env.id() == env.id() {
            return Ok(stored);
        }
        let problem =
            format_args!("it is a run of {}, not {} on {}", stored.title(), self.algo, env.id());
        Err(Error::request(problem).within(folder.display()))
    }

    fn attend(
        self,
        config: Config,
        work: impl FnOnce(&Config, Audience<'_>, &Control) -> Result<Ended, Error>,
    ) -> Result<Run, Error> {
        let notes = Arc::new(Mutex::new(Vec::new()));
        let heard = Arc::clone(&notes);
        let listener = move |note| heard.lock().unwrap_or_else(PoisonError::into_inner).push(note);
        let control = self.control().with_listener(Arc::new(listener));
        let audience =
            Audience { observer: &mut Unobserved, callback: self.callback, is_study: false };
        let ended = work(&config, audience, &control)?;
        let mut notes = notes.lock().unwrap_or_else(PoisonError::into_inner);
        let warnings =
            notes.drain(..).filter_map(|note| Some(note.strip_prefix("warning: ")?.into()));
        Ok(Run::new(config, ended, warnings.collect()))
    }

    fn finish_study(&self, study: &Study) -> Result<Findings, Error> {
        let errors = study::threads::train(&study.left(), &self.control());
        if self.control().is_stopped() {
            return Err(Error::Interrupted);
        }
        let results = Results::of(study)?;
        results.store()?;
        results.check_finished(errors).map(|()| results.findings())
    }

    fn finish_search(&self, search: &Search) -> Result<Findings, Error> {
        let control = self.control();
        let pool = |runs: &[Replicate<'_>], _: &str| Ok(study::threads::train(runs, &control));
        search.run(&pool, false, &control)
    }
}
