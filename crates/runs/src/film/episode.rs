//! An episode as shapes, one frame a step.

use bellows_envs::{Scenery, Shape};

use super::measures::sane_seconds;

/// One episode, as a viewer sees it.
#[derive(Clone, Debug, PartialEq)]
pub struct Film {
    /// What never moves.
    pub scenery: Scenery,
    /// Frame `i` shows the episode after `i` steps.
    pub frames: Vec<Frame>,
}

/// One moment of an episode.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Frame {
    /// The shapes painted over the scenery.
    pub figures: Vec<Shape>,
    /// The sum of the rewards so far.
    pub score: f64,
}

impl Film {
    /// The figures after `step` steps. A film without frames shows its scenery.
    pub(super) fn figures(&self, step: usize) -> &[Shape] {
        self.frames.get(step).map_or(&[], |frame| &frame.figures)
    }

    pub(super) fn last_step(&self) -> usize {
        self.frames.len().saturating_sub(1)
    }

    pub(super) fn seconds_per_step(&self) -> f64 {
        sane_seconds(self.scenery.seconds_per_step)
    }

    /// Every `stride`th step, and the last.
    pub(super) fn steps_shown(&self, stride: usize) -> Vec<usize> {
        (0..self.last_step()).step_by(stride).chain([self.last_step()]).collect()
    }
}
