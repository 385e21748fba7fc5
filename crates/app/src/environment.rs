//! Which environment a name means: a built-in one, this program's own, or one of Gymnasium's.

use std::sync::OnceLock;

use bellows_envs::{CATALOG, Env, EnvEntry, EnvOptions, Factory};

use crate::error::Error;

const GYM: &str = "gym:";

type Maker = Box<dyn Fn() -> Box<dyn Env> + Send + Sync>;

static OWN: OnceLock<(EnvEntry, Maker)> = OnceLock::new();

/// Adds this program's own environment, which then is the default one.
pub fn register(id: &'static str, make: Maker) {
    let prepare = |_: &EnvOptions| {
        let (_, make) = OWN.get().expect("it is registered");
        Ok(Box::new(make) as Factory)
    };
    OWN.get_or_init(|| {
        (EnvEntry { id, about: "this program's own task", options: &[], prepare }, make)
    });
}

pub fn own_id() -> Option<&'static str> {
    OWN.get().map(|(entry, _)| entry.id)
}

/// Every environment that is written in Rust.
pub fn entries() -> impl Iterator<Item = &'static EnvEntry> {
    OWN.get().map(|(entry, _)| entry).into_iter().chain(CATALOG)
}

#[derive(Clone, Debug)]
pub enum Environment {
    Native(&'static EnvEntry),
    /// By its whole name, from `gym:` on.
    Gym(String),
}

impl Environment {
    pub fn find(name: &str) -> Result<Self, Error> {
        if name.get(..GYM.len()).is_some_and(|prefix| prefix.eq_ignore_ascii_case(GYM)) {
            return Ok(Self::Gym(format!("{GYM}{}", &name[GYM.len()..])));
        }
        entries().find(|entry| entry.is_named(name)).map(Self::Native).ok_or_else(|| {
            let known = Vec::from_iter(entries().map(|entry| entry.id));
            let hint = format_args!("For Gymnasium's own, use `{GYM}{}`.", name.escape_debug());
            Error::unknown("environment", name, &known).followed_by(hint)
        })
    }

    pub fn id(&self) -> &str {
        match self {
            Self::Native(entry) => entry.id,
            Self::Gym(name) => name,
        }
    }

    /// The id without the path of a Python file, to name a folder by.
    pub fn short_name(&self) -> &str {
        match self.id().rsplit_once(".py:") {
            Some((_, name)) => name,
            None => self.id(),
        }
    }

    /// Whether its copies are known to be cheap and to keep apart. No user's are.
    pub fn is_built_in(&self) -> bool {
        matches!(self, Self::Native(entry) if Some(entry.id) != own_id())
    }

    /// Whether `option` is one that other environments read, but not this one.
    pub fn lacks(&self, option: &str) -> bool {
        match self {
            Self::Native(entry) => option == "kwargs" || entry.lacks(option),
            Self::Gym(_) => CATALOG.iter().any(|entry| entry.options.contains(&option)),
        }
    }

    /// A maker of copies of an environment that is written in Rust.
    pub fn factory(&self, options: &EnvOptions) -> Result<Factory, Error> {
        match self {
            Self::Native(entry) => entry.factory(options).map_err(Error::request),
            Self::Gym(name) => Err(Error::request(format_args!("{name} is not written in Rust"))),
        }
    }
}
