//! The table of algorithms, and their presets.

use std::any::TypeId;

use bellows_algos::{
    Agent, Algorithm, Architecture, Kinds, Setup, dqn, pg, ppo, pqn, q_learning, q_network, sac,
    sarsa, td3,
};
use serde::{Serialize, de::DeserializeOwned};
use toml::Table;

use crate::{
    config::{kwargs, value},
    error::Error,
};

pub const DEFAULT_PRESET: &str = "default";
/// What an environment without a preset of its own gets, on any environment.
pub const GENERAL_PRESET: &str = "general";
/// In a file of presets, stands for each environment that has no table of its own.
const ANY_ENV: &str = "any";

/// Lies under every algorithm's presets.
const BASE_PRESETS: &str =
    "[default.any]\neval = { share = 0.25, test_share = 0.25, confirm_steps = 20_000 }";

/// An [`Algorithm`] whose settings have defaults, and go to and from TOML through serde.
pub trait Settings: Algorithm + Default + Serialize + DeserializeOwned + 'static {}

impl<A: Algorithm + Default + Serialize + DeserializeOwned + 'static> Settings for A {}

type MakeAgent = fn(&Table, &Setup<'_>, Architecture<'_>) -> Result<Box<dyn Agent>, Error>;

/// An algorithm, without its type.
#[derive(Clone, Copy)]
pub struct AlgoEntry {
    pub settings_type: TypeId,
    pub name: &'static str,
    pub about: &'static str,
    pub default_env: &'static str,
    /// The observations and the actions that it claims.
    pub spaces: [Kinds; 2],
    pub takes_modules: bool,
    presets: &'static str,
    pub defaults: fn() -> Result<Table, Error>,
    /// Reads a table into its settings, and writes those out again.
    pub round_trip: fn(&Table) -> Result<Table, Error>,
    pub agent: MakeAgent,
}

macro_rules! built_in {
    ($module:ident, $name:literal, $default_env:literal) => {
        AlgoEntry {
            default_env: $default_env,
            presets: include_str!(concat!("../../../assets/presets/", $name, ".toml")),
            ..AlgoEntry::of::<$module::Settings>()
        }
    };
}

pub const ALGORITHMS: &[AlgoEntry] = &[
    built_in!(q_learning, "q-learning", "FrozenLake-v1"),
    built_in!(sarsa, "sarsa", "FrozenLake-v1"),
    built_in!(q_network, "q-network", "FrozenLake-v1"),
    built_in!(dqn, "dqn", "CartPole-v1"),
    built_in!(pg, "pg", "CartPole-v1"),
    built_in!(ppo, "ppo", "CartPole-v1"),
    built_in!(pqn, "pqn", "Snake-v0"),
    built_in!(sac, "sac", "Pendulum-v1"),
    built_in!(td3, "td3", "Pendulum-v1"),
];

/// Settings of one algorithm for one environment.
#[derive(Clone)]
pub struct Preset {
    pub name: String,
    pub env: String,
    pub settings: Table,
}

impl AlgoEntry {
    pub const fn of<A: Settings>() -> Self {
        Self {
            settings_type: TypeId::of::<A>(),
            name: A::NAME,
            about: A::ABOUT,
            default_env: match [A::OBSERVATIONS, A::ACTIONS] {
                [_, Kinds::Continuous] => "Pendulum-v1",
                [Kinds::Discrete, _] => "FrozenLake-v1",
                _ => "CartPole-v1",
            },
            spaces: [A::OBSERVATIONS, A::ACTIONS],
            takes_modules: A::TAKES_MODULES,
            presets: A::PRESETS,
            defaults: || value::table(&A::default()),
            round_trip: |settings| value::table(&value::read::<A>(settings)?),
            agent: |settings, setup, architecture| {
                Ok(value::read::<A>(settings)?.agent_with(setup, architecture)?)
            },
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        name.eq_ignore_ascii_case(self.name)
            || (self.name == "pg" && name.eq_ignore_ascii_case("reinforce"))
    }

    fn file(&self) -> Result<Table, Error> {
        let mut file = Table::new();
        for text in [BASE_PRESETS, self.presets] {
            let wrong =
                |error| Error::request(error).within(format_args!("the presets of {}", self.name));
            kwargs::merge(&mut file, &text.parse().map_err(wrong)?);
        }
        Ok(file)
    }

    /// What `tune` searches by default, each as a value of `--vary`.
    pub fn search_space(&self) -> Result<Vec<String>, Error> {
        let space = self.file()?.remove("tune").and_then(|space| space.try_into().ok());
        space.ok_or_else(|| {
            Error::request(format_args!(
                "{} has no space of its own to search; say what to vary",
                self.name
            ))
        })
    }

    fn all_presets(&self) -> Result<Vec<Preset>, Error> {
        let tables = |table: Table| {
            table
                .into_iter()
                .filter_map(|(key, inner)| Some((key, inner.try_into::<Table>().ok()?)))
        };
        let named = self.file()?.into_iter().filter(|(_, envs)| envs.is_table()).collect();
        Ok(Vec::from_iter(tables(named).flat_map(move |(name, envs)| {
            tables(envs).map(move |(env, settings)| Preset { name: name.clone(), env, settings })
        })))
    }

    /// The presets that name an environment.
    pub fn presets(&self) -> Result<Vec<Preset>, Error> {
        Ok(self.all_presets()?.into_iter().filter(|preset| preset.env != ANY_ENV).collect())
    }

    /// The preset `name` for `env`, or else for the program's `own` environment or the preset's.
    pub fn preset(
        &self,
        name: &str,
        env: Option<&str>,
        own: Option<&str>,
    ) -> Result<Preset, Error> {
        let mut presets = self.all_presets()?;
        let general =
            presets.iter().find(|preset| preset.name == DEFAULT_PRESET && preset.env == ANY_ENV);
        presets.extend(
            general.cloned().map(|preset| Preset { name: GENERAL_PRESET.into(), ..preset }),
        );
        let mut names: Vec<String> = presets.iter().map(|preset| preset.name.clone()).collect();
        names.dedup();
        presets.retain(|preset| name.eq_ignore_ascii_case(&preset.name));
        let Some(first) = presets.first() else {
            return Err(Error::unknown("preset", name, &names));
        };
        let own_env = match first.name.as_str() {
            DEFAULT_PRESET | GENERAL_PRESET => own.unwrap_or(self.default_env),
            _ => &first.env,
        };
        let env = env.unwrap_or(own_env).to_owned();
        // A preset serves the real Gymnasium environment of the same name too.
        let position = |id: &str| presets.iter().position(|preset| preset.env == id);
        match position(&env).or(env.strip_prefix("gym:").and_then(position)).or(position(ANY_ENV)) {
            Some(index) => Ok(Preset { env, ..presets.swap_remove(index) }),
            None => {
                let envs: Vec<&str> = presets.iter().map(|preset| preset.env.as_str()).collect();
                let envs = envs.join(" and ");
                Err(Error::request(format_args!("the preset `{name}` is for {envs}, not {env}")))
            }
        }
    }
}
