//! The adapter from environments that step one at a time to a batch of them.

mod cost;
mod thread_pool;
mod threads;

use self::cost::Cost;
use self::threads::Threads;
use crate::contract::{bad_observation, check_failure};
use crate::{Batch, Env, EnvError, Info, Outcomes, Spec, Stream, VecEnv};

/// Copies of an [`Env`] in this process. All but the first are made when they are first reset.
///
/// A call reaches each of its copies even if some fail, and returns the error of the lowest.
pub struct SyncVecEnv<'a> {
    make: Box<dyn Fn() -> Box<dyn Env> + Send + 'a>,
    envs: Vec<Box<dyn Env>>,
    count: usize,
    spec: Spec,
    threads: Threads,
    reset_cost: Cost,
    step_cost: Cost,
}

impl<'a> SyncVecEnv<'a> {
    /// Up to `count` copies from `make`, stepped in turn on the caller's thread.
    pub fn new(make: impl Fn() -> Box<dyn Env> + Send + 'a, count: usize) -> Self {
        let first = make();
        Self {
            make: Box::new(make),
            spec: first.spec(),
            envs: vec![first],
            count,
            threads: Threads::new(1),
            reset_cost: Cost::default(),
            step_cost: Cost::default(),
        }
    }

    /// Shares the copies of a call among up to `threads` threads, of which the caller's is one.
    ///
    /// That happens only while steps, or resets, take over 10 microseconds a copy: a cheaper
    /// environment starts no thread. Results are the same for any number of threads, provided that
    /// the copies share no state. A panic in any copy goes on in the caller.
    #[must_use]
    pub fn with_threads(self, threads: usize) -> Self {
        Self { threads: Threads::new(threads.min(self.count)), ..self }
    }

    #[inline(never)]
    fn timed_reset(
        &mut self,
        copies: &[usize],
        streams: &mut [Stream],
        observations: &mut Batch,
    ) -> Result<(), EnvError> {
        let Self { envs, spec, threads, reset_cost, .. } = self;
        let rows = &mut vec![(); envs.len()];
        threads
            .for_each(reset_cost, copies, envs, streams, rows, |_, env, stream| env.reset(stream));
        visit_all(copies, None, |copy| observe(&*envs[copy], spec, observations, copy))
    }

    #[inline(never)]
    fn timed_step(
        &mut self,
        copies: &[usize],
        actions: &Batch,
        streams: &mut [Stream],
        outcomes: &mut Outcomes,
    ) -> Result<(), EnvError> {
        let Self { envs, spec, threads, step_cost, .. } = self;
        let rows = &mut outcomes.steps;
        threads.for_each(step_cost, copies, envs, streams, rows, |copy, env, stream| {
            env.step(actions.get(copy), stream)
        });
        visit_all(copies, None, |copy| {
            outcomes.shaped_rewards[copy] = envs[copy].shaped_reward();
            observe(&*envs[copy], spec, &mut outcomes.observations, copy)
        })
    }
}

/// Visits every copy, and returns the error of the lowest that fails, counting one that already has.
///
/// Stopping at the first error would leave the later copies in another state than threads do.
#[inline(never)]
fn visit_all(
    copies: &[usize],
    failed: Option<(usize, EnvError)>,
    mut visit: impl FnMut(usize) -> Result<(), EnvError>,
) -> Result<(), EnvError> {
    let failures = copies.iter().filter_map(|&copy| Some((copy, visit(copy).err()?)));
    let lowest = failures.chain(failed).min_by_key(|(copy, _)| *copy);
    lowest.map_or(Ok(()), |(_, error)| Err(error))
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
        }
        if self.threads.can_share(copies) && self.reset_cost.is_due() {
            return self.timed_reset(copies, streams, observations);
        }
        let mut rest = copies.iter();
        while let Some(&copy) = rest.next() {
            let env = &mut *self.envs[copy];
            env.reset(&mut streams[copy]);
            if let Err(error) = observe(env, &self.spec, observations, copy) {
                let reset = |copy| self.reset(&[copy], streams, observations);
                return visit_all(rest.as_slice(), Some((copy, error)), reset);
            }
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
        if self.threads.can_share(copies) && self.step_cost.is_due() {
            return self.timed_step(copies, actions, streams, outcomes);
        }
        let mut rest = copies.iter();
        while let Some(&copy) = rest.next() {
            let env = &mut *self.envs[copy];
            outcomes.steps[copy] = env.step(actions.get(copy), &mut streams[copy]);
            outcomes.shaped_rewards[copy] = env.shaped_reward();
            if let Err(error) = observe(env, &self.spec, &mut outcomes.observations, copy) {
                let step = |copy| self.step(&[copy], actions, streams, outcomes);
                return visit_all(rest.as_slice(), Some((copy, error)), step);
            }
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
