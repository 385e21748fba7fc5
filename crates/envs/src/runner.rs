//! Playing episodes of one environment.

use serde::{Deserialize, Serialize};

use crate::{Env, Space, Spec, Status, Step, Stream, Value};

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
    /// The observation is a vector of the wrong length.
    #[error(
        "the environment gave {found} numbers as its observation, but its space has {expected}"
    )]
    ObservationSize {
        /// The length of the observation.
        found: usize,
        /// The length that the space has.
        expected: usize,
    },
    /// The reward is not finite.
    #[error("the environment gave the reward {0}")]
    Reward(f64),
    /// The environment reported a [failure](Env::failure).
    #[error("{0}")]
    Failed(String),
    /// A saved state is not of these environments.
    #[error("the saved state does not fit the environment: {0}")]
    State(String),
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
    step_limit: u64,
    stream: Stream,
    episode: Episode,
    status: Status,
}

impl Runner {
    /// Starts the first episode.
    pub fn start(env: Box<dyn Env>, stream: Stream) -> Result<Self, EnvError> {
        let spec = env.spec();
        let mut runner = Self {
            step_limit: spec.step_limit,
            spec,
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
        check_failure(&*self.env)?;
        checked_observation(&*self.env, &self.spec).map(drop)
    }

    /// Takes one step. A task that ends on the last allowed step is terminated, not truncated.
    pub fn step(&mut self, action: Value<'_>) -> Result<Step, EnvError> {
        self.step_and_observe(action).map(|(step, _)| step)
    }

    #[inline(always)]
    pub(crate) fn step_and_observe(
        &mut self,
        action: Value<'_>,
    ) -> Result<(Step, Value<'_>), EnvError> {
        if self.status != Status::Running {
            return Err(EnvError::Ended);
        }
        if !self.spec.actions.fits(action) {
            return Err(EnvError::Action(describe(action)));
        }
        let Step { reward, status } = self.env.step(action, &mut self.stream);
        check_failure(&*self.env)?;
        if !reward.is_finite() {
            return Err(EnvError::Reward(reward));
        }
        let observation = checked_observation(&*self.env, &self.spec)?;
        self.episode.score += reward;
        self.episode.length += 1;
        self.status = match status {
            Status::Running if self.episode.length >= self.step_limit => Status::Truncated,
            status => status,
        };
        Ok((Step { reward, status: self.status }, observation))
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

    /// Truncates episodes after `limit` steps, unless the environment's own limit comes sooner.
    pub(crate) fn limit_episodes(&mut self, limit: u64) {
        self.step_limit = limit.min(self.spec.step_limit);
    }
}

#[inline]
fn check_failure(env: &dyn Env) -> Result<(), EnvError> {
    env.failure().map_or(Ok(()), |message| Err(EnvError::Failed(message)))
}

#[inline(always)]
fn checked_observation<'a>(env: &'a dyn Env, spec: &Spec) -> Result<Value<'a>, EnvError> {
    let observation = env.observation();
    let finite = match observation {
        Value::Index(_) => true,
        Value::Vector(vector) => vector.iter().all(|value| value.is_finite()),
    };
    if finite && spec.observations.fits(observation) {
        Ok(observation)
    } else {
        Err(bad_observation(observation, &spec.observations))
    }
}

#[cold]
fn bad_observation(observation: Value<'_>, space: &Space) -> EnvError {
    match (observation, space) {
        (Value::Vector(vector), Space::Box { low, .. }) if vector.len() != low.len() => {
            EnvError::ObservationSize { found: vector.len(), expected: low.len() }
        }
        _ => EnvError::Observation(describe(observation)),
    }
}

#[cold]
fn describe(value: Value<'_>) -> String {
    const MOST_SHOWN: usize = 16;
    match value {
        Value::Index(index) => index.to_string(),
        Value::Vector(vector) if vector.len() > MOST_SHOWN => {
            let shown = vector.iter().position(|value| !value.is_finite()).unwrap_or(0);
            format!("of {} numbers with {} at index {shown}", vector.len(), vector[shown])
        }
        Value::Vector(vector) => format!("{vector:?}"),
    }
}
