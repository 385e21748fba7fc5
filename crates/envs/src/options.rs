//! The settings of an environment.

use serde::{Deserialize, Serialize};

/// The most steps that [`EnvOptions::step_limit`] may ask for.
pub(crate) const MAX_STEP_LIMIT: u64 = 1_000_000_000;

/// The step limit, and the settings that only some environments have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct EnvOptions {
    /// The steps after which an episode is truncated; 0 for the environment's own limit.
    pub step_limit: u64,
    /// FrozenLake: whether a move may slide sideways.
    pub slippery: bool,
    /// FrozenLake: the text of a map; empty for the built-in one.
    pub map: String,
    /// FrozenLake: the side of a random square map; 0 for none.
    pub map_size: usize,
    /// FrozenLake: the chance that a cell of the random map is a hole.
    pub map_holes: f64,
    /// FrozenLake: the seed of the random map.
    pub map_seed: u64,
    /// CartPole: whether training sees a reward for staying central and upright.
    pub shaped: bool,
    /// TMaze: the steps from the cue to the junction.
    pub length: usize,
    /// Python environments: whether masks of actions are looked for.
    pub masks: bool,
    /// Python environments: whether a bare `Box` that is a picture keeps its shape and type.
    pub pictures: bool,
}

impl Default for EnvOptions {
    fn default() -> Self {
        Self {
            step_limit: 0,
            slippery: true,
            map: String::new(),
            map_size: 0,
            map_holes: 0.2,
            map_seed: 0,
            shaped: false,
            length: 10,
            masks: true,
            pictures: true,
        }
    }
}

impl EnvOptions {
    /// The limit that replaces the environment's own, if there is one.
    pub(crate) fn chosen_step_limit(&self) -> Result<Option<u64>, OptionError> {
        match self.step_limit {
            0 => Ok(None),
            limit @ 1..=MAX_STEP_LIMIT => Ok(Some(limit)),
            limit => Err(OptionError::new(
                "step_limit",
                format!("is {limit}, but may be at most {MAX_STEP_LIMIT}"),
            )),
        }
    }
}

/// A setting that an environment cannot work with.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`env.{key}`{} {problem}", if *key == "map" { ":" } else { "" })]
pub struct OptionError {
    /// The field of [`EnvOptions`] at fault.
    pub key: &'static str,
    /// What is wrong: a clause of its own for `map`, else words that follow the setting's name.
    pub problem: String,
}

impl OptionError {
    pub(crate) fn new(key: &'static str, problem: impl Into<String>) -> Self {
        Self { key, problem: problem.into() }
    }
}
