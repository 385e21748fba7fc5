//! A stored run's policy, with an environment to play it in.

use std::sync::Arc;

use bellows_algos::{Play, Policy, Snapshot, Stage};
use bellows_envs::{Seed, VecEnv, gym::Output};
use bellows_models::Device;
use bellows_policy::file::Stored;
use bellows_runs::RunFolder;

use super::{Summary, Test, copies, test::Extent};
use crate::{config::Config, control::Control, error::Error, policy_file, registry::Registry};

pub struct StoredRun {
    pub config: Config,
    pub snapshot: Snapshot,
    pub envs: Box<dyn VecEnv>,
    /// The steps that it trained for, if it has ended.
    steps: u64,
}

/// The kept policy or, with `last`, that of the last step, which plays as the kept one does.
pub fn open_policy(
    registry: &Registry,
    folder: &RunFolder,
    last: bool,
    device: &Device,
) -> Result<Snapshot, Error> {
    let Stored { policy, validation, statistics } = stored_policy(folder, last)?;
    let policy = Policy::from_description(policy, &registry.modules, device)
        .map_err(|problem| Error::Request(problem).within(folder.policy(last).display()))?;
    Ok(Snapshot { policy, validation, statistics })
}

/// [`open_policy`] as plain numbers.
pub fn stored_policy(folder: &RunFolder, last: bool) -> Result<Stored, Error> {
    let mut stored = policy_file::stored(&folder.policy(last))?;
    let kept_samples =
        || policy_file::stored(&folder.policy(false)).is_ok_and(|kept| kept.policy.samples);
    stored.policy.samples |= last && stored.policy.distribution.is_some() && kept_samples();
    Ok(stored)
}

/// Whether both policy files can be read.
pub fn has_sound_policies(folder: &RunFolder) -> bool {
    [false, true].into_iter().all(|last| policy_file::stored(&folder.policy(last)).is_ok())
}

impl StoredRun {
    /// In the environment of `config`, which need not be the run's own. With `draws`, for a film.
    pub fn open(
        config: Config,
        mut snapshot: Snapshot,
        steps: u64,
        control: &Control,
        draws: bool,
    ) -> Result<Self, Error> {
        let envs = copies::for_evaluation(&config, control, &Output::default(), draws)?;
        let (policy, spec) = (snapshot.policy, envs.spec());
        if !policy.suits(spec) {
            return Err(Error::request(format_args!(
                "this policy was not made for {}: it reads {} and gives {}, where that has {} and {}",
                config.env.id(),
                policy.observations(),
                policy.actions(),
                spec.observations,
                spec.actions,
            )));
        }
        snapshot.policy = match config.common.eval.validation.play {
            Play::Best => policy,
            Play::Greedy => policy.with_sampling(false),
            Play::Sampled if policy.distribution().is_some() => policy.with_sampling(true),
            Play::Sampled => {
                return Err(Error::request(
                    "`eval.play` is `sampled`, but this policy has no distribution to draw from",
                ));
            }
        };
        Ok(Self { config, snapshot, envs, steps })
    }

    /// The run's own kept or `last` policy, in its own environment.
    pub fn own(
        registry: &Arc<Registry>,
        folder: &RunFolder,
        last: bool,
        device: &Device,
        control: &Control,
        draws: bool,
    ) -> Result<Self, Error> {
        let (config, snapshot) =
            (Config::of(registry, folder)?, open_policy(registry, folder, last, device)?);
        Self::open(config, snapshot, Summary::steps_in(folder), control, draws)
    }

    /// The test that the run itself would have had, on the starts of `seed`.
    pub fn test(&mut self, seed: Seed, control: &Control) -> Result<Option<Test>, Error> {
        let extent = Extent::of(&self.config, self.steps);
        Test::run(&mut self.snapshot, &mut Stage::of(&mut *self.envs), extent, seed, control, true)
    }
}
