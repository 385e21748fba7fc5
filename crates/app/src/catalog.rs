//! The table of algorithms, and their presets.

use bellows_algos::{Algorithm, dqn, pg, ppo, q_learning, q_network, sac, sarsa};
use serde::{Serialize, de::DeserializeOwned};
use toml::Table;

use crate::{config::value, environment, error::Error};

pub const DEFAULT_PRESET: &str = "default";
/// What an environment without a preset of its own gets, on any environment.
pub const GENERAL_PRESET: &str = "general";
/// In a file of presets, stands for each environment that has no table of its own.
const ANY_ENV: &str = "any";

pub struct AlgoEntry {
    pub name: &'static str,
    pub about: &'static str,
    pub default_env: &'static str,
    /// TOML, with a table `[preset.environment]` for each pair, and `tune`, the space to search.
    presets: &'static str,
    pub defaults: fn() -> Table,
    pub read: fn(&Table) -> Result<Box<dyn Algorithm>, Error>,
}

macro_rules! entry {
    ($module:ident, $name:literal, $default_env:literal, $about:literal) => {
        AlgoEntry::of::<$module::Settings>(
            $name,
            $about,
            $default_env,
            include_str!(concat!("../../../assets/presets/", $name, ".toml")),
        )
    };
}

pub const ALGORITHMS: &[AlgoEntry] = &[
    entry!(q_learning, "q-learning", "FrozenLake-v1", "Q-learning on a table"),
    entry!(sarsa, "sarsa", "FrozenLake-v1", "on-policy learning on a table"),
    entry!(q_network, "q-network", "FrozenLake-v1", "Q-learning on one linear layer"),
    entry!(dqn, "dqn", "CartPole-v1", "deep Q-learning with replay and a target network"),
    entry!(pg, "pg", "CartPole-v1", "policy gradient, also called reinforce"),
    entry!(ppo, "ppo", "CartPole-v1", "proximal policy optimisation"),
    entry!(sac, "sac", "Pendulum-v1", "soft actor-critic, for continuous actions"),
];

/// Settings of one algorithm for one environment.
#[derive(Clone)]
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
        let name = if name.eq_ignore_ascii_case("reinforce") { "pg" } else { name };
        let found = ALGORITHMS.iter().find(|entry| name.eq_ignore_ascii_case(entry.name));
        let names = ALGORITHMS.iter().map(|entry| entry.name);
        found.ok_or_else(|| Error::unknown("algorithm", name, &Vec::from_iter(names)))
    }

    fn file(&self) -> Table {
        self.presets.parse().expect("the presets are TOML")
    }

    /// What `tune` searches by default, each as a value of `--vary`.
    pub fn search_space(&self) -> Vec<String> {
        self.file()["tune"].clone().try_into().expect("a space is a list of strings")
    }

    fn all_presets(&self) -> impl Iterator<Item = Preset> {
        let tables = |table: Table| {
            table
                .into_iter()
                .filter_map(|(key, inner)| Some((key, inner.try_into::<Table>().ok()?)))
        };
        let named = self.file().into_iter().filter(|(_, envs)| envs.is_table()).collect();
        tables(named).flat_map(move |(name, envs)| {
            tables(envs).map(move |(env, settings)| Preset { name: name.clone(), env, settings })
        })
    }

    /// The presets that name an environment.
    pub fn presets(&self) -> Vec<Preset> {
        self.all_presets().filter(|preset| preset.env != ANY_ENV).collect()
    }

    /// The preset `name` for `env`, or for its own environment if none is asked for.
    pub fn preset(&self, name: &str, env: Option<&str>) -> Result<Preset, Error> {
        let mut presets = Vec::from_iter(self.all_presets());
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
            DEFAULT_PRESET | GENERAL_PRESET => environment::own_id().unwrap_or(self.default_env),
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
