//! What a user asked for, and laying it over a preset.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use bellows_algos::{Budget, Encoding, SettingError};

use super::{Config, Layer, inherit::Ancestor, resolved::last_env, value};
use crate::{catalog::DEFAULT_PRESET, environment::Environment, error::Error, registry::Registry};

/// Even the largest map gets a budget that ends.
const MOST_GROWTH: u64 = 500;
/// The fewest steps of each copy in a rollout whose size is not given.
pub const SHORTEST_HORIZON: u64 = 16;

#[derive(Clone)]
pub struct Request {
    pub registry: Arc<Registry>,
    pub algo: Option<String>,
    pub preset: Option<String>,
    /// The run to start from.
    pub init: Option<PathBuf>,
    /// Later ones win.
    pub layers: Vec<Layer>,
}

impl Request {
    /// For what needs only an environment, which `named` names. Any algorithm's settings will do.
    pub fn for_task(
        registry: &Arc<Registry>,
        config: Option<&Path>,
        set: &[String],
        named: Layer,
    ) -> Result<Self, Error> {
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
        Ok(Self {
            registry: Arc::clone(registry),
            algo: Some("ppo".into()),
            preset: None,
            init: None,
            layers,
        })
    }

    pub fn resolve(&self) -> Result<Config, Error> {
        let registry = &self.registry;
        let algo = self.algo.as_deref().ok_or(Error::request("name an algorithm, such as dqn"))?;
        let algo = registry.find_algorithm(algo)?;
        let ancestor = self.init.as_deref().map(|run| Ancestor::open(registry, run)).transpose()?;
        let asked = last_env(registry, &self.layers)?
            .or(ancestor.as_ref().map(|run| run.config.env.clone()));
        let name = self.preset.as_deref().unwrap_or(DEFAULT_PRESET);
        let own = registry.own_envs.first().map(Environment::id);
        let preset = algo.preset(name, asked.as_ref().map(Environment::id), own)?;
        let env = registry.find_env(&preset.env)?;

        let mut settings = value::flatten(&preset.settings);
        let module = registry.modules.first().filter(|_| algo.takes_modules);
        settings.extend(module.map(|module| ("network".into(), module.name().into())));
        let preset = Layer::new(format_args!("the preset {}", preset.name), settings);
        let mut base = Config::new(registry, algo, &env, &[preset])?;
        if let Some(ancestor) = ancestor {
            base = ancestor.hand_down(&base, self.preset.is_none())?;
            let is_same = base.with(&self.layers)?.common.input == base.common.input;
            SettingError::unless(
                is_same,
                "input",
                "must stay as it is in the policy to start from",
            )?;
        } else if name.eq_ignore_ascii_case(DEFAULT_PRESET) {
            base = base.with(&[grown_budget(&base, &base.with(&self.layers)?)])?;
        }
        let horizon = grown_rollout(&base, &base.with(&self.layers)?);
        base.with(&[horizon])?.with(&self.layers)
    }
}

/// The rollout of `preset`, grown so that each copy that was `asked` for still looks ahead.
fn grown_rollout(preset: &Config, asked: &Config) -> Layer {
    let (count, own) = (asked.common.env.count, preset.number("rollout_size"));
    let least = SHORTEST_HORIZON * count as u64;
    let is_short = count > preset.common.env.count && own.is_some_and(|own| own < least as f64);
    Layer::new(
        "`env.count`",
        Vec::from_iter(is_short.then(|| ("rollout_size".into(), value::count(least)))),
    )
}

/// The budget of `preset`, grown by as much as the map that was `asked` for has more cells.
fn grown_budget(preset: &Config, asked: &Config) -> Layer {
    let cells = |config: &Config| {
        let make = config.env.factory(&config.common.env.options).ok()??;
        Some(Encoding::neutral(&make().spec().observations).width() as u64)
    };
    let has_map = !preset.env.lacks("map");
    let sizes = has_map.then(|| cells(preset).zip(cells(asked))).flatten();
    let Budget { steps, episodes } = preset.common.budget;
    let grown = sizes.filter(|(own, asked)| asked > own).map(|(own, asked)| {
        [("steps", steps), ("episodes", episodes)].map(|(key, limit)| {
            (key.into(), value::count(limit * asked.min(MOST_GROWTH * own) / own))
        })
    });
    Layer::new("the map", grown.into_iter().flatten().collect())
}
