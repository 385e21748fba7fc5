//! The loop's validations, and the policy that it keeps.

use std::{
    ops::ControlFlow,
    sync::atomic::{AtomicBool, Ordering},
    time::Instant,
};

use bellows_envs::{Collector, VecEnv};

use super::{Sinks, Trainer, tell};
use crate::{
    Event, Fault, Play, Policy, Snapshot, Stage, Verdict,
    training::{state::TrainerState, validator::Occasion},
};

impl Trainer<'_> {
    /// Validates the policy if that can be afforded. Returns false if `stop` cut it short.
    pub(super) fn validate(
        &mut self,
        occasion: Occasion,
        sinks: Sinks<'_, '_>,
        stop: &AtomicBool,
    ) -> Result<bool, Fault> {
        let (progress, started) = (self.state.progress, Instant::now());
        let spec = self.validation_envs.as_ref().map_or(self.envs.spec(), |envs| envs.spec());
        let Some(plan) = self.state.validator.plan(occasion, &self.validation, spec, &progress)
        else {
            return Ok(true);
        };
        self.read_statistics()?;
        let candidate = self.latest();
        let mut stage = stage(&mut self.envs, &mut self.validation_envs);
        let mut watcher = |steps| {
            // A display that fails here fails again with the verdict.
            let _ = tell(sinks, &progress, Event::Validating(steps));
            if stop.load(Ordering::Relaxed) {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        let settings = (&self.validation, self.seed);
        let verdict =
            self.state.validator.validate(candidate, plan, settings, &mut stage, &mut watcher);
        self.state.seconds.validation += started.elapsed().as_secs_f64();
        let Some(verdict) = verdict? else { return Ok(false) };
        self.state.validated_step = Some(progress.steps);
        self.announce(verdict, sinks).map(|()| true)
    }

    /// Tells of a validation, and first of the policy if that is now the best of all.
    fn announce(&mut self, verdict: Verdict, sinks: Sinks<'_, '_>) -> Result<(), Fault> {
        let TrainerState { progress, validator, .. } = &mut self.state;
        progress.validation_steps = validator.steps;
        if let Some(kept) = validator.kept.as_ref().filter(|_| verdict.kept) {
            progress.best_step = kept.validation.map(|validation| validation.step);
            if verdict.mean >= self.validation.solved {
                progress.solved_step = progress.solved_step.or(progress.best_step);
            }
            self.recovered.take_if(|recovered| recovered.rank() <= kept.rank());
            if self.recovered.is_none() {
                tell(sinks, progress, Event::Kept(kept))?;
            }
        }
        tell(sinks, progress, Event::Validation(verdict))
    }

    /// Keeps `snapshot` unless a better policy is kept or found: a restored state may be older than it.
    pub fn recover(&mut self, snapshot: Snapshot) {
        let kept = self.state.validator.kept.as_ref().and_then(Snapshot::rank);
        self.recovered = Some(snapshot).filter(|snapshot| snapshot.rank() > kept);
    }

    /// Takes the recovered policy up, if it is from `step` or before.
    pub(super) fn keep_recovered(&mut self, step: u64, sinks: Sinks<'_, '_>) -> Result<(), Fault> {
        let found = self.recovered.as_ref().and_then(|recovered| recovered.validation);
        let Some(found) = found.filter(|found| found.step <= step) else { return Ok(()) };
        self.state.validator.kept = self.recovered.take();
        self.announce(
            Verdict {
                mean: found.mean,
                length: found.length,
                episodes: found.episodes,
                kept: true,
            },
            sinks,
        )
    }

    /// The copies that validation plays on, for a test.
    pub fn stage(&mut self) -> Stage<'_> {
        stage(&mut self.envs, &mut self.validation_envs)
    }

    /// The policy as it stands, fit to act in this environment.
    pub fn latest(&self) -> Snapshot {
        self.snapshot(self.agent.policy())
    }

    fn snapshot(&self, policy: Policy) -> Snapshot {
        let policy = policy.with_sampling(self.validation.play == Play::Sampled);
        Snapshot {
            statistics: self.state.statistics.clone(),
            ..policy.with_rounding(self.rounds_actions).into()
        }
    }

    /// The best policy by validation, if any has been validated.
    pub fn kept(&self) -> Option<&Snapshot> {
        self.recovered.as_ref().or(self.state.validator.kept.as_ref())
    }

    /// What is worth keeping after a fault: the best policy, or else a recent one that could act.
    /// With its step.
    pub fn last_good(&self) -> Option<(u64, Snapshot)> {
        let kept = self.kept().and_then(|kept| Some((kept.validation?.step, kept.clone())));
        kept.or_else(|| self.last_good.clone().map(|(step, policy)| (step, self.snapshot(policy))))
    }
}

fn stage<'a>(
    training: &'a mut Collector<'_>,
    apart: &'a mut Option<Box<dyn VecEnv + '_>>,
) -> Stage<'a> {
    match apart {
        Some(envs) => Stage::of(&mut **envs),
        None => {
            let (envs, copy) = training.lend();
            Stage { envs, copies: copy..copy + 1 }
        }
    }
}
