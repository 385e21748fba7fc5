//! The table of built-in environments.

use serde::{Deserialize, Serialize};

use crate::{CartPole, Env, FrozenLake};

/// The settings that only some environments have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EnvOptions {
    /// FrozenLake: whether a move may slide sideways.
    pub slippery: bool,
}

impl Default for EnvOptions {
    fn default() -> Self {
        Self { slippery: true }
    }
}

/// A built-in environment.
#[derive(Debug)]
pub struct EnvEntry {
    /// Gymnasium's id for it.
    pub id: &'static str,
    /// The task in a few words.
    pub about: &'static str,
    /// The fields of [`EnvOptions`] that it reads.
    pub options: &'static [&'static str],
    /// Makes one copy of it.
    pub make: fn(&EnvOptions) -> Box<dyn Env>,
}

/// Every built-in environment.
pub const CATALOG: &[EnvEntry] = &[
    EnvEntry {
        id: "CartPole-v1",
        about: "balance a pole on a cart",
        options: &[],
        make: |_| Box::new(CartPole::default()),
    },
    EnvEntry {
        id: "FrozenLake-v1",
        about: "cross a slippery 4x4 lake",
        options: &["slippery"],
        make: |options| Box::new(FrozenLake::small(options.slippery)),
    },
    EnvEntry {
        id: "FrozenLake8x8-v1",
        about: "cross a slippery 8x8 lake",
        options: &["slippery"],
        make: |options| Box::new(FrozenLake::large(options.slippery)),
    },
];

impl EnvEntry {
    /// Whether `option` is one that other environments read, but not this one.
    pub fn lacks(&self, option: &str) -> bool {
        !self.options.contains(&option)
            && CATALOG.iter().any(|other| other.options.contains(&option))
    }

    /// Finds an environment by its id, in any letter case, with or without the version.
    pub fn find(id: &str) -> Option<&'static Self> {
        CATALOG.iter().find(|entry| {
            let unversioned = entry.id.rsplit_once("-v").map_or(entry.id, |(name, _)| name);
            id.eq_ignore_ascii_case(entry.id) || id.eq_ignore_ascii_case(unversioned)
        })
    }
}
