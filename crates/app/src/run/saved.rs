//! A stored run's policy, with an environment to play it in.

use bellows_algos::{Play, Snapshot, Stage};
use bellows_envs::{Seed, VecEnv, gym::Output};
use bellows_models::Device;
use bellows_runs::RunFolder;

use super::{Summary, Test, copies, test::Extent};
use crate::{config::Config, control::Control, error::Error, policy_file};

pub struct Saved {
    pub config: Config,
    pub snapshot: Snapshot,
    pub envs: Box<dyn VecEnv>,
    /// The steps that it trained for, if it has ended.
    steps: u64,
}

/// The kept policy or, with `last`, that of the last step, which plays as the kept one does.
pub fn open_policy(folder: &RunFolder, last: bool, device: &Device) -> Result<Snapshot, Error> {
    let mut snapshot = policy_file::open(&folder.policy(last), device)?;
    if last
        && policy_file::open(&folder.policy(false), device).is_ok_and(|kept| kept.policy.samples())
    {
        snapshot.policy = snapshot.policy.with_sampling(true);
    }
    Ok(snapshot)
}

/// Whether both policy files can be read.
pub fn has_sound_policies(folder: &RunFolder) -> bool {
    [false, true].into_iter().all(|last| policy_file::is_sound(&folder.policy(last)))
}

impl Saved {
    /// In the environment of `config`, which need not be the run's own. With `draws`, for a film.
    pub fn open(
        folder: &RunFolder,
        config: Config,
        mut snapshot: Snapshot,
        control: &Control,
        draws: bool,
    ) -> Result<Self, Error> {
        let envs = copies::for_evaluation(&config, control, &Output::default(), draws)?;
        let (policy, spec) = (snapshot.policy, envs.spec());
        if !policy.suits(spec) {
            return Err(Error::request(format_args!(
                "this policy was not made for {}: it reads {} and gives {}, where that has {} and {}",
                config.env.id(),
                policy.body().observations(),
                policy.actions(),
                spec.observations,
                spec.actions,
            ))
            .within(folder.path().display()));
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
        let steps = Summary::read(folder).map_or(0, |summary| summary.steps);
        Ok(Self { config, snapshot, envs, steps })
    }

    /// The run's own kept or `last` policy, in its own environment.
    pub fn own(
        folder: &RunFolder,
        last: bool,
        device: &Device,
        control: &Control,
        draws: bool,
    ) -> Result<Self, Error> {
        let config = Config::of(folder)?;
        Self::open(folder, config, open_policy(folder, last, device)?, control, draws)
    }

    /// The test that the run itself would have had, on the starts of `seed`.
    pub fn test(&mut self, seed: Seed, control: &Control) -> Result<Option<Test>, Error> {
        let extent = Extent::of(&self.config, self.steps);
        Test::run(&mut self.snapshot, &mut Stage::of(&mut *self.envs), extent, seed, control, true)
    }
}
