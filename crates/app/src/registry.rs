//! The algorithms, environments and modules that a program knows by name.

use std::{ffi::OsString, io, sync::Arc};

use bellows_envs::{CATALOG, Env, VecEnv, gym::MakeHost};
use bellows_models::{Blueprint, Device, Forward};

use crate::{
    catalog::{ALGORITHMS, AlgoEntry, Settings},
    environment::{Environment, Maker},
    error::Error,
    text,
};

/// The built-in algorithms and environments, and whatever a program adds to them.
///
/// [`main`](Self::main) gives all of it the command line.
#[derive(Clone)]
pub struct Registry {
    pub(crate) algorithms: Vec<AlgoEntry>,
    pub(crate) own_envs: Vec<Environment>,
    pub(crate) modules: Vec<Blueprint>,
    /// Runs Python environments in this process.
    pub(crate) host: Option<MakeHost>,
    /// How the command line was started, if it was.
    pub(crate) program: Option<String>,
    /// The words that start it again, unless that takes only this process's own file.
    pub(crate) launcher: Vec<OsString>,
}

impl Default for Registry {
    fn default() -> Self {
        Self {
            algorithms: ALGORITHMS.into(),
            own_envs: Vec::new(),
            modules: Vec::new(),
            host: None,
            program: None,
            launcher: Vec::new(),
        }
    }
}

impl Registry {
    /// Adds an algorithm, or replaces the one of the same name.
    pub fn algorithm<A: Settings>(mut self) -> Self {
        let new = AlgoEntry::of::<A>();
        match self.algorithms.iter_mut().find(|entry| entry.name == new.name) {
            Some(entry) if entry.settings_type == new.settings_type => {}
            Some(entry) => *entry = new,
            None => self.algorithms.push(new),
        }
        self
    }

    /// Adds an environment. The first that is added is the default one for every algorithm.
    pub fn environment<E: Env + 'static>(
        mut self,
        id: &str,
        make: impl Fn() -> E + Send + Sync + 'static,
    ) -> Self {
        self.own_envs.push(Environment::Own(id.into(), Maker::scalar(make)));
        self
    }

    /// [`environment`](Self::environment) for a simulator that steps a batch, which `make` builds
    /// with so many copies.
    pub fn batched_environment<E: VecEnv + 'static>(
        mut self,
        id: &str,
        make: impl Fn(usize) -> E + Send + Sync + 'static,
    ) -> Self {
        self.own_envs.push(Environment::Own(id.into(), Maker::batched(make)));
        self
    }

    /// Adds a whole network, which `build` makes for so many inputs and outputs. The setting
    /// `network` chooses a module by its name, and is at first the first one added.
    pub fn network<M: Forward>(
        mut self,
        name: &str,
        build: impl Fn(usize, usize, &Device) -> M + Send + Sync + 'static,
    ) -> Self {
        self.modules.push(Blueprint::network(name, build));
        self
    }

    /// Adds a module that stands in front of the built-in layers, which `build` makes for so many inputs.
    pub fn encoder<M: Forward>(
        mut self,
        name: &str,
        build: impl Fn(usize, &Device) -> M + Send + Sync + 'static,
    ) -> Self {
        self.modules.push(Blueprint::encoder(name, build));
        self
    }

    /// Has `host` run every Python environment, in place of a process of its own.
    pub fn hosted(self, host: MakeHost) -> Self {
        Self { host: Some(host), ..self }
    }

    /// The words that start this program's command line.
    pub(crate) fn launcher(&self) -> io::Result<Vec<OsString>> {
        match self.launcher.is_empty() {
            true => Ok(vec![std::env::current_exe()?.into()]),
            false => Ok(self.launcher.clone()),
        }
    }

    pub(crate) fn shared(self) -> Arc<Self> {
        Arc::new(self)
    }

    pub(crate) fn find_algorithm(&self, name: &str) -> Result<AlgoEntry, Error> {
        let names = || Vec::from_iter(self.algorithms.iter().map(|entry| entry.name));
        let found = self.algorithms.iter().find(|entry| entry.is_named(name));
        found.copied().ok_or_else(|| Error::unknown("algorithm", name, &names()))
    }

    /// Every environment that is written in Rust.
    pub(crate) fn envs(&self) -> impl Iterator<Item = Environment> {
        self.own_envs.iter().cloned().chain(CATALOG.iter().map(Environment::BuiltIn))
    }

    pub(crate) fn find_env(&self, name: &str) -> Result<Environment, Error> {
        let found = self.envs().find(|env| env.is_named(name));
        found.or_else(|| Environment::elsewhere(name)).ok_or_else(|| {
            let known = Vec::from_iter(self.envs().map(|env| env.id().to_owned()));
            let hint = format_args!("For Gymnasium's own, use `gym:{}`.", name.escape_debug());
            Error::unknown("environment", name, &known).followed_by(hint)
        })
    }

    /// The module that the setting `network` names; none for the built-in layers alone.
    pub(crate) fn find_module(&self, name: &str) -> Result<Option<&Blueprint>, Error> {
        match self.modules.iter().find(|module| module.name() == name) {
            None if name.is_empty() => Ok(None),
            None if self.modules.is_empty() => Err(Error::request(format_args!(
                "`network` is `{}`, but this program has no module of its own",
                name.escape_debug()
            ))),
            None => {
                let known = Vec::from_iter(self.modules.iter().map(Blueprint::name));
                Err(Error::unknown("network", name, &known))
            }
            found => Ok(found),
        }
    }

    /// A command on a folder that can be pasted into a shell or, outside the command line, its name.
    pub(crate) fn command(&self, name: &str, folder: &str) -> String {
        let Some(program) = &self.program else { return format!("`{name}` with {folder}") };
        let folder =
            if folder.starts_with('-') { format!("./{folder}") } else { folder.to_owned() };
        format!("{program} {name} {}", text::quoted(&folder))
    }
}
