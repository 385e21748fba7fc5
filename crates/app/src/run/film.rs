//! The first test episode, as something to watch.

use std::ops::ControlFlow;

use bellows_algos::{Fault, Snapshot, Stage, sampling_stream};
use bellows_envs::{Batch, Episode, Picture, Purpose, Seed, VecEnv, VecRunner};
use bellows_runs::film::{Film, Frame, Pixels, Video};

use crate::control::Control;

/// A state of the episode.
pub struct Moment<'a> {
    pub envs: &'a mut dyn VecEnv,
    pub copy: usize,
    /// Its totals so far.
    pub episode: Episode,
    /// Whether no other will be shown.
    pub is_last: bool,
}

/// How far the episode was shown.
pub struct Shown {
    pub episode: Episode,
    pub has_ended: bool,
}

/// Who plays, where, and for how long.
pub struct Showing<'a, 'b> {
    pub snapshot: &'a mut Snapshot,
    pub stage: &'a mut Stage<'b>,
    pub seed: Seed,
    pub most_steps: u64,
    pub control: &'a Control,
}

impl Moment<'_> {
    pub fn frame(&self) -> Frame {
        let figures = self.envs.scalar(self.copy).map(|env| env.figures()).unwrap_or_default();
        Frame { figures, score: self.episode.score }
    }
}

pub fn pixels(picture: &Picture) -> Pixels<'_> {
    Pixels { width: picture.width, height: picture.height, rgb: &picture.rgb }
}

impl Showing<'_, '_> {
    /// Hands `show` each state. Returns `None` if that broke off, or the work was stopped.
    pub fn play(
        &mut self,
        mut show: impl FnMut(Moment<'_>) -> Result<ControlFlow<()>, Fault>,
    ) -> Result<Option<Shown>, Fault> {
        let Snapshot { policy, statistics, .. } = self.snapshot;
        let stream = self.seed.stream(Purpose::Test(0));
        policy.reset();
        policy.sample_from(sampling_stream(&stream));
        self.stage.under(statistics.as_ref(), |Stage { envs, copies }| {
            let (copy, spec) = (copies.start, envs.spec().clone());
            let mut runner = VecRunner::new(&spec, vec![stream; copy + 1]);
            let mut actions = Batch::zeros(&spec.actions, copy + 1);
            runner.reset(*envs, &[copy])?;
            loop {
                let (episode, has_ended) = (runner.episode(copy), !runner.is_running(copy));
                let is_last = has_ended || episode.length >= self.most_steps;
                if self.control.is_stopped()
                    || show(Moment { envs: *envs, copy, episode, is_last })?.is_break()
                {
                    return Ok(None);
                } else if is_last {
                    return Ok(Some(Shown { episode, has_ended }));
                }
                actions.put(copy, policy.action(runner.observations().get(copy))?);
                runner.step(*envs, &[copy], &actions)?;
                runner.take(copy, actions.get(copy))?;
            }
        })
    }

    /// The episode as shapes, if the environment draws those.
    pub fn film(&mut self) -> Result<Option<(Film, Shown)>, Fault> {
        let env = self.stage.envs.scalar(self.stage.copies.start);
        let Some(scenery) = env.and_then(|env| env.scenery()) else { return Ok(None) };
        let mut frames = Vec::new();
        let shown = self.play(|moment| {
            frames.push(moment.frame());
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(shown.map(|shown| (Film { scenery, frames }, shown)))
    }

    /// The episode as a GIF in the video that `start` makes for its pace, if the environment draws pixels.
    pub fn video(&mut self, start: fn(f32) -> Video) -> Result<Option<(Vec<u8>, Shown)>, Fault> {
        let mut video = None::<Video>;
        let shown = self.play(|Moment { envs, copy, episode, is_last }| {
            let step = episode.length as usize;
            if is_last || video.as_ref().is_none_or(|video| video.wants(step)) {
                let Some(picture) = envs.render(copy)? else { return Ok(ControlFlow::Break(())) };
                video
                    .get_or_insert_with(|| start(picture.seconds_per_step))
                    .push(step, pixels(&picture))?;
            }
            Ok(ControlFlow::Continue(()))
        })?;
        let Some((video, shown)) = video.zip(shown) else { return Ok(None) };
        Ok(Some((video.finish()?, shown)))
    }
}
