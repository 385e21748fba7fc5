//! Playing episodes in a batch of copies.

use crate::{
    Batch, EnvError, Episode, Outcomes, Space, Spec, Status, Stream, Value, VecEnv,
    contract::{check_action, check_allowed, check_observation, check_reward, check_some_allowed},
};

/// One step of experience.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Transition<'a> {
    /// Which copy of the environment took the step.
    pub env: usize,
    /// What the agent saw.
    pub observation: Value<'a>,
    /// What it did.
    pub action: Value<'a>,
    /// What it got: the shaped reward, if the environment has one.
    pub reward: f64,
    /// What the action led to: never the observation after a reset.
    pub next: Value<'a>,
    /// How the step left the episode.
    pub status: Status,
}

/// The random streams, observations and episodes of the copies of a [`VecEnv`].
///
/// It does not own the copies, so training and validation can take turns on one.
pub struct VecRunner {
    spec: Spec,
    step_limit: u64,
    has_mask: bool,
    streams: Vec<Stream>,
    episodes: Vec<Episode>,
    running: Vec<bool>,
    observations: Batch,
    /// The observation before the step that was last taken.
    previous: Batch,
    outcomes: Outcomes,
}

impl VecRunner {
    /// With a stream for each copy, and no episode under way.
    pub fn new(spec: &Spec, streams: Vec<Stream>) -> Self {
        let count = streams.len();
        Self {
            spec: spec.clone(),
            step_limit: spec.longest_episode(),
            has_mask: spec.observations.has_mask(),
            streams,
            episodes: vec![Episode::default(); count],
            running: vec![false; count],
            observations: Batch::zeros(&spec.observations, count),
            previous: Batch::zeros(&spec.observations, 1),
            outcomes: Outcomes::new(spec, count),
        }
    }

    /// Truncates episodes after `limit` steps, unless the environment's own limit comes sooner.
    pub fn limit_episodes(&mut self, limit: u64) {
        self.step_limit = limit.min(self.spec.step_limit);
    }

    /// Starts an episode in each of `copies`, further along its stream.
    #[inline]
    pub fn reset(&mut self, envs: &mut dyn VecEnv, copies: &[usize]) -> Result<(), EnvError> {
        envs.reset(copies, &mut self.streams, &mut self.observations)?;
        for &copy in copies {
            check_observation(self.observations.get(copy), &self.spec.observations)?;
            if self.has_mask {
                check_some_allowed(self.observations.get(copy), &self.spec.actions)?;
            }
        }
        for &copy in copies {
            (self.episodes[copy], self.running[copy]) = (Episode::default(), true);
        }
        Ok(())
    }

    /// Steps each of `copies` by its row of `actions`. The steps count once they are [taken](Self::take).
    #[inline(always)]
    pub fn step(
        &mut self,
        envs: &mut dyn VecEnv,
        copies: &[usize],
        actions: &Batch,
    ) -> Result<(), EnvError> {
        for &copy in copies {
            if !self.running[copy] {
                return Err(EnvError::Ended);
            }
            check_action(actions.get(copy), &self.spec.actions)?;
        }
        if self.has_mask {
            self.check_masks(copies, actions)?;
        }
        envs.step(copies, actions, &mut self.streams, &mut self.outcomes)
    }

    #[inline(never)]
    fn check_masks(&self, copies: &[usize], actions: &Batch) -> Result<(), EnvError> {
        copies.iter().try_for_each(|&copy| {
            check_allowed(actions.get(copy), self.observations.get(copy), &self.spec.actions)
        })
    }

    /// Checks and counts the step that `action` made in `copy`. Also gives the episode, if it ended.
    #[inline(always)]
    pub fn take<'a>(
        &'a mut self,
        copy: usize,
        action: Value<'a>,
    ) -> Result<(Transition<'a>, Option<Episode>), EnvError> {
        let step = self.outcomes.steps[copy];
        check_reward(step.reward)?;
        let reward = self.outcomes.shaped_rewards[copy].map_or(Ok(step.reward), check_reward)?;
        let (observation, next) = advance(
            [&mut self.previous, &mut self.observations],
            &self.outcomes.observations,
            copy,
            &self.spec.observations,
        )?;

        let status = self.episodes[copy].count(step, self.step_limit);
        self.running[copy] = status == Status::Running;
        let ended = !self.running[copy];
        if self.has_mask && !ended {
            check_some_allowed(self.outcomes.observations.get(copy), &self.spec.actions)?;
        }
        let transition = Transition { env: copy, observation, action, reward, next, status };
        Ok((transition, ended.then_some(self.episodes[copy])))
    }

    /// The present observation of each copy.
    #[inline]
    pub fn observations(&self) -> &Batch {
        &self.observations
    }

    /// The totals of the episode in `copy` so far.
    pub fn episode(&self, copy: usize) -> Episode {
        self.episodes[copy]
    }

    /// Whether an episode is under way in `copy`.
    #[inline]
    pub fn is_running(&self, copy: usize) -> bool {
        self.running[copy]
    }

    /// Whether the step limit, and not the environment, ended the latest episode in `copy`.
    pub fn was_cut(&self, copy: usize) -> bool {
        !self.running[copy] && self.outcomes.steps[copy].status == Status::Running
    }

    /// The stream that `copy` draws from.
    #[inline]
    pub fn stream(&self, copy: usize) -> &Stream {
        &self.streams[copy]
    }

    /// Drops any episode in `copy`, and has the next one start on `stream`.
    pub fn rewind(&mut self, copy: usize, stream: Stream) {
        (self.streams[copy], self.running[copy]) = (stream, false);
    }

    /// The environment's spaces and its own step limit.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }
}

/// Checks the row `copy` of `next` and makes it the present one. Gives the old observation and the new.
#[inline(always)]
fn advance<'a>(
    [previous, present]: [&'a mut Batch; 2],
    next: &'a Batch,
    copy: usize,
    space: &Space,
) -> Result<(Value<'a>, Value<'a>), EnvError> {
    // A table's step is so short that asking each batch for its kind, again and again, would show.
    if let (Batch::Indices(present), Batch::Indices(next), Space::Discrete(count)) =
        (&mut *present, next, space)
        && next[copy] < *count
    {
        let old = std::mem::replace(&mut present[copy], next[copy]);
        return Ok((Value::Index(old), Value::Index(next[copy])));
    }
    let next = next.get(copy);
    check_observation(next, space)?;
    previous.put(0, present.get(copy));
    present.put(copy, next);
    Ok((previous.get(0), next))
}
