//! Playing episodes of one environment.

use serde::{Deserialize, Serialize};

use crate::{
    Env, EnvError, Spec, Status, Step, Stream, Value,
    contract::{
        check_action, check_allowed, check_failure, check_observation, check_reward,
        check_some_allowed,
    },
};

/// The totals of an episode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// The undiscounted sum of the environment's rewards.
    pub score: f64,
    /// The number of steps.
    pub length: u64,
}

impl Episode {
    /// Counts `step`, and gives its status under `step_limit`. A task that ends on the last allowed
    /// step is terminated, not truncated.
    #[inline(always)]
    pub(crate) fn count(&mut self, step: Step, step_limit: u64) -> Status {
        self.score += step.reward;
        self.length += 1;
        match step.status {
            Status::Running if self.length >= step_limit => Status::Truncated,
            status => status,
        }
    }
}

/// An environment with its random stream, its step limit and the episode under way.
pub struct Runner {
    env: Box<dyn Env>,
    spec: Spec,
    stream: Stream,
    episode: Episode,
    status: Status,
    has_mask: bool,
}

impl Runner {
    /// Starts the first episode.
    pub fn start(env: Box<dyn Env>, stream: Stream) -> Result<Self, EnvError> {
        let (spec, episode) = (env.spec(), Episode::default());
        let has_mask = spec.observations.has_mask();
        let mut runner = Self { spec, env, stream, episode, status: Status::Running, has_mask };
        runner.reset()?;
        Ok(runner)
    }

    /// Starts another episode, further along the same stream.
    pub fn reset(&mut self) -> Result<(), EnvError> {
        self.env.reset(&mut self.stream);
        self.episode = Episode::default();
        self.status = Status::Running;
        check_failure(&*self.env)?;
        check_observation(self.env.observation(), &self.spec.observations)?;
        self.check_mask()
    }

    /// Takes one step.
    pub fn step(&mut self, action: Value<'_>) -> Result<Step, EnvError> {
        if self.status != Status::Running {
            return Err(EnvError::Ended);
        }
        check_action(action, &self.spec.actions)?;
        if self.has_mask {
            check_allowed(action, self.env.observation(), &self.spec.actions)?;
        }
        let step = self.env.step(action, &mut self.stream);
        check_failure(&*self.env)?;
        check_reward(step.reward)?;
        check_observation(self.env.observation(), &self.spec.observations)?;
        self.status = self.episode.count(step, self.spec.longest_episode());
        self.check_mask()?;
        Ok(Step { status: self.status, ..step })
    }

    #[inline(always)]
    fn check_mask(&self) -> Result<(), EnvError> {
        if self.has_mask && self.status == Status::Running {
            check_some_allowed(self.env.observation(), &self.spec.actions)?;
        }
        Ok(())
    }

    /// The present observation.
    pub fn observation(&self) -> Value<'_> {
        self.env.observation()
    }

    /// The totals of the present episode so far.
    pub fn episode(&self) -> Episode {
        self.episode
    }

    /// How the last step left the episode.
    pub fn status(&self) -> Status {
        self.status
    }

    /// The environment's spaces and step limit.
    pub fn spec(&self) -> &Spec {
        &self.spec
    }

    /// The environment, for its picture or its model.
    pub fn env(&self) -> &dyn Env {
        &*self.env
    }

    pub(crate) fn stream(&self) -> &Stream {
        &self.stream
    }

    /// Starts an episode on another stream.
    pub(crate) fn reset_on(&mut self, stream: Stream) -> Result<(), EnvError> {
        self.stream = stream;
        self.reset()
    }
}
