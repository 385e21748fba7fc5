//! The one loop: act, step, observe, report.

mod keeping;

use std::{
    io::{Read, Write},
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use bellows_envs::{
    Collector, CollectorState, EnvError, MakeEnv, Seed, Spec, Statistics, Status, SyncVecEnv,
    VecEnv,
};
use bellows_models::{Blueprint, Device, load_onto};

use super::{metrics, state::TrainerState, stopwatch::Stopwatch, validator::Occasion};
use crate::{
    Agent, Budget, Checkpointed, Ending, Event, Fault, History, Play, Policy, Progress,
    SIDE_BY_SIDE, Seconds, SettingError, Sink, Snapshot, StateError, TrainError, Validation,
};

/// Reading the clock costs as much as a step of a table, so it is read once in this many quick steps.
const STEPS_PER_CLOCK_READING: u64 = 32;

type Sinks<'a, 'b> = &'a mut [&'b mut dyn Sink];

/// An agent, its environments, and how far they have come.
pub struct Trainer<'a> {
    agent: Box<dyn Agent>,
    envs: Collector<'a>,
    /// Without these, validation borrows a training copy between two of its episodes.
    validation_envs: Option<Box<dyn VecEnv + 'a>>,
    validation: Validation,
    seed: Seed,
    fully_logged_steps: u64,
    rounds_actions: bool,
    train_limit: u64,
    state: TrainerState,
    /// For resets and for steps.
    stopwatches: [Stopwatch; 2],
    /// A recent policy that was seen to act, and its step.
    last_good: Option<(u64, Policy)>,
    /// A policy that was kept after the state was saved, until training reaches its step again.
    recovered: Option<Snapshot>,
}

impl<'a> Trainer<'a> {
    /// Trains `agent` on `count` copies from `make`. If they are
    /// [repeatable](bellows_envs::Env::is_repeatable), validation plays on further ones.
    pub fn new(
        agent: Box<dyn Agent>,
        make: MakeEnv<'a>,
        count: usize,
        validation: Validation,
        seed: Seed,
    ) -> Result<Self, TrainError> {
        let envs = Box::new(SyncVecEnv::new(make, count));
        let apart =
            envs.is_repeatable().then(|| Box::new(SyncVecEnv::new(make, SIDE_BY_SIDE)) as _);
        Self::with_envs(agent, envs, apart, validation, seed)
            .map_err(|error| TrainError { step: 0, fault: error.into() })
    }

    /// Trains `agent` on `envs`. It is validated on `validation_envs`, or else on one of `envs`
    /// between two training episodes.
    pub fn with_envs(
        agent: Box<dyn Agent>,
        envs: Box<dyn VecEnv + 'a>,
        validation_envs: Option<Box<dyn VecEnv + 'a>>,
        validation: Validation,
        seed: Seed,
    ) -> Result<Self, SettingError> {
        SettingError::unless_positive("env.count", envs.count() as f64)?;
        envs.spec()
            .check()
            .map_err(|problem| SettingError::new("env.id", format!("is unusable: {problem}")))?;
        validation.check()?;
        let can_sample =
            validation.play != Play::Sampled || agent.policy().distribution().is_some();
        SettingError::unless(can_sample, "eval.play", "can be `sampled` only for pg and ppo")?;
        Ok(Self {
            agent,
            rounds_actions: envs.has_integer_actions(),
            state: TrainerState::new(bellows_envs::Batch::new(&envs.spec().actions)),
            envs: Collector::new(envs, seed),
            validation_envs,
            validation,
            seed,
            fully_logged_steps: 0,
            train_limit: 0,
            stopwatches: Default::default(),
            last_good: None,
            recovered: None,
        })
    }

    /// Truncates training episodes, but not validation's, after `limit` steps. 0 changes nothing.
    pub fn limit_episodes(&mut self, limit: u64) {
        self.envs.limit_episodes(limit);
        self.train_limit = limit;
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
        self.log_last_step(budget, sinks).map(|()| ending)
    }

    /// [`run`](Self::run) without its [last log](Self::log_last_step). Returns `None` if it paused
    /// at `pause`.
    ///
    /// Where and why it returns has no effect on what is learned, so this is the time to [`save`](Self::save).
    pub fn advance(
        &mut self,
        budget: Budget,
        sinks: Sinks<'_, '_>,
        stop: &AtomicBool,
        pause: Option<Instant>,
    ) -> Result<Option<Ending>, TrainError> {
        let (started, validating) = (Instant::now(), self.state.seconds.validation);
        let ending = match self.train(budget, sinks, stop, pause) {
            Err(TrainError { fault: Fault::Env(EnvError::Interrupted), .. }) => {
                Ok(Some(Ending::Interrupted))
            }
            ending => ending,
        };
        let seconds = &mut self.state.seconds;
        let training = started.elapsed().as_secs_f64() - (seconds.validation - validating);
        let environment =
            self.stopwatches.iter_mut().map(Stopwatch::take).sum::<f64>().min(training);
        seconds.environment += environment;
        seconds.learning += training - environment;
        // An environment that has failed cannot tell them, and the latest are the next best.
        let _ = self.read_statistics();
        ending
    }

    fn train(
        &mut self,
        budget: Budget,
        sinks: Sinks<'_, '_>,
        stop: &AtomicBool,
        pause: Option<Instant>,
    ) -> Result<Option<Ending>, TrainError> {
        if self.envs.is_disturbed() {
            self.restore_envs(self.envs.save()).map_err(|error| self.at_this_step(error.into()))?;
        }
        let first_step = self.state.progress.steps;
        let ending = loop {
            let step = self.state.progress.steps;
            let has_copy = self.validation_envs.is_some() || self.envs.can_lend();
            if self.state.validation_is_due && has_copy {
                let held = self.validate(Occasion::Routine, sinks, stop);
                self.state.validation_is_due = !held.map_err(|fault| TrainError { step, fault })?;
            }
            let reads_clock =
                self.stopwatches[1].is_slow() || step.is_multiple_of(STEPS_PER_CLOCK_READING);
            if self.is_solved() {
                break Some(Ending::Solved);
            } else if stop.load(Ordering::Relaxed) {
                break Some(Ending::Interrupted);
            } else if budget.is_spent(&self.state.progress) {
                break Some(Ending::Budget);
            } else if reads_clock
                && step > first_step
                && pause.is_some_and(|pause| Instant::now() >= pause)
            {
                break None;
            }
            if self.recovered.is_some() {
                self.keep_recovered(step, sinks).map_err(|fault| TrainError { step, fault })?;
            }
            self.step(budget, sinks).map_err(|fault| TrainError { step: step + 1, fault })?;
        };
        self.close(ending, sinks, stop).map_err(|fault| self.at_this_step(fault))
    }

    /// At the end of a budget the last step is validated too, so that no training goes unused.
    fn close(
        &mut self,
        ending: Option<Ending>,
        sinks: Sinks<'_, '_>,
        stop: &AtomicBool,
    ) -> Result<Option<Ending>, Fault> {
        // No action has yet shown whether the latest update diverged.
        if !self.agent.policy().values()?.iter().all(|value| value.is_finite()) {
            return Err(Fault::Diverged("latest update"));
        } else if ending != Some(Ending::Budget) {
            return Ok(ending);
        }
        let is_due =
            self.validation.is_on() && self.state.validated_step != Some(self.state.progress.steps);
        if is_due && !self.validate(Occasion::Closing, sinks, stop)? {
            return Ok(Some(Ending::Interrupted));
        }
        self.keep_recovered(u64::MAX, sinks)?;
        Ok(Some(if self.is_solved() { Ending::Solved } else { Ending::Budget }))
    }

    /// Reports the metrics of a spent budget's last step, which a longer run might not have.
    pub fn log_last_step(
        &mut self,
        budget: Budget,
        sinks: Sinks<'_, '_>,
    ) -> Result<(), TrainError> {
        if budget.is_spent(&self.state.progress)
            && self.state.logged_step < self.state.progress.steps
        {
            self.log(sinks).map_err(|fault| self.at_this_step(fault))?;
        }
        Ok(())
    }

    fn at_this_step(&self, fault: Fault) -> TrainError {
        TrainError { step: self.state.progress.steps, fault }
    }

    fn step(&mut self, budget: Budget, sinks: Sinks<'_, '_>) -> Result<(), Fault> {
        let (state, envs, [resetting, stepping]) =
            (&mut self.state, &mut self.envs, &mut self.stopwatches);
        let (copy, step) = (state.turn, state.progress.steps);
        if copy == 0 {
            if envs.has_idle_copy() {
                resetting.time(|| envs.start_episodes())?;
            }
            self.agent.act(envs.observations(), &mut state.actions)?;
            let is_stale = self.last_good.as_ref().is_none_or(|(then, _)| step > then + then / 10);
            if is_stale && state.validator.kept.is_none() {
                self.last_good = Some((step, self.agent.policy()));
            }
        }
        let count = state.actions.len();
        if !envs.has_untaken_steps() {
            let left = budget.steps.checked_sub(step).filter(|&left| left > 0).unwrap_or(u64::MAX);
            let copies = copy..copy + left.min((count - copy) as u64) as usize;
            stepping.time(
                #[inline(always)]
                || envs.step(copies, &state.actions),
            )?;
        }
        let (transition, ended) = envs.take(copy, state.actions.get(copy))?;
        self.agent.observe(&transition)?;
        state.unlogged_reward += transition.reward;
        if let Some(history) = &mut state.history {
            if transition.reward.abs() > history.largest_reward {
                history.largest_reward = transition.reward.abs();
            }
            ended.iter().for_each(|episode| history.add(step, episode.score));
        }
        state.turn = if copy + 1 < count { copy + 1 } else { 0 };

        let progress = &mut state.progress;
        progress.steps += 1;
        progress.updates = self.agent.updates();
        state.validation_is_due |= progress.steps.is_multiple_of(self.validation.every);
        if let Some(episode) = ended {
            progress.episodes += 1;
            progress.total_score += episode.score;
            state.validation_is_due |=
                progress.episodes.is_multiple_of(self.validation.every_episodes);
            let is_whole =
                transition.status == Status::Terminated || episode.length != self.train_limit;
            let longest = &mut state.validator.longest_episode;
            // An episode that training cut short says that others may be of any length.
            *longest = if is_whole { episode.length.max(*longest) } else { u64::from(u32::MAX) };
            let info = envs.envs().info(copy);
            tell(sinks, progress, Event::Episode(episode, info.as_deref().unwrap_or_default()))?;
            info?;
        }
        if progress.steps <= self.fully_logged_steps || metrics::are_due(progress.steps) {
            self.log(sinks)?;
        }
        Ok(())
    }

    fn log(&mut self, sinks: Sinks<'_, '_>) -> Result<(), Fault> {
        let state = &mut self.state;
        let mut metrics = state.logged_metrics.get_or_insert_default().news(&*self.agent)?;
        metrics
            .push(Some(state.unlogged_reward / (state.progress.steps - state.logged_step) as f64));
        (state.logged_step, state.unlogged_reward) = (state.progress.steps, 0.0);
        tell(sinks, &state.progress, Event::Metrics(&metrics))
    }

    fn read_statistics(&mut self) -> Result<(), EnvError> {
        self.state.statistics = self.envs.envs().statistics(0)?;
        Ok(())
    }

    fn is_solved(&self) -> bool {
        let validation = self.state.validator.kept.as_ref().and_then(|kept| kept.validation);
        validation.is_some_and(|validation| validation.mean >= self.validation.stop_at)
    }

    /// Writes everything that decides how training goes on, apart from the settings.
    pub fn save(&self, to: &mut dyn Write) -> Result<(), StateError> {
        self.state.write(to)?;
        self.envs.save().write(to)?;
        self.agent.write(to)
    }

    /// Takes up where a trainer with the same settings was [saved](Self::save). `module` is the one in its networks.
    ///
    /// Returns whether the episodes under way go on too. If not, fresh ones will start.
    pub fn restore(
        &mut self,
        mut from: &mut dyn Read,
        module: Option<&Blueprint>,
        device: &Device,
    ) -> Result<bool, StateError> {
        let read = || {
            self.state = rmp_serde::from_read(&mut from)?;
            let envs = rmp_serde::from_read(&mut from)?;
            self.agent.read(from).map(|()| envs)
        };
        let envs = load_onto(device, || Blueprint::loading(module, read))?;
        self.set_statistics(self.state.statistics.clone())?;
        Ok(self.restore_envs(envs)?)
    }

    /// Has every training copy go on from these running statistics.
    pub fn set_statistics(&mut self, statistics: Option<Statistics>) -> Result<(), EnvError> {
        let envs = self.envs.envs();
        (0..envs.count())
            .try_for_each(|copy| envs.set_statistics(copy, statistics.as_ref(), false))?;
        self.state.statistics = statistics;
        Ok(())
    }

    fn restore_envs(&mut self, saved: CollectorState) -> Result<bool, EnvError> {
        let is_exact = self.envs.restore(saved)?;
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

    /// The course of training, if it was kept from the start.
    pub fn history(&self) -> Option<&History> {
        self.state.history.as_ref()
    }

    /// Where the time has gone.
    pub fn seconds(&self) -> Seconds {
        self.state.seconds
    }

    /// The validation episodes that were cut, for lasting twice as long as any in training.
    pub fn unfinished_validation_episodes(&self) -> u64 {
        self.state.validator.unfinished
    }

    /// The agent, with its latest policy.
    pub fn agent(&self) -> &dyn Agent {
        self.agent.as_ref()
    }

    /// The task.
    pub fn spec(&self) -> &Spec {
        self.envs.spec()
    }

    /// The training copies.
    pub fn envs(&mut self) -> &mut dyn VecEnv {
        self.envs.envs()
    }
}

fn tell(sinks: Sinks<'_, '_>, progress: &Progress, event: Event<'_>) -> Result<(), Fault> {
    Ok(sinks.iter_mut().try_for_each(|sink| sink.record(progress, event))?)
}
