//! The settings that every algorithm has.

use std::sync::LazyLock;

use bellows_algos::{Budget, Scaling, SettingError, Validation};
use bellows_envs::{EnvOptions, Seed};
use bellows_models::Backend;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use super::value;
use crate::{environment::Environment, error::Error};

/// The version of a folder's layout.
pub const FORMAT: i64 = 1;
pub const TEST_EPISODES: u64 = 100;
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
    /// The name of a user's module, or nothing.
    pub network: String,
    /// The observations that are stacked.
    pub frames: usize,
    /// The convolutions of pictures, unless they are chosen by the size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conv: Option<Vec<[usize; 3]>>,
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

impl Common {
    /// The top-level keys that are not the algorithm's.
    pub const KEYS: [&str; 16] = [
        "format",
        "algo",
        "seed",
        "backend",
        "steps",
        "episodes",
        "init",
        "network",
        "frames",
        "conv",
        "report",
        "env",
        "input",
        "eval",
        "log",
        "checkpoint",
    ];

    pub fn defaults(algo: &str, env: &Environment) -> Self {
        let solved = SOLVED.get(env.id().trim_start_matches("gym:")).and_then(Value::as_float);
        let validation =
            Validation { solved: solved.unwrap_or(f64::INFINITY), ..Validation::default() };
        Self {
            format: FORMAT,
            algo: algo.into(),
            seed: Seed(0),
            backend: Backend::default(),
            budget: Budget { steps: 50_000, episodes: 0 },
            init: String::new(),
            network: String::new(),
            frames: 1,
            conv: None,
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
        }
    }

    /// With every key that `env` reads, and no other.
    pub fn table(&self, env: &Environment) -> Result<Table, Error> {
        let mut table = value::table(self)?;
        for part in ["env", "eval"] {
            if let Value::Table(settings) = &mut table[part] {
                settings.retain(|key, _| !env.lacks(key));
            }
        }
        Ok(table)
    }

    pub fn check(&self) -> Result<(), SettingError> {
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
