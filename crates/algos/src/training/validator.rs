//! Choosing which policy to keep, at a bounded cost.

use bellows_envs::{Purpose, Seed, Spec};
use serde::{Deserialize, Serialize};

use super::snapshot::Rank;
use crate::{
    Allowance, Fault, Play, Played, Policy, Progress, Snapshot, Stage, Validated, Validation,
    Verdict, Watcher,
};

/// Under a step limit that is longer than this, a policy that is stuck would take all the time.
const LONG_EPISODE: u64 = 10_000;
const SHORTEST_HORIZON: u64 = 100;
/// A validation that is bounded waits until it can afford so many episodes and so many steps, since
/// a lucky mean of fewer would never be beaten.
const FEWEST_EPISODES: f64 = 12.0;
const FEWEST_STEPS: f64 = 1000.0;
/// Sampled play must lead by this many standard errors, since a greedy policy is easier to deploy.
const CLEAR_LEAD: f64 = 3.0;

/// Why a validation is held.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Occasion {
    /// Its interval has passed.
    Routine,
    /// The budget has ended. A longer run would not have had it, so it changes no later validation.
    Closing,
}

/// What validation has found so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Validator {
    /// The number of the next episode's stream.
    pub episodes: u64,
    pub steps: u64,
    /// The episodes that the horizon cut.
    pub unfinished: u64,
    /// The best of the routine validations, which a screen must beat.
    pub bar: Option<Rank>,
    pub kept: Option<Snapshot>,
    /// Of the training episodes that ended by themselves.
    pub longest_episode: u64,
    /// The mean length in the latest validation.
    pub latest_length: Option<f64>,
}

/// What one validation may spend.
#[derive(Clone, Copy)]
pub(crate) struct Plan {
    occasion: Occasion,
    step: u64,
    /// Steps in all.
    room: u64,
    horizon: u64,
}

impl Validator {
    /// The plan for a validation now, unless its share of the steps cannot pay for one.
    pub fn plan(
        &self,
        occasion: Occasion,
        settings: &Validation,
        spec: &Spec,
        progress: &Progress,
    ) -> Option<Plan> {
        let horizon = match (spec.longest_episode(), self.longest_episode) {
            (limit @ ..=LONG_EPISODE, _) | (limit, 0) => limit,
            (limit, longest) => limit.min(SHORTEST_HORIZON.max(2 * longest)),
        };
        let plan = |room: f64| Plan { occasion, step: progress.steps, room: room as u64, horizon };
        if settings.share.is_infinite() {
            return Some(plan(f64::INFINITY));
        }
        let (earned, longest) = (settings.share * progress.steps as f64, horizon as f64);
        let room = earned - self.steps as f64;
        let is_endless = horizon >= Spec::ENDLESS;
        match occasion {
            // The policy that a run starts from must be measured, to be kept until it is beaten.
            _ if progress.steps == 0 => (!is_endless).then(|| plan(FEWEST_EPISODES * longest)),
            Occasion::Closing if room >= longest => Some(plan(room)),
            Occasion::Closing => (self.steps == 0 && !is_endless).then(|| plan(longest)),
            Occasion::Routine => {
                let training = progress.steps as f64 / progress.episodes.max(1) as f64;
                let length = self.latest_length.unwrap_or(training).min(longest);
                let confirming =
                    (settings.confirm_episodes as f64 * length).max(settings.confirm_steps as f64);
                let asked = settings.screen_episodes as f64 * length + confirming;
                let useful = (FEWEST_EPISODES * length).max(FEWEST_STEPS).max(earned / 8.0);
                // The rest is saved for the closing validation.
                let room = room - (earned / 5.0).max(longest);
                (room >= asked.min(useful) + longest).then(|| plan(room))
            }
        }
    }

    /// Returns `None`, and changes nothing, if `watcher` cut it short.
    pub fn validate(
        &mut self,
        candidate: Snapshot,
        plan: Plan,
        (settings, seed): (&Validation, Seed),
        stage: &mut Stage<'_>,
        watcher: Watcher<'_>,
    ) -> Result<Option<Verdict>, Fault> {
        let Snapshot { policy, statistics, .. } = candidate;
        let (mut trial, bar) =
            (Trial { plan, seed, next: self.episodes, steps: 0, unfinished: 0, watcher }, self.bar);
        let outcome = stage.under(statistics.as_ref(), |stage| {
            match trial.judge(policy, settings, bar, stage) {
                Ok(outcome) => Ok(Some(outcome)),
                Err(Halt::Stopped) => Ok(None),
                Err(Halt::Failed(fault)) => Err(fault),
            }
        })?;
        let Some((sample, is_confirmed)) = outcome else { return Ok(None) };

        let (mean, length, episodes) = (sample.mean(), sample.length(), sample.played.len() as u64);
        let rank = sample.rank().filter(|_| is_confirmed);
        self.steps += trial.steps;
        self.unfinished += trial.unfinished;
        if plan.occasion == Occasion::Routine {
            (self.episodes, self.latest_length) = (trial.next, Some(length));
            self.bar = if rank > self.bar { rank } else { self.bar };
        }
        let validation = Some(Validated { step: plan.step, mean, length, episodes });
        let kept = rank > self.kept.as_ref().and_then(Snapshot::rank);
        if kept {
            self.kept = Some(Snapshot { policy: sample.policy, statistics, validation });
        }
        Ok(Some(Verdict { mean, length, episodes, kept }))
    }
}

/// A policy, and some episodes of it.
struct Sample {
    policy: Policy,
    played: Vec<Played>,
}

impl Sample {
    fn scores(&self) -> impl Iterator<Item = f64> + Clone {
        self.played.iter().map(|played| played.episode.score)
    }

    fn mean(&self) -> f64 {
        self.scores().sum::<f64>() / self.played.len() as f64
    }

    fn steps(&self) -> u64 {
        self.played.iter().map(|played| played.episode.length).sum()
    }

    fn length(&self) -> f64 {
        self.steps() as f64 / self.played.len() as f64
    }

    /// None without episodes, or if one was cut while it ran up costs: its true score may be any lower.
    fn rank(&self) -> Option<Rank> {
        let is_stuck = |played: &Played| played.is_unfinished && played.episode.score < 0.0;
        (!self.played.is_empty() && !self.played.iter().any(is_stuck))
            .then(|| Rank { mean: self.mean(), is_greedy: !self.policy.samples() })
    }
}

/// Whether the first scores are higher than the second by more than chance would explain.
fn clearly_leads(first: &[f64], second: &[f64]) -> bool {
    let [(first, first_error), (second, second_error)] = [first, second].map(|scores| {
        let count = scores.len() as f64;
        let mean = scores.iter().sum::<f64>() / count;
        let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();
        (mean, squares / (count - 1.0) / count)
    });
    first - second > CLEAR_LEAD * (first_error + second_error).sqrt()
}

/// One validation under way.
struct Trial<'a> {
    plan: Plan,
    seed: Seed,
    next: u64,
    steps: u64,
    unfinished: u64,
    watcher: Watcher<'a>,
}

/// Why a trial did not finish.
enum Halt {
    Stopped,
    Failed(Fault),
}

impl Trial<'_> {
    /// The episodes that speak for the policy, and whether they may have it kept.
    fn judge(
        &mut self,
        policy: Policy,
        settings: &Validation,
        bar: Option<Rank>,
        stage: &mut Stage<'_>,
    ) -> Result<(Sample, bool), Halt> {
        let (screen, confirm) = (settings.screen_episodes, settings.confirm_episodes);
        let has_rival =
            settings.play == Play::Best && confirm > 0 && policy.distribution().is_some();
        let sampled = has_rival.then(|| policy.clone().with_sampling(true));

        // Greedy and sampled play meet the same starts.
        let own = self.play(policy, screen, if has_rival { 6 } else { 3 }, stage)?;
        let rival = sampled.map(|policy| self.play(policy, screen, 5, stage)).transpose()?;
        let rival = rival.filter(|rival| rival.rank() > own.rank());
        self.next += screen;
        let best = rival.as_ref().unwrap_or(&own);
        let is_too_low = self.plan.occasion == Occasion::Routine
            && self.plan.step > 0
            && best.mean() < settings.confirm_from;
        if confirm == 0 || best.rank() <= bar || is_too_low {
            return Ok((rival.unwrap_or(own), false));
        }

        // The best of many small samples is the luckiest, and may fail in starts that it never met.
        let confirm = confirm.max((settings.confirm_steps as f64 / own.length().max(1.0)) as u64);
        let mut confirmed = |screened: Sample, parts| {
            let fresh = self.play(screened.policy.clone(), confirm, parts, stage)?;
            let all = Vec::from_iter(screened.scores().chain(fresh.scores()));
            // With no room for more episodes, the screen must do.
            Ok((if fresh.played.is_empty() { screened } else { fresh }, all))
        };
        let rival = rival.map(|rival| confirmed(rival, 2)).transpose()?;
        let (own, own_scores) = confirmed(own, 1)?;
        self.next += confirm;
        let wins = |rival: &Sample| {
            own.rank().is_none() || clearly_leads(&Vec::from_iter(rival.scores()), &own_scores)
        };
        Ok((rival.map(|(rival, _)| rival).filter(wins).unwrap_or(own), true))
    }

    /// Up to `episodes`, in about one of `parts` of the room that is left. An episode starts only
    /// if it would fit at its longest.
    fn play(
        &mut self,
        mut policy: Policy,
        episodes: u64,
        parts: u64,
        stage: &mut Stage<'_>,
    ) -> Result<Sample, Halt> {
        let (Plan { room, horizon, .. }, before) = (self.plan, self.steps);
        let left = room - before;
        let allowance = Allowance {
            steps: left.div_ceil(parts).min(left.saturating_sub(horizon - 1)),
            horizon,
        };
        let (seed, numbers) = (self.seed, self.next..self.next + episodes);
        let streams = numbers.map(|number| seed.stream(Purpose::Validation(number)));
        let mut watcher = |steps| (self.watcher)(before + steps);
        let played = stage.evaluate(&mut policy, streams, allowance, &mut watcher);
        let sample = Sample { played: played.map_err(Halt::Failed)?.ok_or(Halt::Stopped)?, policy };
        self.steps += sample.steps();
        self.unfinished +=
            sample.played.iter().filter(|played| played.is_unfinished).count() as u64;
        Ok(sample)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lead_is_clear_from_three_standard_errors() {
        // The errors of the means are 1 and 0.
        assert!(clearly_leads(&[2.1, 4.1], &[0.0, 0.0]));
        assert!(!clearly_leads(&[1.9, 3.9], &[0.0, 0.0]));
        assert!(!clearly_leads(&[99.0], &[0.0, 0.0]), "one episode has no spread");
        assert!(!clearly_leads(&[1.0, 1.0], &[1.0, 1.0]));
    }
}
