//! The times and sizes that every kind of film is shown at.

use bellows_envs::Scenery;

/// How long the last frame stays, beyond its step, before a film starts again.
pub(super) const PAUSE_SECONDS: f64 = 1.5;

/// The length of a step, with a usual one in place of one that cannot be shown.
pub(super) fn sane_seconds(seconds_per_step: f32) -> f64 {
    if seconds_per_step > 0.0 { f64::from(seconds_per_step).min(60.0) } else { 0.1 }
}

/// The scenery's width and height, with 1 in place of one that cannot be drawn.
pub(super) fn drawable_size(scenery: &Scenery) -> [f32; 2] {
    scenery.size.map(|length| if length.is_normal() { length.abs() } else { 1.0 })
}
