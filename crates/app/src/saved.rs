//! A run's folder, opened by a program.

use std::{path::Path, sync::Arc};

use bellows_algos::Policy;
use bellows_envs::Seed;
use bellows_runs::RunFolder;

use crate::{
    config::{Config, Layer, value},
    control::Control,
    error::Error,
    export::{self, Format},
    folders, output, policy_file,
    registry::Registry,
    run::{self, StoredRun, Summary, Test},
    text,
};

/// A run that any program saved, whether or not it has ended.
pub struct SavedRun {
    pub(crate) config: Config,
    pub(crate) folder: RunFolder,
}

impl Registry {
    /// The run in the folder `path`.
    pub fn open(self, path: impl AsRef<Path>) -> Result<SavedRun, Error> {
        SavedRun::open(&self.shared(), path.as_ref())
    }
}

impl SavedRun {
    pub(crate) fn open(registry: &Arc<Registry>, path: &Path) -> Result<Self, Error> {
        let folder = folders::open_run(path)?;
        Ok(Self { config: Config::of(registry, &folder)?, folder })
    }

    /// Where it is.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// The name of its algorithm.
    pub fn algorithm(&self) -> &str {
        self.config.algo.name
    }

    /// The id of its environment.
    pub fn environment(&self) -> &str {
        self.config.env.id()
    }

    /// What `--json` prints, if it has ended.
    pub fn summary(&self) -> Option<Summary> {
        Summary::read(&self.folder)
    }

    /// The policy that validation kept, on the CPU.
    pub fn policy(&self) -> Result<Policy, Error> {
        Ok(run::open_policy(&self.config.registry, &self.folder, false, &policy_file::cpu()?)?
            .policy)
    }

    /// Tests that policy as `eval` does: in the environment `env` or its own, with the settings of
    /// `changes`, and from the starts of `seed` or its own.
    pub fn evaluate(
        &self,
        env: Option<&str>,
        changes: &toml::Table,
        seed: Option<u64>,
    ) -> Result<Test, Error> {
        let config =
            self.config.for_test(env, &[Layer::new("evaluate", value::flatten(changes))])?;
        let snapshot =
            run::open_policy(&config.registry, &self.folder, false, &policy_file::cpu()?)?;
        let (seed, control) =
            (seed.map_or(config.common.seed, Seed), Control::default().with_cores(None));
        let mut run =
            StoredRun::open(config, snapshot, Summary::steps_in(&self.folder), &control, false)?;
        run.test(seed, &control)?.ok_or(Error::request("a test needs at least 1 episode"))
    }

    /// Writes that policy to the file `out`, unless that would replace one of your own. Gives what
    /// the export's user must know.
    pub fn export(&self, format: Format, out: impl AsRef<Path>) -> Result<Vec<String>, Error> {
        self.export_as(format, out.as_ref(), false, false).map(|(_, notes)| notes)
    }

    /// Also gives the size. With `force` it replaces any file.
    pub(crate) fn export_as(
        &self,
        format: Format,
        out: &Path,
        last: bool,
        force: bool,
    ) -> Result<(usize, Vec<String>), Error> {
        let Self { config, folder } = self;
        if let Ok(reason) = std::fs::read_to_string(folder.file(RunFolder::RENUMBERED)) {
            return Err(Error::request(text::plain(reason.trim())).within(folder.path().display()));
        }
        output::check(out, force)?;
        let stored = run::stored_policy(folder, last)?;
        let size = export::write(&stored.policy, &config.title(), format, out)?;
        let outside = stored.statistics.map(|statistics| {
            format!(
                "warning: {}, so the export needs observations as they come out of that wrapper. Its numbers are under \
                 `statistics` in the metadata of {}.",
                text::outside_the_policy(&statistics),
                folder.policy(last).display()
            )
        });
        let noise = "note: this policy samples its actions, so the export also takes `noise`, uniform from 0 to 1.";
        Ok((size, outside.into_iter().chain(stored.policy.samples.then(|| noise.into())).collect()))
    }
}
