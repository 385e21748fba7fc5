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
        layers.extend([Layer::from_set(&arguments.set)?, Layer::from_flags(arguments)]);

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
        let defaults = defaults(algo, env);
        let mut table = defaults.clone();
        for layer in layers {
            layer
                .apply(&mut table, &defaults, algo, env)
                .map_err(|error| error.within(&layer.origin))?;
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

    fn from_set(pairs: &[String]) -> Result<Self, Error> {
        let settings = pairs.iter().map(|pair| match pair.split_once('=') {
            Some((key, text)) => Ok((key.trim().to_owned(), value::parse(text))),
            None => Err(Error::request(format_args!(
                "--set takes KEY=VALUE, such as gamma=0.9, not `{pair}`"
            ))),
        });
        Ok(Self { origin: "--set".into(), settings: settings.collect::<Result<_, _>>()? })
    }

    fn from_flags(arguments: &TrainArguments) -> Self {
        // The flags' parser keeps these below 2^63.
        let count = |number: u64| Value::Integer(number as i64);
        let given = [
            ("env.id", arguments.env.as_deref().map(Value::from)),
            ("seed", arguments.seed.map(count)),
            ("backend", arguments.backend.map(|backend| backend.name().into())),
            ("steps", arguments.steps.map(count)),
            ("episodes", arguments.episodes.map(count)),
            ("eval.stop_at", arguments.steps.or(arguments.episodes).map(|_| f64::INFINITY.into())),
        ];
        let settings = given.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?)));
        Self { origin: "the flags".into(), settings: settings.collect() }
    }

    fn apply(
        &self,
        table: &mut Table,
        defaults: &Table,
        algo: &AlgoEntry,
        env: &EnvEntry,
    ) -> Result<(), Error> {
        let named = self.settings.get("algo").and_then(Value::as_str).unwrap_or(algo.name);
        if !named.eq_ignore_ascii_case(algo.name) {
            return Err(Error::request(format_args!(
                "these settings are for {named}, not {}",
                algo.name
            )));
        }
        for (key, _) in value::flatten(&self.settings) {
            if let Some(option) = key.strip_prefix("env.").filter(|option| env.lacks(option)) {
                return Err(Error::request(format_args!(
                    "`env.{option}` does not apply to {}",
                    env.id
                )));
            }
        }
        // Someone who asks for 5,000 episodes does not mean "or the preset's steps, if sooner".
        if ["steps", "episodes"]
            .iter()
            .any(|&key| self.settings.get(key).and_then(value::whole) > Some(0))
        {
            (table["steps"], table["episodes"]) = (0.into(), 0.into());
        }
        value::overlay(table, &self.settings, defaults)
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
    if let Value::Table(settings) = &mut table["env"] {
        settings.retain(|key, _| !env.lacks(key));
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
