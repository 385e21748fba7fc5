//! An episode as moving pictures: a GIF, an animated SVG, or text for a terminal.
//!
//! A [`Film`] is made of shapes, and a [`Video`] of [`Pixels`].

mod animated_gif;
mod animated_svg;
mod digest;
mod gif_writer;
mod histogram;
mod palette;
mod pixels;
mod raster;
mod screen;
mod vector;
mod video;

use bellows_envs::{Scenery, Shape};

pub use pixels::Pixels;
pub use screen::Screen;
pub use video::Video;

/// How long the last frame stays, beyond its step, before a film starts again.
const PAUSE_SECONDS: f64 = 1.5;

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
    fn figures(&self, step: usize) -> &[Shape] {
        self.frames.get(step).map_or(&[], |frame| &frame.figures)
    }

    fn last_step(&self) -> usize {
        self.frames.len().saturating_sub(1)
    }

    fn seconds_per_step(&self) -> f64 {
        sane_seconds(self.scenery.seconds_per_step)
    }

    /// Every `stride`th step, and the last.
    fn steps_shown(&self, stride: usize) -> Vec<usize> {
        (0..self.last_step()).step_by(stride).chain([self.last_step()]).collect()
    }
}

/// The length of a step, with a usual one in place of one that cannot be shown.
fn sane_seconds(seconds_per_step: f32) -> f64 {
    if seconds_per_step > 0.0 { f64::from(seconds_per_step).min(60.0) } else { 0.1 }
}

/// The scenery's width and height, with 1 in place of one that cannot be drawn.
fn size(scenery: &Scenery) -> [f32; 2] {
    scenery.size.map(|length| if length.is_normal() { length.abs() } else { 1.0 })
}
