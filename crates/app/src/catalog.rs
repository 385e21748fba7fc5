//! The table of algorithms, and their presets.

use bellows_algos::{Algorithm, dqn};
use serde::{Serialize, de::DeserializeOwned};
use toml::Table;

use crate::{config::value, error::Error};

pub const DEFAULT_PRESET: &str = "default";

pub struct AlgoEntry {
    pub name: &'static str,
    pub about: &'static str,
    pub default_env: &'static str,
    /// TOML, with a table `[preset.environment]` for each pair.
    presets: &'static str,
    pub defaults: fn() -> Table,
    pub read: fn(&Table) -> Result<Box<dyn Algorithm>, Error>,
}

pub const ALGORITHMS: &[AlgoEntry] = &[AlgoEntry::of::<dqn::Settings>(
    "dqn",
    "deep Q-learning with replay and a target network",
    "CartPole-v1",
    include_str!("../../../assets/presets/dqn.toml"),
)];

/// Settings of one algorithm for one environment.
pub struct Preset {
    pub name: String,
    pub env: String,
    pub settings: Table,
}

impl AlgoEntry {
    const fn of<A: Algorithm + Default + Serialize + DeserializeOwned + 'static>(
        name: &'static str,
        about: &'static str,
        default_env: &'static str,
        presets: &'static str,
    ) -> Self {
        Self {
            name,
            about,
            default_env,
            presets,
            defaults: || value::table(&A::default()),
            read: |settings| Ok(Box::new(value::read::<A>(settings)?)),
        }
    }

    pub fn find(name: &str) -> Result<&'static Self, Error> {
        let found = ALGORITHMS.iter().find(|entry| name.eq_ignore_ascii_case(entry.name));
        found.ok_or_else(|| {
            Error::unknown(
                "algorithm",
                name,
                &Vec::from_iter(ALGORITHMS.iter().map(|entry| entry.name)),
            )
        })
    }

    pub fn presets(&self) -> Vec<Preset> {
        let tables = |table: Table| {
            table
                .into_iter()
                .map(|(key, inner)| (key, inner.try_into().expect("a preset is a table")))
        };
        let named = tables(self.presets.parse().expect("the presets are TOML"));
        named
            .flat_map(|(name, envs)| {
                tables(envs).map(move |(env, settings)| Preset {
                    name: name.clone(),
                    env,
                    settings,
                })
            })
            .collect()
    }

    /// The preset `name` for `env`, or for its own environment if none is asked for.
    ///
    /// Where `default` has nothing for an environment, the algorithm's own defaults serve.
    pub fn preset(&self, name: &str, env: Option<&str>) -> Result<Preset, Error> {
        let mut presets = self.presets();
        let mut names: Vec<String> = presets.iter().map(|preset| preset.name.clone()).collect();
        names.dedup();
        presets.retain(|preset| name.eq_ignore_ascii_case(&preset.name));
        let Some(first) = presets.first() else {
            return Err(Error::unknown("preset", name, &names));
        };
        let is_default = first.name == DEFAULT_PRESET;
        let env = env.unwrap_or(if is_default { self.default_env } else { &first.env }).to_owned();
        match presets.iter().position(|preset| preset.env == env) {
            Some(index) => Ok(presets.swap_remove(index)),
            None if is_default => {
                Ok(Preset { name: DEFAULT_PRESET.into(), env, settings: Table::new() })
            }
            None => {
                let envs: Vec<&str> = presets.iter().map(|preset| preset.env.as_str()).collect();
                Err(Error::request(format_args!(
                    "the preset `{name}` is for {}, not {env}",
                    envs.join(" and ")
                )))
            }
        }
    }
}
