//! What training gives back: the policy, its scores, and its folder.

use std::{
    ops::{Deref, DerefMut},
    path::Path,
};

use bellows_algos::{Fault, Policy, Snapshot};
use bellows_envs::{Seed, Value};
use bellows_runs::RunFolder;

use crate::{
    config::{Config, Layer, value},
    control::Control,
    error::Error,
    export::{self, Format},
    folders, output, policy_file,
    registry::Registry,
    run::{Ended, StoredRun, Summary, Test},
    text,
};

/// A run that has ended.
pub struct Run {
    config: Config,
    folder: Option<RunFolder>,
    summary: Summary,
    kept: Snapshot,
    warnings: Vec<String>,
}

impl Run {
    pub(crate) fn new(config: Config, ended: Ended, mut warnings: Vec<String>) -> Self {
        let Ended { folder, summary, kept } = ended;
        warnings.extend(kept.statistics.as_ref().map(|statistics| {
            let outside = text::outside_the_policy(statistics);
            format!("{outside}, so the policy and its exports need observations as they come out of that.")
        }));
        Self { config, folder, summary, kept, warnings }
    }

    /// A copy of the policy that validation kept. It shares its weights, so it is cheap.
    pub fn policy(&self) -> TrainedPolicy {
        TrainedPolicy(self.kept.policy.clone())
    }

    /// What `--json` prints: the counts, the times and the test.
    pub fn summary(&self) -> &Summary {
        &self.summary
    }

    /// Where it is saved, if it is.
    pub fn folder(&self) -> Option<&Path> {
        self.folder.as_ref().map(RunFolder::path)
    }

    /// What the command line would have warned of.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Tests the policy again, on so many episodes from the starts of `seed`.
    pub fn evaluate(&self, episodes: u64, seed: u64) -> Result<Test, Error> {
        let episodes =
            Layer::new("evaluate", vec![("eval.episodes".into(), value::count(episodes))]);
        let (config, control) =
            (self.config.with(&[episodes])?, Control::default().with_cores(None));
        let mut run =
            StoredRun::open(config, self.kept.clone(), self.summary.steps, &control, false)?;
        run.test(Seed(seed), &control)?.ok_or(Error::request("a test needs at least 1 episode"))
    }

    /// Writes the policy to the file `out`, unless that would replace one of your own.
    pub fn export(&self, format: Format, out: impl AsRef<Path>) -> Result<(), Error> {
        if self.folder.as_ref().is_some_and(|folder| folder.file(RunFolder::RENUMBERED).exists()) {
            return Err(Error::request(export::RENUMBERED.trim()));
        }
        output::check(out.as_ref(), false)?;
        let policy = self.kept.policy.describe().map_err(Error::failed)?;
        export::write(&policy, &self.config.title(), format, out.as_ref()).map(drop)
    }
}

/// A [`Policy`] whose actions outlive it.
#[derive(Clone, Debug)]
pub struct TrainedPolicy(pub Policy);

/// An action that owns its numbers.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// One of a discrete space.
    Index(usize),
    /// One of a continuous space, or the index of each of several choices and then any numbers.
    Vector(Vec<f32>),
}

impl Action {
    /// As an environment takes it.
    pub fn value(&self) -> Value<'_> {
        match self {
            Self::Index(index) => Value::Index(*index),
            Self::Vector(vector) => Value::Vector(vector),
        }
    }
}

impl TrainedPolicy {
    /// The action for one observation, which is checked first.
    pub fn action(&mut self, observation: Value<'_>) -> Result<Action, Fault> {
        Ok(match self.0.action(observation)? {
            Value::Index(index) => Action::Index(index),
            Value::Vector(vector) => Action::Vector(vector.into()),
            Value::Fields(_) => unreachable!("actions have no fields"),
        })
    }
}

impl Deref for TrainedPolicy {
    type Target = Policy;

    fn deref(&self) -> &Policy {
        &self.0
    }
}

impl DerefMut for TrainedPolicy {
    fn deref_mut(&mut self) -> &mut Policy {
        &mut self.0
    }
}

/// The kept policy of the run in the folder `path`, or the policy in the file `path`, on the CPU.
pub fn load_policy(path: impl AsRef<Path>) -> Result<Policy, Error> {
    Registry::default().load_policy(path)
}

impl Registry {
    /// [`load_policy`] for a policy that may hold one of these modules.
    pub fn load_policy(&self, path: impl AsRef<Path>) -> Result<Policy, Error> {
        let path = path.as_ref();
        let file =
            if path.is_file() { path.into() } else { folders::open_run(path)?.policy(false) };
        Ok(policy_file::open(&file, &self.modules, &policy_file::cpu()?)?.policy)
    }
}
