//! Scoring a policy on whole episodes.

use std::ops::{ControlFlow, Range};

use bellows_envs::{Batch, Episode, Info, Spec, Statistics, Stream, VecEnv, VecRunner};
use rand::{Rng, SeedableRng};

use crate::{Fault, Policy};

/// Copies that are cheap and keep apart play this many episodes side by side, so that one pass of
/// the network serves them all.
pub const SIDE_BY_SIDE: usize = 128;

/// The copies that a policy is evaluated on.
pub struct Stage<'a> {
    /// What holds them.
    pub envs: &'a mut dyn VecEnv,
    /// Which of its copies may be used.
    pub copies: Range<usize>,
}

/// How much an evaluation may play.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    /// No episode starts once this many steps have been played. One that has started is finished
    /// and counted, or short episodes would be favoured.
    pub steps: u64,
    /// An episode is cut after this many steps.
    pub horizon: u64,
}

/// One episode of an evaluation.
#[derive(Clone, Debug, PartialEq)]
pub struct Played {
    /// Its totals.
    pub episode: Episode,
    /// Whether the horizon ended it, before the environment or its step limit did.
    pub is_unfinished: bool,
    /// What its last step reported.
    pub info: Info,
}

/// Is told the steps played so far, and may stop the evaluation.
pub type Watcher<'a> = &'a mut dyn FnMut(u64) -> ControlFlow<()>;

impl Allowance {
    /// Every episode, each to its end.
    pub fn whole(spec: &Spec) -> Self {
        Self { steps: u64::MAX, horizon: spec.longest_episode() }
    }
}

impl<'a> Stage<'a> {
    /// All the copies of `envs`.
    pub fn of(envs: &'a mut dyn VecEnv) -> Self {
        Self { copies: 0..envs.count(), envs }
    }

    /// Runs `play` with the environment's running statistics held at the given ones.
    pub fn under<T>(
        &mut self,
        statistics: Option<&Statistics>,
        play: impl FnOnce(&mut Self) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let own = self.copies.clone().map(|copy| self.envs.statistics(copy));
        let own = own.collect::<Result<Vec<_>, _>>()?;
        self.copies
            .clone()
            .try_for_each(|copy| self.envs.set_statistics(copy, statistics, true))?;
        let played = play(self);
        let restored = (self.copies.clone().zip(own))
            .try_for_each(|(copy, own)| self.envs.set_statistics(copy, own.as_ref(), false));
        played.and_then(|played| Ok(restored.map(|()| played)?))
    }

    /// Plays one episode on each stream, as far as `allowance` goes, and returns them in that order.
    /// The result does not depend on the number of copies. An endless episode is the last.
    ///
    /// Returns `None` if `watcher` stopped it: the episodes that had ended would be the short ones.
    pub fn evaluate(
        &mut self,
        policy: &mut Policy,
        mut streams: impl Iterator<Item = Stream>,
        allowance: Allowance,
        watcher: Watcher<'_>,
    ) -> Result<Option<Vec<Played>>, Fault> {
        let (mut played, mut steps) = (Vec::<Played>::new(), 0);
        let may_be_endless = self.envs.spec().step_limit > allowance.horizon;
        let is_endless = |last: &Played| last.is_unfinished && last.episode.length >= Spec::ENDLESS;
        while steps < allowance.steps && !played.last().is_some_and(is_endless) {
            // So many start for certain, however long each turns out.
            let certain = (allowance.steps - steps).div_ceil(allowance.horizon);
            let width = if may_be_endless { 1 } else { certain.min(self.copies.len() as u64) };
            let wave = Vec::from_iter(streams.by_ref().take(width as usize));
            if wave.is_empty() {
                break;
            }
            match self.play(policy, wave, allowance.horizon, &mut steps, watcher)? {
                Some(episodes) => played.extend(episodes),
                None => return Ok(None),
            }
        }
        Ok(Some(played))
    }

    /// Plays an episode on each stream at once.
    fn play(
        &mut self,
        policy: &mut Policy,
        streams: Vec<Stream>,
        horizon: u64,
        steps: &mut u64,
        watcher: Watcher<'_>,
    ) -> Result<Option<Vec<Played>>, Fault> {
        let (spec, first) = (self.envs.spec().clone(), self.copies.start);
        let copies = first..first + streams.len();
        let mut dice = Vec::from_iter(streams.iter().map(sampling_stream));
        let mut runner = VecRunner::new(&spec, [vec![streams[0].clone(); first], streams].concat());
        runner.limit_episodes(horizon);
        let (mut seen, mut chosen) = (Batch::new(&spec.observations), Batch::new(&spec.actions));
        let (mut actions, mut noise) = (Batch::zeros(&spec.actions, copies.end), Vec::new());

        let mut running = Vec::from_iter(copies.clone());
        policy.reset();
        runner.reset(self.envs, &running)?;
        while !running.is_empty() {
            if watcher(*steps).is_break() {
                return Ok(None);
            }
            seen.clear();
            noise.clear();
            for &copy in &running {
                seen.push(runner.observations().get(copy));
                policy.draw_noise(&mut dice[copy - first], &mut noise);
            }
            policy.act_with(&seen, |row| running[row] - first, &noise, &mut chosen)?;
            running.iter().zip(chosen.iter()).for_each(|(&copy, action)| actions.put(copy, action));
            runner.step(self.envs, &running, &actions)?;
            for &copy in &running {
                runner.take(copy, actions.get(copy))?;
            }
            *steps += running.len() as u64;
            running.retain(|&copy| runner.is_running(copy));
        }
        policy.reset();
        let played = copies.map(|copy| {
            let episode = runner.episode(copy);
            let is_unfinished = runner.was_cut(copy) && episode.length < spec.step_limit;
            Ok(Played { episode, is_unfinished, info: self.envs.info(copy)? })
        });
        played.collect::<Result<_, _>>().map(Some)
    }
}

/// What a policy that samples draws from, in the episode that the environment plays on `stream`.
pub fn sampling_stream(stream: &Stream) -> Stream {
    Stream::seed_from_u64(!stream.clone().next_u64())
}
