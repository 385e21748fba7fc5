//! Playing episodes of one environment.

use serde::{Deserialize, Serialize};

use crate::{Env, Spec, Status, Step, Stream, Value};

/// A fault of an environment, or of the code that steps it.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EnvError {
    /// A step came after the last one of an episode.
    #[error("the episode has ended; reset before stepping again")]
    Ended,
    /// The action is not in the action space.
    #[error("the action {0} is not in the environment's action space")]
    Action(String),
    /// The observation is not in the observation space, or is not finite.
    #[error("the environment gave the observation {0}, which is not a finite value of its space")]
    Observation(String),
    /// The reward is not finite.
    #[error("the environment gave the reward {0}")]
    Reward(f64),
}

/// The totals of an episode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    /// The undiscounted sum of the environment's rewards.
    pub score: f64,
    /// The number of steps.
    pub length: u64,
}

/// An environment with its random stream, its step limit and the episode under way.
pub struct Runner {
    env: Box<dyn Env>,
    spec: Spec,
    stream: Stream,
    episode: Episode,
    status: Status,
}

impl Runner {
    /// Starts the first episode.
    pub fn start(env: Box<dyn Env>, stream: Stream) -> Result<Self, EnvError> {
        let mut runner = Self {
            spec: env.spec(),
            env,
            stream,
            episode: Episode::default(),
            status: Status::Running,
        };
        runner.reset()?;
        Ok(runner)
    }

    /// Starts another episode, further along the same stream.
    pub fn reset(&mut self) -> Result<(), EnvError> {
        self.env.reset(&mut self.stream);
        self.episode = Episode::default();
        self.status = Status::Running;
        self.check_observation()
    }

    /// Takes one step. A task that ends on the last allowed step is terminated, not truncated.
    pub fn step(&mut self, action: Value<'_>) -> Result<Step, EnvError> {
        if self.status != Status::Running {
            return Err(EnvError::Ended);
        }
        if !self.spec.actions.fits(action) {
            return Err(EnvError::Action(describe(action)));
        }
        let Step { reward, status } = self.env.step(action, &mut self.stream);
        if !reward.is_finite() {
            return Err(EnvError::Reward(reward));
        }
        self.check_observation()?;
        self.episode.score += reward;
        self.episode.length += 1;
        self.status = match status {
            Status::Running if self.episode.length >= self.spec.step_limit => Status::Truncated,
            status => status,
        };
        Ok(Step { reward, status: self.status })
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

    fn check_observation(&self) -> Result<(), EnvError> {
        let observation = self.observation();
        let finite = match observation {
            Value::Index(_) => true,
            Value::Vector(vector) => vector.iter().all(|value| value.is_finite()),
        };
        if finite && self.spec.observations.fits(observation) {
            Ok(())
        } else {
            Err(EnvError::Observation(describe(observation)))
        }
    }
}

fn describe(value: Value<'_>) -> String {
    match value {
        Value::Index(index) => index.to_string(),
        Value::Vector(vector) => format!("{vector:?}"),
    }
}
