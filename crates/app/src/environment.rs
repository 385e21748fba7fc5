//! The environment of a run: a built-in one, a program's own, or one of Gymnasium's.

use std::sync::Arc;

use bellows_envs::{CATALOG, Env, EnvEntry, EnvOptions, Factory, SyncVecEnv, VecEnv};

use crate::error::Error;

const GYM: &str = "gym:";
/// Starts the id that a Rust type gets when it is given none.
pub const RUST: &str = "rust:";

/// Starts the id of an environment that a Python program handed over, and that has no other.
pub const PYTHON: &str = "python:";
/// The options that say how a Python environment's observations are read.
pub const READING: [&str; 2] = ["masks", "pictures"];

/// Makes a program's own environment.
#[derive(Clone)]
pub enum Maker {
    Scalar(Arc<dyn Fn() -> Box<dyn Env> + Send + Sync>),
    /// For so many copies.
    Batched(Arc<dyn Fn(usize) -> Box<dyn VecEnv> + Send + Sync>),
}

impl Maker {
    pub fn scalar<E: Env + 'static>(make: impl Fn() -> E + Send + Sync + 'static) -> Self {
        Self::Scalar(Arc::new(move || Box::new(make())))
    }

    pub fn batched<E: VecEnv + 'static>(make: impl Fn(usize) -> E + Send + Sync + 'static) -> Self {
        Self::Batched(Arc::new(move |count| Box::new(make(count))))
    }
}

#[derive(Clone)]
pub enum Environment {
    BuiltIn(&'static EnvEntry),
    Own(String, Maker),
    /// By its whole name, from `gym:` or `python:` on.
    Gym(String),
    /// A Rust type of another program. Its runs can still be reported on and exported.
    Absent(String),
}

impl Environment {
    /// The one that `name` means, if that says where it lives.
    pub fn elsewhere(name: &str) -> Option<Self> {
        if name.get(..GYM.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(GYM)) {
            return Some(Self::Gym(format!("{GYM}{}", &name[GYM.len()..])));
        }
        if name.starts_with(PYTHON) {
            return Some(Self::Gym(name.into()));
        }
        name.starts_with(RUST).then(|| Self::Absent(name.into()))
    }

    pub fn id(&self) -> &str {
        match self {
            Self::BuiltIn(entry) => entry.id,
            Self::Own(id, _) | Self::Gym(id) | Self::Absent(id) => id,
        }
    }

    /// Whether `name` is its id, in any letter case, with or without the version.
    pub fn is_named(&self, name: &str) -> bool {
        let unversioned = self.id().rsplit_once("-v").map_or(self.id(), |(name, _)| name);
        [self.id(), unversioned].iter().any(|own| name.eq_ignore_ascii_case(own))
    }

    /// The id without the path of a Python file, to name a folder by.
    pub fn short_name(&self) -> &str {
        match self.id().rsplit_once(".py:") {
            Some((_, name)) => name,
            None => self.id().trim_start_matches(RUST).trim_start_matches(PYTHON),
        }
    }

    /// Whether its copies are known to be cheap and to keep apart. No user's are.
    pub fn is_built_in(&self) -> bool {
        matches!(self, Self::BuiltIn(_))
    }

    /// Whether this program can build it without Python.
    pub fn is_native(&self) -> bool {
        matches!(self, Self::BuiltIn(_) | Self::Own(..))
    }

    /// Whether `option` is one that other environments read, but not this one.
    pub fn lacks(&self, option: &str) -> bool {
        match self {
            _ if option == "kwargs" || READING.contains(&option) => !matches!(self, Self::Gym(_)),
            Self::BuiltIn(entry) => entry.lacks(option),
            Self::Own(_, Maker::Batched(_)) if option == "step_limit" => true,
            _ => CATALOG.iter().any(|entry| entry.options.contains(&option)),
        }
    }

    /// A maker of single copies, if it is written in Rust and steps one at a time.
    pub fn factory(&self, options: &EnvOptions) -> Result<Option<Factory>, Error> {
        let factory = match self.clone() {
            Self::BuiltIn(entry) => entry.factory(options),
            Self::Own(_, Maker::Scalar(make)) => options.limited(Box::new(move || make())),
            _ => return Ok(None),
        };
        factory.map(Some).map_err(Error::request)
    }

    /// `count` copies of one that is written in Rust, whose steps may take up to `threads` threads.
    pub fn native(
        &self,
        options: &EnvOptions,
        count: usize,
        threads: usize,
    ) -> Result<Box<dyn VecEnv>, Error> {
        let wrong = |problem: String| Error::Request(problem).within(self.id());
        let envs: Box<dyn VecEnv> = match (self, self.factory(options)?) {
            (_, Some(make)) => Box::new(SyncVecEnv::new(make, count).with_threads(threads)),
            (Self::Own(_, Maker::Batched(make)), _) => make(count),
            _ => {
                return Err(wrong(
                    "only the program that defines this environment can play it".into(),
                ));
            }
        };
        if envs.count() != count {
            return Err(wrong(format!(
                "it has {} copies, where {count} were asked for",
                envs.count()
            )));
        }
        envs.spec().check().map_err(wrong).map(|()| envs)
    }
}
