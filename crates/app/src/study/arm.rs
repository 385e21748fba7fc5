//! Settings in a folder, and their run for each seed.

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use bellows_runs::{FolderError, RunFolder, failed, write_whole};
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::{
    config::{Config, Layer, value},
    control::Control,
    error::Error,
    folders,
    registry::Registry,
    run::{self, Audience, Outcome, Summary, Unobserved},
};

/// What sets an arm apart.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    /// By their dotted names.
    pub settings: Table,
}

/// Settings in a folder, which holds a run's folder for each seed.
pub struct Arm {
    pub folder: PathBuf,
    pub config: Config,
}

/// One seed of an arm.
#[derive(Clone, Copy)]
pub struct Replicate<'a> {
    pub arm: &'a Arm,
    pub seed: u64,
}

/// Trains runs, under the name of an activity. Gives what went wrong with each that it could not finish.
pub type Pool<'a> = &'a dyn Fn(&[Replicate<'_>], &str) -> Result<Vec<String>, Error>;

impl Arm {
    pub(super) fn create(folder: PathBuf, config: &Config) -> Result<Self, Error> {
        store(config, &folder, folders::ARM)?;
        Self::open(&config.registry, folder)
    }

    pub fn open(registry: &Arc<Registry>, folder: PathBuf) -> Result<Self, Error> {
        Ok(Self { config: Config::stored(registry, &folder.join(folders::ARM))?, folder })
    }

    pub fn runs(&self, seeds: Range<u64>) -> impl Iterator<Item = Replicate<'_>> {
        seeds.map(|seed| Replicate { arm: self, seed })
    }
}

/// Writes `config` as the file `name` in `folder`, with all that it needs.
pub(super) fn store(config: &Config, folder: &Path, name: &str) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(|error| failed("create", folder, error))?;
    config.store(name, |contents| {
        Ok(contents.iter().try_for_each(|(name, bytes)| write_whole(&folder.join(name), bytes))?)
    })
}

/// Refuses settings that `train` would refuse.
pub(super) fn check(config: &Config, control: &Control) -> Result<(), Error> {
    run::Prepared::new(config, control).map(drop)
}

impl Replicate<'_> {
    pub fn path(&self) -> PathBuf {
        self.arm.folder.join(format!("seed-{}", self.seed))
    }

    /// Its summary, once it has finished or has failed for good.
    pub fn result(&self) -> Option<Summary> {
        let summary = Summary::read(&RunFolder::open(&self.path()).ok()?)?;
        (summary.ending == Outcome::Failed || summary.is_final(&self.arm.config)).then_some(summary)
    }

    /// Whether it needs no more work, not even a policy file written again.
    pub fn is_done(&self) -> bool {
        let is_whole =
            || RunFolder::open(&self.path()).is_ok_and(|folder| run::has_sound_policies(&folder));
        self.result().is_some_and(|summary| summary.ending == Outcome::Failed || is_whole())
    }

    /// Starts it or goes on with it. If another process has it, that one comes first.
    pub fn finish(&self, control: &Control) -> Result<(), Error> {
        let config = self
            .arm
            .config
            .with(&[Layer::new("the study", vec![("seed".into(), value::count(self.seed))])])?;
        let claim = || match RunFolder::open(&self.path()) {
            Ok(folder) => Ok(folder.lock().map(|lock| (folder, lock))),
            Err(_) => config.store(RunFolder::CONFIG, |contents| {
                Ok(RunFolder::create_at(&self.path(), contents))
            }),
        };
        let (folder, lock) = loop {
            if control.is_stopped() {
                return Err(Error::Interrupted);
            }
            match claim()? {
                Err(FolderError::Busy(_)) => std::thread::sleep(Duration::from_millis(100)),
                claimed => break claimed?,
            }
        };
        if !lock.is_enforced() {
            let problem = "this file system has no locks, which keep the workers of a study apart; give another `--out`";
            return Err(Error::request(problem));
        } else if self.is_done() {
            return Ok(());
        }
        let audience = Audience { observer: &mut Unobserved, callback: None, is_study: true };
        match run::resume(&config, &folder, &lock, audience, control) {
            // A run that diverged is a result.
            Err(_) if self.result().is_some_and(|summary| summary.ending == Outcome::Failed) => {
                Ok(())
            }
            Ok(ended) if !ended.summary.is_final(&config) => Err(Error::Interrupted),
            outcome => outcome.map(drop),
        }
    }
}
