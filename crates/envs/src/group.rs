//! Several copies of an environment, each restarted as its episode ends.

use serde::{Deserialize, Serialize};

use crate::trail::{SavedEnv, Trail};
use crate::{Batch, EnvError, Episode, MakeEnv, Purpose, Runner, Seed, Spec, Status, Step, Value};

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

/// The training environments of one run.
pub struct Group {
    members: Vec<Member>,
    observations: Batch,
    /// The observations before and after the latest step, which a reset must not overwrite.
    latest: Batch,
}

struct Member {
    runner: Runner,
    trail: Trail,
}

/// What [`Group::restore`] needs to bring every environment back to the middle of its episode.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupState {
    envs: Vec<SavedEnv>,
}

impl Group {
    /// Starts `count` environments, each on its own stream of `seed`.
    ///
    /// # Panics
    /// If `count` is 0.
    pub fn start(make: MakeEnv<'_>, count: usize, seed: Seed) -> Result<Self, EnvError> {
        let start = |index| {
            let stream = seed.stream(Purpose::Training(index));
            let runner = Runner::start(make(), stream.clone())?;
            Ok(Member { trail: Trail::new(&runner, stream), runner })
        };
        let members = (0..count as u64).map(start).collect::<Result<Vec<_>, _>>()?;
        let latest = Batch::new(&members[0].runner.spec().observations);
        let mut observations = latest.clone();
        for member in &members {
            observations.push(member.runner.observation());
        }
        Ok(Self { members, observations, latest })
    }

    /// The environment's spaces and its own step limit.
    pub fn spec(&self) -> &Spec {
        self.members[0].runner.spec()
    }

    /// The observation that each environment awaits an action for.
    #[inline]
    pub fn observations(&self) -> &Batch {
        &self.observations
    }

    /// Truncates episodes after `limit` steps, if that is sooner than the environment's own limit.
    /// A limit of 0 changes nothing.
    pub fn limit_episodes(&mut self, limit: u64) {
        if limit > 0 {
            self.members.iter_mut().for_each(|member| member.runner.limit_episodes(limit));
        }
    }

    /// Steps environment `env`. Also returns its episode, if this step ended it.
    #[inline]
    pub fn step<'a>(
        &'a mut self,
        env: usize,
        action: Value<'a>,
    ) -> Result<(Transition<'a>, Option<Episode>), EnvError> {
        let Member { runner, trail } = &mut self.members[env];
        let (Step { reward, status }, next) = runner.step_and_observe(action)?;
        self.latest.put(0, self.observations.get(env));
        self.latest.put(1, next);
        self.observations.put(env, next);
        let reward = runner.env().shaped_reward().unwrap_or(reward);
        if !reward.is_finite() {
            return Err(EnvError::Reward(reward));
        }
        let ended = (status != Status::Running).then(|| runner.episode());
        if ended.is_some() {
            trail.restart(runner.stream());
            runner.reset()?;
            self.observations.put(env, runner.observation());
        } else {
            trail.record(action);
        }
        let (observation, next) = (self.latest.get(0), self.latest.get(1));
        Ok((Transition { env, observation, action, reward, next, status }, ended))
    }

    /// Where every environment is, as the actions that led it there. It asks nothing of them.
    pub fn save(&self) -> GroupState {
        let members = self.members.iter().zip(self.observations.iter());
        let envs = members.map(|(member, seen)| member.trail.save(&member.runner, seen));
        GroupState { envs: envs.collect() }
    }

    /// Replays the saved episodes, and returns whether every environment came back exactly.
    ///
    /// One that did not starts a fresh episode on its saved stream. That happens if it is not
    /// [repeatable](crate::Env::is_repeatable), or if its episode was over a million steps long.
    pub fn restore(&mut self, state: GroupState) -> Result<bool, EnvError> {
        let (saved, present) = (state.envs.len(), self.members.len());
        if saved != present {
            return Err(EnvError::State(format!("it is of {saved} copies, not {present}")));
        }
        state
            .envs
            .iter()
            .try_for_each(|saved| saved.check(self.spec()))
            .map_err(EnvError::State)?;
        let mut exact = true;
        for (env, saved) in state.envs.iter().enumerate() {
            let Member { runner, trail } = &mut self.members[env];
            exact &= trail.restore(runner, saved)?;
            self.observations.put(env, runner.observation());
        }
        Ok(exact)
    }
}
