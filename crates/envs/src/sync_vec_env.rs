//! The adapter from environments that step one at a time to a batch of them.

use crate::{
    Batch, Env, EnvError, Info, Outcomes, Spec, Stream, VecEnv,
    contract::{bad_observation, check_failure},
};

/// Copies of an [`Env`], stepped in turn. All but the first are made when they are first reset.
pub struct SyncVecEnv<'a> {
    make: Box<dyn Fn() -> Box<dyn Env> + Send + 'a>,
    envs: Vec<Box<dyn Env>>,
    count: usize,
    spec: Spec,
}

impl<'a> SyncVecEnv<'a> {
    /// Up to `count` copies from `make`.
    pub fn new(make: impl Fn() -> Box<dyn Env> + Send + 'a, count: usize) -> Self {
        let first = make();
        Self { make: Box::new(make), spec: first.spec(), envs: vec![first], count }
    }
}

/// A batch cannot hold an observation of another kind or size.
#[inline(always)]
fn observe(env: &dyn Env, spec: &Spec, batch: &mut Batch, row: usize) -> Result<(), EnvError> {
    check_failure(env)?;
    let observation = env.observation();
    if !spec.observations.fits(observation) {
        return Err(bad_observation(observation, &spec.observations));
    }
    batch.put(row, observation);
    Ok(())
}

impl VecEnv for SyncVecEnv<'_> {
    fn spec(&self) -> &Spec {
        &self.spec
    }

    fn count(&self) -> usize {
        self.count
    }

    fn reset(
        &mut self,
        copies: &[usize],
        streams: &mut [Stream],
        observations: &mut Batch,
    ) -> Result<(), EnvError> {
        for &copy in copies {
            self.envs.resize_with(self.envs.len().max(copy + 1), &self.make);
            let env = &mut *self.envs[copy];
            env.reset(&mut streams[copy]);
            observe(env, &self.spec, observations, copy)?;
        }
        Ok(())
    }

    fn step(
        &mut self,
        copies: &[usize],
        actions: &Batch,
        streams: &mut [Stream],
        outcomes: &mut Outcomes,
    ) -> Result<(), EnvError> {
        for &copy in copies {
            let env = &mut *self.envs[copy];
            outcomes.steps[copy] = env.step(actions.get(copy), &mut streams[copy]);
            outcomes.shaped_rewards[copy] = env.shaped_reward();
            observe(env, &self.spec, &mut outcomes.observations, copy)?;
        }
        Ok(())
    }

    fn is_repeatable(&self) -> bool {
        self.envs[0].is_repeatable()
    }

    fn info(&mut self, copy: usize) -> Result<Info, EnvError> {
        Ok(self.envs[copy].info())
    }

    fn scalar(&self, copy: usize) -> Option<&dyn Env> {
        self.envs.get(copy).map(Box::as_ref)
    }
}
