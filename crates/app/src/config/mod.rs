//! From a request to a run's settings: defaults, then the preset, the user's file, and flags.

pub mod value;

use std::{fs::File, io::Read, path::Path};

use bellows_algos::{Algorithm, Budget, Scaling, SettingError, Validation};
use bellows_envs::{CATALOG, Env, EnvEntry, EnvOptions, Seed};
use bellows_models::Backend;
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::{
    catalog::{AlgoEntry, DEFAULT_PRESET},
    cli::TrainArguments,
    error::Error,
};

/// The version of a run folder's layout.
const FORMAT: i64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
pub const TEST_EPISODES: u64 = 100;
pub const MAX_TEST_EPISODES: u64 = 10_000_000;

/// The settings that every algorithm has.
#[derive(Serialize, Deserialize)]
pub struct Common {
    format: i64,
    pub algo: String,
    pub seed: Seed,
    pub backend: Backend,
    #[serde(flatten)]
    pub budget: Budget,
    pub env: EnvSettings,
    pub input: Scaling,
    pub eval: EvalSettings,
}

#[derive(Serialize, Deserialize)]
pub struct EnvSettings {
    pub id: String,
    pub count: usize,
    #[serde(flatten)]
    options: EnvOptions,
}

#[derive(Serialize, Deserialize)]
pub struct EvalSettings {
    pub episodes: u64,
    #[serde(flatten)]
    pub validation: Validation,
}

/// Every setting of a run.
pub struct Config {
    pub common: Common,
    pub algorithm: Box<dyn Algorithm>,
    env: &'static EnvEntry,
    table: Table,
}

/// Settings, and where they came from, for messages.
struct Layer {
    origin: String,
    settings: Table,
}

impl Config {
    /// The settings that `train` is asked for.
    pub fn requested(arguments: &TrainArguments) -> Result<Self, Error> {
        let algo = AlgoEntry::find(&arguments.algo)?;
        let mut layers = Vec::from_iter(arguments.config.as_deref().map(Layer::read).transpose()?);
        layers.extend(Layer::from_flags(arguments)?);

        let asked = last_env(&layers)?.map(|env| env.id);
        let preset = algo.preset(arguments.preset.as_deref().unwrap_or(DEFAULT_PRESET), asked)?;
        layers.insert(
            0,
            Layer { origin: format!("the preset {}", preset.name), settings: preset.settings },
        );
        Self::resolve(algo, find_env(&preset.env)?, &layers)
    }

    /// The settings that a run stored.
    pub fn stored(path: &Path) -> Result<Self, Error> {
        let layers = [Layer::read(path)?];
        let algo = layers[0].settings.get("algo").and_then(Value::as_str);
        let (Some(algo), Some(env)) = (algo, last_env(&layers)?) else {
            return Err(Error::request(
                "`algo` or `env.id` is missing, so this is not a run's file",
            )
            .within(path.display()));
        };
        Self::resolve(AlgoEntry::find(algo)?, env, &layers)
    }

    fn resolve(algo: &AlgoEntry, env: &'static EnvEntry, layers: &[Layer]) -> Result<Self, Error> {
        let mut table = defaults(algo, env);
        for Layer { origin, settings } in layers {
            if let Some(other) = settings
                .get("algo")
                .and_then(Value::as_str)
                .filter(|name| !name.eq_ignore_ascii_case(algo.name))
            {
                return Err(Error::request(format_args!(
                    "these settings are for {other}, not {}",
                    algo.name
                ))
                .within(origin));
            }
            value::overlay(&mut table, settings).map_err(|error| error.within(origin))?;
        }
        table["algo"] = algo.name.into();
        table["env"]["id"] = env.id.into();

        let common: Common = value::read(&table)?;
        common.check()?;
        Ok(Self { common, algorithm: (algo.read)(&table)?, env, table })
    }

    pub fn make_env(&self) -> Box<dyn Env> {
        (self.env.make)(&self.common.env.options)
    }

    /// A file from which `--config` repeats the run.
    pub fn to_toml(&self) -> String {
        self.table.to_string()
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
        self.eval.validation.check()
    }
}

impl Layer {
    fn read(path: &Path) -> Result<Self, Error> {
        let origin = path.display().to_string();
        let wrong = |problem: String| Error::Request(problem).within(&origin);
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| wrong(format!("cannot read it: {error}")))?;
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(wrong("a settings file may have at most 1 MiB".into()));
        }
        let text = String::from_utf8(bytes)
            .map_err(|_| wrong("this is not UTF-8 text; save it as UTF-8".into()))?;
        let settings: Table =
            text.parse().map_err(|error| wrong(format!("{error}").trim_end().into()))?;
        match settings.get("format").and_then(Value::as_integer) {
            Some(format) if format > FORMAT => Err(wrong(format!(
                "format {format} is from a newer Bellows; this one reads format {FORMAT}"
            ))),
            _ => Ok(Self { origin, settings }),
        }
    }

    fn from_flags(arguments: &TrainArguments) -> Result<Vec<Self>, Error> {
        let mut layers = Vec::new();
        let mut add = |flag: &str, key: &str, value: Value| {
            layers.push(Self { origin: flag.into(), settings: value::nested(key, value) });
        };
        for pair in &arguments.set {
            let Some((key, text)) = pair.split_once('=') else {
                return Err(Error::request(format_args!(
                    "--set takes KEY=VALUE, such as gamma=0.9, not `{pair}`"
                )));
            };
            add("--set", key.trim(), value::parse(text));
        }
        // The flags' parser keeps these below 2^63.
        let count = |number: u64| Value::Integer(number as i64);
        if let Some(env) = &arguments.env {
            add("--env", "env.id", env.as_str().into());
        }
        if let Some(seed) = arguments.seed {
            add("--seed", "seed", count(seed));
        }
        if let Some(backend) = arguments.backend {
            add("--backend", "backend", backend.name().into());
        }
        if arguments.steps.or(arguments.episodes).is_some() {
            add("--steps", "steps", count(arguments.steps.unwrap_or(0)));
            add("--episodes", "episodes", count(arguments.episodes.unwrap_or(0)));
            add("--steps", "eval.stop_at", f64::INFINITY.into());
        }
        Ok(layers)
    }
}

/// Every key that this algorithm and environment read, and no other.
fn defaults(algo: &AlgoEntry, env: &EnvEntry) -> Table {
    let mut table = value::table(&Common {
        format: FORMAT,
        algo: algo.name.into(),
        seed: Seed(0),
        backend: Backend::default(),
        budget: Budget { steps: 50_000, episodes: 0 },
        env: EnvSettings { id: env.id.into(), count: 1, options: EnvOptions::default() },
        input: Scaling::default(),
        eval: EvalSettings { episodes: TEST_EPISODES, validation: Validation::default() },
    });
    let options = value::table(&EnvOptions::default());
    if let Value::Table(settings) = &mut table["env"] {
        settings.retain(|key, _| !options.contains_key(key) || env.options.contains(&key));
    }
    table.extend((algo.defaults)());
    table
}

fn find_env(id: &str) -> Result<&'static EnvEntry, Error> {
    EnvEntry::find(id).ok_or_else(|| {
        Error::unknown("environment", id, &Vec::from_iter(CATALOG.iter().map(|env| env.id)))
    })
}

/// The environment that the last layer to name one names.
fn last_env(layers: &[Layer]) -> Result<Option<&'static EnvEntry>, Error> {
    let mut settings = layers.iter().flat_map(|layer| value::flatten(&layer.settings));
    let id = settings.rfind(|(key, _)| key == "env.id");
    id.as_ref().and_then(|(_, id)| id.as_str()).map(find_env).transpose()
}

#[cfg(test)]
mod tests;
