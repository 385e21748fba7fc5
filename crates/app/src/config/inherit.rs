//! What `--init` takes over from the run that it starts from.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use bellows_runs::RunFolder;
use toml::Value;

use super::{Config, Layer, kwargs, value};
use crate::{error::Error, folders::open_run, registry::Registry};

/// Never inherited.
const OWN: [&str; 6] = ["format", "algo", "seed", "backend", "init", "env.id"];
/// Always inherited, since the policy does not fit without them.
const SHAPE: [&str; 10] = [
    "network",
    "frames",
    "memory",
    "env.masks",
    "env.pictures",
    "hidden",
    "activation",
    "bins",
    "input.mean",
    "input.std",
];

pub struct Ancestor {
    pub config: Config,
    policy: PathBuf,
}

impl Ancestor {
    pub fn open(registry: &Arc<Registry>, run: &Path) -> Result<Self, Error> {
        let folder = open_run(run)?;
        Ok(Self { config: Config::of(registry, &folder)?, policy: folder.file(RunFolder::POLICY) })
    }

    /// `base` made to fit the policy. With `whole`, and for the same task, all its settings follow.
    pub fn hand_down(&self, base: &Config, whole: bool) -> Result<Config, Error> {
        let is_same_env = self.config.env.id() == base.env.id();
        let whole = whole && is_same_env && self.config.common.algo == base.common.algo;
        let known = value::flatten(&base.table);
        let follows = |key: &str| {
            let is_task = is_same_env
                && key.starts_with("env.")
                && !["env.count", "env.shaped"].contains(&key);
            let is_known = known.iter().any(|(own, _)| own == key) && !OWN.contains(&key);
            (is_known && (whole || is_task || SHAPE.contains(&key)))
                || key == "conv"
                || (is_same_env && kwargs::is_argument(key))
        };
        let mut settings = value::flatten(&self.config.table);
        settings.retain(|(key, _)| follows(key));
        let inherited = base.with(&[Layer::new("--init", settings)])?;

        // A trained policy would stop at once as solved, and has no use for wild exploration.
        let mut settings: Vec<(String, Value)> = vec![
            ("init".into(), self.policy.to_string_lossy().as_ref().into()),
            ("eval.stop_at".into(), f64::INFINITY.into()),
        ];
        let settled = inherited.table.get("epsilon").and_then(|epsilon| epsilon.get("end"));
        settings.extend(settled.map(|end| ("epsilon.start".into(), end.clone())));

        if inherited.table.contains_key("noise") {
            settings.push(("noise".into(), 0.0.into()));
        }
        // Only validation can keep the policy from being replaced by a worse one.
        if !inherited.common.eval.validation.keeps() {
            let validation = [
                ("eval.every", 5000),
                ("eval.screen_episodes", 100),
                ("eval.confirm_episodes", 1000),
            ];
            settings.extend(validation.map(|(key, count)| (key.into(), count.into())));
            settings.extend((!base.env.is_built_in()).then(|| ("eval.share".into(), 0.25.into())));
        }
        inherited.with(&[Layer::new("--init", settings)])
    }
}
