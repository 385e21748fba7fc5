//! Every setting of one run.

use std::{path::Path, sync::Arc};

use bellows_algos::{Agent, Architecture, Setup};
use bellows_models::Blueprint;
use bellows_runs::{Contents, RunFolder};
use toml::{Table, Value};

use super::{
    Layer, kwargs,
    shared::{Common, TEST_EPISODES},
    value,
};
use crate::{
    catalog::AlgoEntry,
    environment::{Environment, READING},
    error::Error,
    policy_file,
    registry::Registry,
};

pub struct Config {
    pub common: Common,
    pub env: Environment,
    pub algo: AlgoEntry,
    pub registry: Arc<Registry>,
    pub(super) table: Table,
}

/// Those of `table` that are the algorithm's own.
fn own_settings(table: &Table) -> Table {
    table.clone().into_iter().filter(|(key, _)| !Common::KEYS.contains(&key.as_str())).collect()
}

impl Config {
    /// The defaults with `layers` laid over them.
    pub(super) fn new(
        registry: &Arc<Registry>,
        algo: AlgoEntry,
        env: &Environment,
        layers: &[Layer],
    ) -> Result<Self, Error> {
        let (common, own) = (Common::defaults(algo.name, env), (algo.defaults)()?);
        if let Some(key) = own.keys().find(|key| Common::KEYS.contains(&key.as_str())) {
            return Err(Error::request(format_args!(
                "every run has the setting `{key}`, so {} needs another name for its own",
                algo.name
            )));
        }
        let table = common.table(env)?.into_iter().chain(own).collect();
        Self { common, env: env.clone(), algo, registry: Arc::clone(registry), table }.with(layers)
    }

    /// The settings that a run or a study stored.
    pub fn stored(registry: &Arc<Registry>, path: &Path) -> Result<Self, Error> {
        let layers = [Layer::read(path)?];
        let algo = layers[0].get("algo").and_then(Value::as_str);
        let (Some(algo), Some(env)) = (algo, last_env(registry, &layers)?) else {
            let problem = "`algo` or `env.id` is missing, so this is not a run's file";
            return Err(Error::request(problem).within(path.display()));
        };
        Self::new(registry, registry.find_algorithm(algo)?, &env, &layers)
    }

    pub fn of(registry: &Arc<Registry>, folder: &RunFolder) -> Result<Self, Error> {
        Self::stored(registry, &folder.file(RunFolder::CONFIG))
    }

    /// These settings with others laid over them.
    pub fn with(&self, layers: &[Layer]) -> Result<Self, Error> {
        let (algo, env) = (self.algo, self.env.clone());
        let round_trip = |table: &Table| {
            let common = value::read::<Common>(table)?.table(&env)?;
            Ok(common.into_iter().chain((algo.round_trip)(&own_settings(table))?).collect())
        };
        let mut table = self.table.clone();
        for layer in layers {
            table = layer.laid_over(&table, &round_trip, &algo, &env)?;
        }
        table["algo"] = algo.name.into();
        table["env"]["id"] = env.id().into();

        let common: Common = value::read(&table)?;
        common.check()?;
        Ok(Self { common, env, algo, registry: Arc::clone(&self.registry), table })
    }

    /// The user's module in its networks, if there is one.
    pub fn module(&self) -> Result<Option<&Blueprint>, Error> {
        self.registry.find_module(&self.common.network)
    }

    /// An untrained agent.
    pub fn agent(&self, setup: &Setup<'_>) -> Result<Box<dyn Agent>, Error> {
        let Common { conv, frames, .. } = &self.common;
        let architecture =
            Architecture { module: self.module()?, conv: conv.as_deref(), frames: *frames };
        (self.algo.agent)(&own_settings(&self.table), setup, architecture)
    }

    /// A run's settings as another test reads them: in the environment `env`, if given, and with `changes`.
    pub fn for_test(&self, env: Option<&str>, changes: &[Layer]) -> Result<Self, Error> {
        const OF_THE_TEST: [&str; 3] = ["eval.episodes", "eval.test_share", "eval.play"];
        let is_read = |key: &str| {
            key.starts_with("env.") || kwargs::is_argument(key) || OF_THE_TEST.contains(&key)
        };
        if let Some((key, _)) =
            changes.iter().flat_map(Layer::settings).find(|(key, _)| !is_read(key))
        {
            return Err(Error::request(format_args!(
                "a test does not read `{key}`; it reads `env.*`, `eval.kwargs.*` and {}",
                OF_THE_TEST.map(|key| format!("`{key}`")).join(", ")
            )));
        }
        let named = env
            .map(|name| self.registry.find_env(name))
            .transpose()?
            .or(last_env(&self.registry, changes)?);
        let env = named.unwrap_or_else(|| self.env.clone());

        // The run's `eval.kwargs` lie under the changes, whichever of the two tables those name.
        let (mut table, common) = (self.table.clone(), &self.common);
        if let Some(overrides) = table["eval"].get_mut("kwargs") {
            *overrides = Table::new().into();
            table["env"]["kwargs"] = self.evaluation_kwargs().into();
        }
        if common.eval.episodes == 0 {
            table["eval"]["episodes"] = value::count(TEST_EPISODES);
        }
        let is_same_task = env.short_name() == self.env.short_name();
        // How observations are read belongs to the policy, whatever the task.
        let is_kept = |key: &str| {
            key.strip_prefix("env.").is_none_or(|option| {
                (is_same_task && option != "id")
                    || (READING.contains(&option) && !env.lacks(option))
            })
        };
        let own = Layer::new("the run", value::flatten(&table)).only(is_kept);
        Self::new(&self.registry, self.algo, &env, &[own])?.with(changes)
    }

    /// The constructor's arguments for validation and the test.
    pub fn evaluation_kwargs(&self) -> Table {
        let mut arguments = self.common.env.kwargs.clone();
        kwargs::merge(&mut arguments, &self.common.eval.kwargs);
        arguments
    }

    /// The setting `key`, if there is one and it is a number.
    pub fn number(&self, key: &str) -> Option<f64> {
        value::at(&self.table, key)?.clone().try_into().ok()
    }

    /// Such as "dqn on CartPole-v1".
    pub fn title(&self) -> String {
        format!("{} on {}", self.common.algo, self.common.env.id)
    }

    /// The settings as a folder stores them, beside its own copy of the policy to start from.
    pub fn portable(&self) -> Table {
        let mut table = self.table.clone();
        if !self.common.init.is_empty() {
            table["init"] = RunFolder::INITIAL_POLICY.into();
        }
        table
    }

    /// A file from which `--config` repeats the run.
    pub fn to_toml(&self) -> String {
        self.portable().to_string()
    }

    /// Hands `create` all that a new folder needs to hold these settings under `name`.
    pub fn store<T>(
        &self,
        name: &str,
        create: impl FnOnce(Contents<'_>) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let text = self.to_toml();
        if self.common.init.is_empty() {
            return create(&[(name, text.as_bytes())]);
        }
        let policy = policy_file::read(self.common.init.as_ref())?;
        create(&[(RunFolder::INITIAL_POLICY, &policy), (name, text.as_bytes())])
    }
}

/// The environment that the last layer to name one names.
pub(super) fn last_env(
    registry: &Registry,
    layers: &[Layer],
) -> Result<Option<Environment>, Error> {
    let id = layers.iter().rev().find_map(|layer| layer.get("env.id"));
    id.and_then(Value::as_str).map(|name| registry.find_env(name)).transpose()
}
