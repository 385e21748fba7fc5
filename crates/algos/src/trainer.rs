//! The one loop: act, step, observe, report.

use std::{
    io,
    sync::atomic::{AtomicBool, Ordering},
};

use bellows_envs::{Batch, Episode, Group, MakeEnv, Seed};
use serde::{Deserialize, Serialize};

use crate::{Agent, Fault, Policy, TrainError, Validation, Verdict, validation::Validator};

/// How long to train: until either limit is reached. A limit of 0 is no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Budget {
    /// Steps, summed over the environments.
    pub steps: u64,
    /// Finished episodes.
    pub episodes: u64,
}

impl Budget {
    fn is_spent(self, progress: &Progress) -> bool {
        let reached = |limit: u64, count: u64| limit > 0 && count >= limit;
        reached(self.steps, progress.steps) || reached(self.episodes, progress.episodes)
    }
}

/// The counts of a run so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    /// Training steps.
    pub steps: u64,
    /// Finished training episodes.
    pub episodes: u64,
    /// The sum of their scores.
    pub total_score: f64,
    /// Learning updates.
    pub updates: u64,
    /// Steps of validation episodes, which `steps` does not include.
    pub validation_steps: u64,
    /// The step of the best policy by validation, once there is one.
    pub best_step: Option<u64>,
}

/// Something that happened in training.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Event<'a> {
    /// A training episode ended, either way.
    Episode(Episode),
    /// The values for the agent's [`metric_names`](Agent::metric_names).
    Metrics(&'a [Option<f64>]),
    /// The greedy policy was validated.
    Validation(Verdict),
}

/// Is told what happens: a log or a display.
pub trait Sink {
    /// Records `event`, which happened at `progress`.
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()>;
}

/// Why training ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ending {
    /// The budget was spent.
    Budget,
    /// Validation reached its goal.
    Solved,
    /// It was asked to stop.
    Interrupted,
}

/// An agent, its environments, and how far they have come.
pub struct Trainer<'a> {
    agent: Box<dyn Agent>,
    make: MakeEnv<'a>,
    envs: Group,
    /// Chosen for all environments at once, and then used one by one.
    actions: Batch,
    validator: Validator,
    progress: Progress,
}

impl<'a> Trainer<'a> {
    /// Starts `count` environments for `agent`.
    pub fn new(
        agent: Box<dyn Agent>,
        make: MakeEnv<'a>,
        count: usize,
        validation: Validation,
        seed: Seed,
    ) -> Result<Self, TrainError> {
        let envs = Group::start(make, count, seed)
            .map_err(|error| TrainError { step: 0, fault: error.into() })?;
        let (actions, validator) =
            (Batch::new(&envs.spec().actions), Validator::new(validation, seed));
        Ok(Self { agent, make, envs, actions, validator, progress: Progress::default() })
    }

    /// Trains until the budget is spent, the task is solved or `stop` is set.
    pub fn run(
        &mut self,
        budget: Budget,
        sinks: &mut [&mut dyn Sink],
        stop: &AtomicBool,
    ) -> Result<Ending, TrainError> {
        loop {
            if self.validator.is_solved() {
                return Ok(Ending::Solved);
            } else if stop.load(Ordering::Relaxed) {
                return Ok(Ending::Interrupted);
            } else if budget.is_spent(&self.progress) {
                return Ok(Ending::Budget);
            }
            let step = self.progress.steps + 1;
            self.step(budget, sinks, stop).map_err(|fault| TrainError { step, fault })?;
        }
    }

    fn step(
        &mut self,
        budget: Budget,
        sinks: &mut [&mut dyn Sink],
        stop: &AtomicBool,
    ) -> Result<(), Fault> {
        let progress = &mut self.progress;
        let mut tell = |progress: &Progress, event: Event<'_>| {
            sinks.iter_mut().try_for_each(|sink| sink.record(progress, event))
        };

        let env = (progress.steps % self.envs.observations().len() as u64) as usize;
        if env == 0 {
            self.agent.act(self.envs.observations(), &mut self.actions)?;
        }
        let (transition, ended) = self.envs.step(env, self.actions.get(env))?;
        self.agent.observe(&transition)?;
        progress.steps += 1;
        progress.updates = self.agent.updates();

        if let Some(episode) = ended {
            progress.episodes += 1;
            progress.total_score += episode.score;
            tell(progress, Event::Episode(episode))?;
        }
        let is_last = budget.is_spent(progress);
        if is_last || metrics_are_due(progress.steps) {
            let metrics = self.agent.metrics()?;
            if let Some(broken) =
                metrics.iter().position(|value| value.is_some_and(|value| !value.is_finite()))
            {
                return Err(Fault::Diverged(self.agent.metric_names()[broken]));
            }
            tell(progress, Event::Metrics(&metrics))?;
        }
        if self.validator.is_due(progress.steps, is_last) {
            let verdict = self.validator.validate(self.agent.policy(), self.make, stop)?;
            progress.validation_steps = self.validator.steps;
            if verdict.is_some_and(|verdict| verdict.kept) {
                progress.best_step = Some(progress.steps);
            }
            verdict.map_or(Ok(()), |verdict| tell(progress, Event::Validation(verdict)))?;
        }
        Ok(())
    }

    /// The counts so far.
    pub fn progress(&self) -> Progress {
        self.progress
    }

    /// The agent, with its latest policy.
    pub fn agent(&self) -> &dyn Agent {
        self.agent.as_ref()
    }

    /// The best policy by validation, if any has been validated.
    pub fn best_policy(&self) -> Option<Policy> {
        self.validator.best.as_ref().map(|(_, policy)| policy.clone())
    }
}

/// Every 10 steps up to 10,000, then 900 times for each further power of ten, so logs stay small.
fn metrics_are_due(step: u64) -> bool {
    step.is_multiple_of(10_u64.pow(step.ilog10().saturating_sub(2).max(1)))
}
