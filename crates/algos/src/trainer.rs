//! The one loop: act, step, observe, report.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use bellows_envs::{Batch, Group, GroupState, MakeEnv, Seed};
use bellows_models::{Device, load_onto};
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Budget, Ending, Event, Fault, Policy, Progress, Sink, StateError, TrainError,
    Validation, validation::Validator,
};

/// Reading the clock costs as much as a step of a table, so it is read once in this many steps.
const STEPS_PER_GLANCE: u64 = 32;

type Sinks<'a, 'b> = &'a mut [&'b mut dyn Sink];

/// An agent, its environments, and how far they have come.
pub struct Trainer<'a> {
    agent: Box<dyn Agent>,
    make: MakeEnv<'a>,
    envs: Group,
    validation: Validation,
    seed: Seed,
    fully_logged_steps: u64,
    state: State,
    /// A recent policy that was seen to act, and its step.
    last_good: Option<(u64, Policy)>,
}

/// What the loop itself must remember.
#[derive(Clone, Serialize, Deserialize)]
struct State {
    progress: Progress,
    /// Chosen for all environments at once, and then used one by one from `turn`.
    actions: Batch,
    turn: usize,
    validator: Validator,
    validation_is_due: bool,
    validated_step: Option<u64>,
    logged_step: u64,
    /// The sum of the rewards since `logged_step`.
    unlogged_reward: f64,
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    state: State,
    envs: GroupState,
    #[serde(with = "serde_bytes")]
    agent: Vec<u8>,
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
        let state = State {
            progress: Progress::default(),
            actions: Batch::new(&envs.spec().actions),
            turn: 0,
            validator: Validator::default(),
            validation_is_due: false,
            validated_step: None,
            logged_step: 0,
            unlogged_reward: 0.0,
        };
        Ok(Self {
            agent,
            make,
            envs,
            validation,
            seed,
            fully_logged_steps: 0,
            state,
            last_good: None,
        })
    }

    /// Truncates training episodes, but not validation's, after `limit` steps. 0 changes nothing.
    pub fn limit_episodes(&mut self, limit: u64) {
        self.envs.limit_episodes(limit);
    }

    /// Reports the metrics at each of the first `steps` steps, before they are thinned.
    pub fn log_fully(&mut self, steps: u64) {
        self.fully_logged_steps = steps;
    }

    /// Validates the policy before any training, so that a trained one is kept until it is beaten.
    pub fn validate_first(&mut self) {
        self.state.validation_is_due = self.validation.is_on();
    }

    /// Trains until the budget is spent, the task is solved or `stop` is set.
    pub fn run(
        &mut self,
        budget: Budget,
        sinks: Sinks<'_, '_>,
        stop: &AtomicBool,
    ) -> Result<Ending, TrainError> {
        let ending = self.advance(budget, sinks, stop, None)?.expect("there is no pause");
        self.close(ending, sinks, stop)
    }

    /// [`run`](Self::run) without its [`close`](Self::close). Returns `None` if it paused at `pause`.
    ///
    /// Where and why it returns has no effect on what follows, so this is the time to [`save`](Self::save).
    pub fn advance(
        &mut self,
        budget: Budget,
        sinks: Sinks<'_, '_>,
        stop: &AtomicBool,
        pause: Option<Instant>,
    ) -> Result<Option<Ending>, TrainError> {
        let mut steps_taken = 0_u64;
        let ending = loop {
            let step = self.state.progress.steps;
            if self.state.validation_is_due {
                self.validate(sinks, stop).map_err(|fault| TrainError { step, fault })?;
            }
            let glances = steps_taken > 0 && steps_taken.is_multiple_of(STEPS_PER_GLANCE);
            if self.is_solved() {
                break Some(Ending::Solved);
            } else if stop.load(Ordering::Relaxed) {
                break Some(Ending::Interrupted);
            } else if budget.is_spent(&self.state.progress) {
                break Some(Ending::Budget);
            } else if glances && pause.is_some_and(|pause| Instant::now() >= pause) {
                break None;
            }
            self.step(sinks).map_err(|fault| TrainError { step: step + 1, fault })?;
            steps_taken += 1;
        };
        // No action has yet shown whether the latest update diverged.
        let fault = match self.agent.policy().values() {
            Ok(values) if values.iter().all(|value| value.is_finite()) => return Ok(ending),
            Ok(_) => Fault::Diverged("latest update"),
            Err(fault) => fault,
        };
        Err(TrainError { step: self.state.progress.steps, fault })
    }

    /// At the end of a budget, logs and validates the last step too, so that no training goes unused.
    pub fn close(
        &mut self,
        ending: Ending,
        sinks: Sinks<'_, '_>,
        stop: &AtomicBool,
    ) -> Result<Ending, TrainError> {
        if ending != Ending::Budget {
            return Ok(ending);
        }
        let step = self.state.progress.steps;
        let mut close = || {
            if self.state.logged_step < step {
                self.log(sinks)?;
            }
            if self.validation.is_on() && self.state.validated_step != Some(step) {
                self.state.validation_is_due = true;
                self.validate(sinks, stop)?;
            }
            Ok(match self.state.validation_is_due {
                true => Ending::Interrupted,
                false if self.is_solved() => Ending::Solved,
                false => Ending::Budget,
            })
        };
        close().map_err(|fault| TrainError { step, fault })
    }

    fn step(&mut self, sinks: Sinks<'_, '_>) -> Result<(), Fault> {
        let state = &mut self.state;
        if state.turn == 0 {
            self.agent.act(self.envs.observations(), &mut state.actions)?;
            let step = state.progress.steps;
            let is_stale = self.last_good.as_ref().is_none_or(|(then, _)| step > then + then / 10);
            if is_stale && state.validator.best.is_none() {
                self.last_good = Some((step, self.agent.policy()));
            }
        }
        let (transition, ended) = self.envs.step(state.turn, state.actions.get(state.turn))?;
        self.agent.observe(&transition)?;
        state.unlogged_reward += transition.reward;
        state.turn = if state.turn + 1 < state.actions.len() { state.turn + 1 } else { 0 };

        let progress = &mut state.progress;
        progress.steps += 1;
        progress.updates = self.agent.updates();
        state.validation_is_due = progress.steps.is_multiple_of(self.validation.every);
        if let Some(episode) = ended {
            progress.episodes += 1;
            progress.total_score += episode.score;
            state.validation_is_due |=
                progress.episodes.is_multiple_of(self.validation.every_episodes);
            tell(sinks, progress, Event::Episode(episode))?;
        }
        if progress.steps <= self.fully_logged_steps || metrics_are_due(progress.steps) {
            self.log(sinks)?;
        }
        Ok(())
    }

    fn log(&mut self, sinks: Sinks<'_, '_>) -> Result<(), Fault> {
        let state = &mut self.state;
        let mut metrics = self.agent.metrics()?;
        let is_broken = |value: &Option<f64>| value.is_some_and(|value| !value.is_finite());
        if let Some(broken) = metrics.iter().position(is_broken) {
            return Err(Fault::Diverged(self.agent.metric_names()[broken]));
        }
        metrics
            .push(Some(state.unlogged_reward / (state.progress.steps - state.logged_step) as f64));
        (state.logged_step, state.unlogged_reward) = (state.progress.steps, 0.0);
        tell(sinks, &state.progress, Event::Metrics(&metrics))
    }

    /// Stays due if `stop` cuts it short.
    fn validate(&mut self, sinks: Sinks<'_, '_>, stop: &AtomicBool) -> Result<(), Fault> {
        let State { progress, validator, validation_is_due, validated_step, .. } = &mut self.state;
        let verdict = validator.validate(
            self.agent.policy(),
            &self.validation,
            self.seed,
            self.make,
            stop,
        )?;
        let Some(verdict) = verdict else { return Ok(()) };
        progress.validation_steps = validator.steps;
        if verdict.kept {
            progress.best_step = Some(progress.steps);
            if verdict.mean >= self.validation.solved {
                progress.solved_step.get_or_insert(progress.steps);
            }
        }
        (*validation_is_due, *validated_step) = (false, Some(progress.steps));
        tell(sinks, progress, Event::Validation(verdict))
    }

    fn is_solved(&self) -> bool {
        self.state.validator.best.as_ref().is_some_and(|(mean, _)| *mean >= self.validation.stop_at)
    }

    /// Everything that decides how training goes on, apart from the settings.
    pub fn save(&self) -> Result<Vec<u8>, StateError> {
        let (state, envs) = (self.state.clone(), self.envs.save());
        Ok(rmp_serde::to_vec_named(&Checkpoint { state, envs, agent: self.agent.save()? })?)
    }

    /// Takes up where a trainer with the same settings was [saved](Self::save).
    ///
    /// Returns whether the episodes under way go on too. If not, fresh ones have started.
    pub fn restore(&mut self, bytes: &[u8], device: &Device) -> Result<bool, StateError> {
        let envs = load_onto(device, || {
            let checkpoint: Checkpoint = rmp_serde::from_slice(bytes)?;
            self.agent.restore(&checkpoint.agent)?;
            self.state = checkpoint.state;
            Ok::<_, StateError>(checkpoint.envs)
        })?;
        let is_exact = self.envs.restore(envs)?;
        if !is_exact {
            self.agent.abandon_episodes();
            self.state.turn = 0;
        }
        Ok(is_exact)
    }

    /// The agent's metrics, and then the mean reward per step since they were last reported.
    pub fn metric_names(&self) -> Vec<&'static str> {
        [self.agent.metric_names(), &["reward"]].concat()
    }

    /// The counts so far.
    pub fn progress(&self) -> Progress {
        self.state.progress
    }

    /// The agent, with its latest policy.
    pub fn agent(&self) -> &dyn Agent {
        self.agent.as_ref()
    }

    /// The best policy by validation, if any has been validated.
    pub fn best_policy(&self) -> Option<Policy> {
        self.state.validator.best.as_ref().map(|(_, policy)| policy.clone())
    }

    /// What is worth keeping after a fault: the best policy, or else a recent one that could act.
    /// With its step.
    pub fn last_good_policy(&self) -> Option<(u64, Policy)> {
        self.state.progress.best_step.zip(self.best_policy()).or_else(|| self.last_good.clone())
    }
}

fn tell(sinks: Sinks<'_, '_>, progress: &Progress, event: Event<'_>) -> Result<(), Fault> {
    Ok(sinks.iter_mut().try_for_each(|sink| sink.record(progress, event))?)
}

/// Every 10 steps up to 10,000, then 900 times for each further power of ten, so logs stay small.
fn metrics_are_due(step: u64) -> bool {
    step.is_multiple_of(10) && step.is_multiple_of(10_u64.pow(step.ilog10().saturating_sub(2)))
}
