//! Several copies of an environment, each restarted as its episode ends.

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
    /// What it got.
    pub reward: f64,
    /// What the action led to: never the observation after a reset.
    pub next: Value<'a>,
    /// How the step left the episode.
    pub status: Status,
}

/// The training environments of one run.
pub struct Group {
    runners: Vec<Runner>,
    observations: Batch,
    /// The observations before and after the latest step, which a reset must not overwrite.
    latest: Batch,
}

impl Group {
    /// Starts `count` environments, each on its own stream of `seed`.
    ///
    /// # Panics
    /// If `count` is 0.
    pub fn start(make: MakeEnv<'_>, count: usize, seed: Seed) -> Result<Self, EnvError> {
        let runners = (0..count as u64)
            .map(|index| Runner::start(make(), seed.stream(Purpose::Training(index))))
            .collect::<Result<Vec<_>, _>>()?;
        let latest = Batch::new(&runners[0].spec().observations);
        let mut observations = latest.clone();
        for runner in &runners {
            observations.push(runner.observation());
        }
        Ok(Self { runners, observations, latest })
    }

    /// The environment's spaces and step limit.
    pub fn spec(&self) -> &Spec {
        self.runners[0].spec()
    }

    /// The observation that each environment awaits an action for.
    pub fn observations(&self) -> &Batch {
        &self.observations
    }

    /// Steps environment `env`. Also returns its episode, if this step ended it.
    pub fn step<'a>(
        &'a mut self,
        env: usize,
        action: Value<'a>,
    ) -> Result<(Transition<'a>, Option<Episode>), EnvError> {
        let runner = &mut self.runners[env];
        let Step { reward, status } = runner.step(action)?;
        self.latest.put(0, self.observations.get(env));
        self.latest.put(1, runner.observation());
        let ended = (status != Status::Running).then(|| runner.episode());
        if ended.is_some() {
            runner.reset()?;
        }
        self.observations.put(env, runner.observation());
        let (observation, next) = (self.latest.get(0), self.latest.get(1));
        Ok((Transition { env, observation, action, reward, next, status }, ended))
    }
}
