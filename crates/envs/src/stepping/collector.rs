//! The training copies of an environment, each restarted after its episode has ended.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::trail::{SavedEnv, Trail};
use crate::{Batch, EnvError, Episode, Purpose, Seed, Spec, Transition, Value, VecEnv, VecRunner};

/// The training environments of one run.
///
/// A copy is reset only when its next action is needed. Until then it is idle, and validation may
/// [borrow](Self::lend) it without changing what training sees.
pub struct Collector<'a> {
    envs: Box<dyn VecEnv + 'a>,
    runner: VecRunner,
    trails: Vec<Trail>,
    copies: Vec<usize>,
    idle: Vec<usize>,
    /// The copies that have made a step which is not yet taken.
    stepped: Range<usize>,
    is_disturbed: bool,
    steps_together: bool,
}

/// What [`Collector::restore`] needs to bring every copy back to the middle of its episode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CollectorState {
    envs: Vec<SavedEnv>,
}

impl<'a> Collector<'a> {
    /// Gives each copy its own stream of `seed`.
    pub fn new(envs: Box<dyn VecEnv + 'a>, seed: Seed) -> Self {
        let copies = Vec::from_iter(0..envs.count());
        let streams = copies.iter().map(|&copy| seed.stream(Purpose::Training(copy as u64)));
        let trails = streams.clone().map(|origin| Trail::new(&*envs, origin)).collect();
        let runner = VecRunner::new(envs.spec(), streams.collect());
        Self {
            steps_together: envs.steps_together(),
            envs,
            runner,
            trails,
            idle: copies.clone(),
            copies,
            stepped: 0..0,
            is_disturbed: false,
        }
    }

    /// The environment's spaces and its own step limit.
    pub fn spec(&self) -> &Spec {
        self.runner.spec()
    }

    /// The copies, for what they can tell beside their steps.
    pub fn envs(&mut self) -> &mut dyn VecEnv {
        &mut *self.envs
    }

    /// Truncates episodes after `limit` steps, if that is sooner than the environment's own limit.
    /// A limit of 0 changes nothing.
    pub fn limit_episodes(&mut self, limit: u64) {
        if limit > 0 {
            self.runner.limit_episodes(limit);
        }
    }

    /// Starts an episode in each idle copy.
    #[inline]
    pub fn start_episodes(&mut self) -> Result<(), EnvError> {
        if !self.idle.is_empty() {
            self.idle.iter().for_each(|&copy| self.trails[copy].restart(self.runner.stream(copy)));
            self.runner.reset(&mut *self.envs, &self.idle)?;
            self.idle.clear();
        }
        Ok(())
    }

    /// The observation that each copy awaits an action for.
    #[inline]
    pub fn observations(&self) -> &Batch {
        self.runner.observations()
    }

    /// Steps `copies` together. Each of those steps must then be [taken](Self::take).
    ///
    /// Where none can [stay behind](VecEnv::steps_together), the later copies step too.
    #[inline(always)]
    pub fn step(&mut self, mut copies: Range<usize>, actions: &Batch) -> Result<(), EnvError> {
        if self.steps_together {
            copies.end = self.copies.len();
        }
        self.runner.step(&mut *self.envs, &self.copies[copies.clone()], actions)?;
        self.stepped = copies;
        Ok(())
    }

    /// Whether some copy has made a step that is not yet taken.
    #[inline]
    pub fn has_untaken_steps(&self) -> bool {
        !self.stepped.is_empty()
    }

    /// The step that `action` made in `copy`, and the episode if it ended. Copies are taken in order.
    #[inline(always)]
    pub fn take<'b>(
        &'b mut self,
        copy: usize,
        action: Value<'b>,
    ) -> Result<(Transition<'b>, Option<Episode>), EnvError> {
        assert_eq!(self.stepped.next(), Some(copy), "the copy has not stepped");
        let (transition, ended) = self.runner.take(copy, action)?;
        match ended {
            Some(_) => self.idle.push(copy),
            None => self.trails[copy].record(action),
        }
        Ok((transition, ended))
    }

    /// Whether some copy is between two episodes.
    #[inline]
    pub fn has_idle_copy(&self) -> bool {
        !self.idle.is_empty()
    }

    /// Whether a copy can be [lent](Self::lend) without disturbing training.
    #[inline]
    pub fn can_lend(&self) -> bool {
        if self.steps_together {
            self.idle.len() == self.copies.len()
        } else {
            self.has_idle_copy()
        }
    }

    /// A copy for other episodes to be played on: an idle one, or else one that this [disturbs](Self::is_disturbed).
    pub fn lend(&mut self) -> (&mut dyn VecEnv, usize) {
        self.is_disturbed |= !self.can_lend();
        (&mut *self.envs, self.idle.iter().copied().min().unwrap_or(0))
    }

    /// Whether a copy was lent in mid-episode, so that training needs a [restore](Self::restore).
    pub fn is_disturbed(&self) -> bool {
        self.is_disturbed
    }

    /// Where every copy is, as the actions that led it there. It asks nothing of them.
    pub fn save(&self) -> CollectorState {
        let envs =
            self.trails.iter().enumerate().map(|(copy, trail)| trail.save(&self.runner, copy));
        CollectorState { envs: envs.collect() }
    }

    /// Replays the saved episodes, and returns whether every one came back exactly.
    ///
    /// A copy whose episode did not will start a fresh one on its saved stream. That happens if it
    /// is not [repeatable](VecEnv::is_repeatable), or if the episode was over a million steps long.
    pub fn restore(&mut self, state: CollectorState) -> Result<bool, EnvError> {
        let (saved, present) = (state.envs.len(), self.copies.len());
        if saved != present {
            return Err(EnvError::State(format!("it is of {saved} copies, not {present}")));
        }
        state
            .envs
            .iter()
            .try_for_each(|saved| saved.check(self.spec()))
            .map_err(EnvError::State)?;
        let mut exact = true;
        for (copy, (trail, saved)) in self.trails.iter_mut().zip(&state.envs).enumerate() {
            exact &= trail.restore(&mut self.runner, &mut *self.envs, copy, saved);
        }
        self.idle = Vec::from_iter((0..present).filter(|&copy| !self.runner.is_running(copy)));
        (self.stepped, self.is_disturbed) = (0..0, false);
        Ok(exact)
    }
}
