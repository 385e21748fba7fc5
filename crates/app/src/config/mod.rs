//! From a request to a run's settings: defaults, then the preset, the user's file, and flags.

mod inherit;
pub mod kwargs;
mod layer;
pub mod value;

use std::{path::Path, sync::LazyLock};

use bellows_algos::{Algorithm, Budget, Scaling, SettingError, Validation};
use bellows_envs::{EnvOptions, Factory, Seed};
use bellows_models::Backend;
use bellows_runs::{Contents, RunFolder};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use self::inherit::Ancestor;
pub use self::layer::{Layer, read_table};
use crate::{
    catalog::{AlgoEntry, DEFAULT_PRESET},
    cli::RunArguments,
    environment::Environment,
    error::Error,
    policy_file,
};

/// The version of a folder's layout.
pub const FORMAT: i64 = 1;
const TEST_EPISODES: u64 = 100;
pub const MAX_TEST_EPISODES: u64 = 10_000_000;

/// For each environment that has one, the score from which it counts as solved.
static SOLVED: LazyLock<Table> = LazyLock::new(|| {
    include_str!("../../../../assets/solved.toml").parse().expect("the thresholds are TOML")
});

/// The settings that every algorithm has.
#[derive(Serialize, Deserialize)]
pub struct Common {
    format: i64,
    pub algo: String,
    pub seed: Seed,
    pub backend: Backend,
    #[serde(flatten)]
    pub budget: Budget,
    /// The path of a policy to start from, or nothing.
    pub init: String,
    pub report: bool,
    pub env: EnvSettings,
    pub input: Scaling,
    pub eval: EvalSettings,
    pub log: LogSettings,
    pub checkpoint: CheckpointSettings,
}

#[derive(Serialize, Deserialize)]
pub struct EnvSettings {
    pub id: String,
    pub count: usize,
    pub train_limit: u64,
    /// The arguments of a Python constructor.
    #[serde(default)]
    pub kwargs: Table,
    #[serde(flatten)]
    pub options: EnvOptions,
}

#[derive(Serialize, Deserialize)]
pub struct EvalSettings {
    pub episodes: u64,
    /// The most steps of the test for each of training. Infinite for no bound.
    pub test_share: f64,
    /// The arguments that differ for validation and the test.
    #[serde(default)]
    pub kwargs: Table,
    #[serde(flatten)]
    pub validation: Validation,
}

#[derive(Serialize, Deserialize)]
pub struct LogSettings {
    pub full_steps: u64,
}

#[derive(Serialize, Deserialize)]
pub struct CheckpointSettings {
    pub seconds: f64,
}

/// Every setting of a run.
pub struct Config {
    pub common: Common,
    pub algorithm: Box<dyn Algorithm>,
    pub env: Environment,
    algo: &'static AlgoEntry,
    table: Table,
}

/// What a user asked for, before it is laid over a preset.
#[derive(Clone)]
pub struct Request<'a> {
    pub algo: Option<String>,
    pub preset: Option<String>,
    init: Option<&'a Path>,
    /// Later ones win.
    pub layers: Vec<Layer>,
}

impl<'a> Request<'a> {
    pub fn new(algo: Option<&str>, arguments: &'a RunArguments) -> Result<Self, Error> {
        let mut layers = Vec::from_iter(arguments.config.as_deref().map(Layer::read).transpose()?);
        layers.extend([Layer::from_set(&arguments.set)?, Layer::from_flags(arguments)]);
        let (algo, preset) = (algo.map(String::from), arguments.preset.clone());
        Ok(Self { algo, preset, init: arguments.init.as_deref(), layers })
    }

    /// For what needs only an environment, which `named` names. Any algorithm's settings will do.
    pub fn for_task(config: Option<&Path>, set: &[String], named: Layer) -> Result<Self, Error> {
        let mut layers = Vec::from_iter(config.map(Layer::read).transpose()?);
        layers.push(Layer::from_set(set)?);
        let of_task = |layer: &Layer| layer.only(|key| key.starts_with("env."));
        let unread = layers
            .last()
            .and_then(|set| set.settings().iter().find(|(key, _)| !key.starts_with("env.")));
        if let Some((key, _)) = unread {
            return Err(Error::request(format_args!(
                "`{key}` is not a setting of the environment; those start with `env.`"
            )));
        }
        let layers = layers.iter().map(of_task).chain([named]).collect();
        Ok(Self { algo: Some("ppo".into()), preset: None, init: None, layers })
    }

    pub fn resolve(&self) -> Result<Config, Error> {
        let algo = self.algo.as_deref().ok_or(Error::request("name an algorithm, such as dqn"))?;
        let algo = AlgoEntry::find(algo)?;
        let ancestor = self.init.map(Ancestor::open).transpose()?;
        let asked = last_env(&self.layers)?.or(ancestor.as_ref().map(|run| run.config.env.clone()));
        let name = self.preset.as_deref().unwrap_or(DEFAULT_PRESET);
        let preset = algo.preset(name, asked.as_ref().map(Environment::id))?;
        let env = Environment::find(&preset.env)?;

        let origin = format_args!("the preset {}", preset.name);
        let mut base =
            Config::new(algo, &env, &[Layer::new(origin, value::flatten(&preset.settings))])?;
        if let Some(ancestor) = ancestor {
            base = ancestor.bequeath(&base, self.preset.is_none())?;
        }
        base.with(&self.layers)
    }
}

impl Config {
    fn new(algo: &'static AlgoEntry, env: &Environment, layers: &[Layer]) -> Result<Self, Error> {
        Self::laid_over(None, algo, env, layers)
    }

    /// The settings that a run or a study stored.
    pub fn stored(path: &Path) -> Result<Self, Error> {
        let layers = [Layer::read(path)?];
        let algo = layers[0].get("algo").and_then(Value::as_str);
        let (Some(algo), Some(env)) = (algo, last_env(&layers)?) else {
            let problem = "`algo` or `env.id` is missing, so this is not a run's file";
            return Err(Error::request(problem).within(path.display()));
        };
        Self::new(AlgoEntry::find(algo)?, &env, &layers)
    }

    pub fn of(folder: &RunFolder) -> Result<Self, Error> {
        Self::stored(&folder.file(RunFolder::CONFIG))
    }

    /// These settings with others laid over them.
    pub fn with(&self, layers: &[Layer]) -> Result<Self, Error> {
        Self::laid_over(Some(&self.table), self.algo, &self.env, layers)
    }

    fn laid_over(
        base: Option<&Table>,
        algo: &'static AlgoEntry,
        env: &Environment,
        layers: &[Layer],
    ) -> Result<Self, Error> {
        let defaults = defaults(algo, env);
        let (models, mut table) = (value::flatten(&defaults), base.cloned().unwrap_or(defaults));
        for layer in layers {
            layer.apply(&mut table, &models, algo, env)?;
        }
        table["algo"] = algo.name.into();
        table["env"]["id"] = env.id().into();

        let common: Common = value::read(&table)?;
        common.check()?;
        Ok(Self { common, algorithm: (algo.read)(&table)?, env: env.clone(), algo, table })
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
        let named = env.map(Environment::find).transpose()?.or(last_env(changes)?);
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
        let own = Layer::new("the run", value::flatten(&table))
            .only(|key| !key.starts_with("env.") || (is_same_task && key != "env.id"));
        Self::new(self.algo, &env, &[own])?.with(changes)
    }

    /// The constructor's arguments for validation and the test.
    pub fn evaluation_kwargs(&self) -> Table {
        let mut arguments = self.common.env.kwargs.clone();
        kwargs::merge(&mut arguments, &self.common.eval.kwargs);
        arguments
    }

    pub fn factory(&self) -> Result<Factory, Error> {
        self.env.factory(&self.common.env.options)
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

impl Common {
    fn check(&self) -> Result<(), SettingError> {
        SettingError::unless(self.format == FORMAT, "format", format_args!("must be {FORMAT}"))?;
        let limited = self.budget.steps > 0 || self.budget.episodes > 0;
        SettingError::unless(
            limited,
            "steps",
            "and `episodes` are both 0, so training would never end",
        )?;
        SettingError::unless_in("env.count", self.env.count, 1..=4096)?;
        SettingError::unless_in("eval.episodes", self.eval.episodes, 0..=MAX_TEST_EPISODES)?;
        SettingError::unless_positive("eval.test_share", self.eval.test_share)?;
        let seconds = self.checkpoint.seconds;
        let problem = format_args!("must be 0 or more, not {seconds}");
        SettingError::unless(seconds >= 0.0, "checkpoint.seconds", problem)?;
        self.eval.validation.check()
    }
}

/// Every key that this algorithm and environment read, and no other.
fn defaults(algo: &AlgoEntry, env: &Environment) -> Table {
    let solved = SOLVED.get(env.id().trim_start_matches("gym:")).and_then(Value::as_float);
    let validation =
        Validation { solved: solved.unwrap_or(f64::INFINITY), ..Validation::default() };
    let mut table = value::table(&Common {
        format: FORMAT,
        algo: algo.name.into(),
        seed: Seed(0),
        backend: Backend::default(),
        budget: Budget { steps: 50_000, episodes: 0 },
        init: String::new(),
        report: true,
        env: EnvSettings {
            id: env.id().into(),
            count: 1,
            train_limit: 0,
            kwargs: Table::new(),
            options: EnvOptions::default(),
        },
        input: Scaling::default(),
        eval: EvalSettings {
            episodes: TEST_EPISODES,
            test_share: f64::INFINITY,
            kwargs: Table::new(),
            validation,
        },
        log: LogSettings { full_steps: 0 },
        checkpoint: CheckpointSettings { seconds: 30.0 },
    });
    for part in ["env", "eval"] {
        if let Value::Table(settings) = &mut table[part] {
            settings.retain(|key, _| !env.lacks(key));
        }
    }
    table.extend((algo.defaults)());
    table
}

/// The environment that the last layer to name one names.
fn last_env(layers: &[Layer]) -> Result<Option<Environment>, Error> {
    let id = layers.iter().rev().find_map(|layer| layer.get("env.id"));
    id.and_then(Value::as_str).map(Environment::find).transpose()
}

#[cfg(test)]
mod tests;
