//! A stored run's policy, with the environment that it was made for.

use bellows_algos::Policy;
use bellows_envs::Factory;
use bellows_models::Device;
use bellows_runs::RunFolder;

use crate::{config::Config, error::Error, policy_file};

pub struct Saved {
    pub config: Config,
    pub policy: Policy,
    pub make: Factory,
}

impl Saved {
    /// With `last`, the policy of the last step in place of the kept one.
    pub fn open(folder: &RunFolder, last: bool, device: &Device) -> Result<Self, Error> {
        let config = Config::of(folder)?;
        let path = folder.policy(last);
        let (policy, make) = (policy_file::open(&path, device)?, config.factory()?);
        if !policy.suits(&make().spec()) {
            let problem = format_args!("this policy was not made for {}", config.env.id());
            return Err(Error::request(problem).within(path.display()));
        }
        Ok(Self { config, policy, make })
    }
}
