//! Continuous actions between bounds, which are -1 and 1 inside an agent.

use bellows_envs::{Space, Spec, Status, Stream, Transition, Value};
use bellows_policy::is_bounded;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::{
    Bounds, SettingError,
    buffers::{Replay, slot},
};

/// The bounds of the task's actions, which the algorithm `name` cannot do without.
pub fn action_bounds(spec: &Spec, name: &str) -> Result<Bounds, SettingError> {
    let Space::Box { low, high } = spec.actions.clone() else {
        unreachable!("{name} claims continuous actions alone")
    };
    let has_bounds = low.iter().zip(&high).all(|(&low, &high)| is_bounded(low, high));
    let problem = format_args!("has unbounded actions, but {name} needs bounds; use ppo");
    SettingError::unless(has_bounds, "env.id", problem)?;
    Ok(Bounds { low, high })
}

/// Stores `step` with its action between -1 and 1. `units` is room for that.
pub fn store(replay: &mut Replay, step: &Transition<'_>, bounds: &Bounds, units: &mut Vec<f32>) {
    let to_unit = |(value, [centre, reach]): (&f32, [f32; 2])| {
        (value - centre) / reach.max(f32::MIN_POSITIVE)
    };
    units.clear();
    units.extend(step.action.vector().iter().zip(bounds.scales()).map(to_unit));
    replay.push(&Transition { action: Value::Vector(units), ..*step }, |_| ());
}

/// Standard normal noise for each environment, which carries over from one step to the next.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
#[serde(transparent)]
pub struct CorrelatedNoise {
    /// Empty at the start of an episode.
    latest: Vec<Vec<f32>>,
}

impl CorrelatedNoise {
    /// The next `size` numbers for environment `env`.
    pub fn draw(
        &mut self,
        env: usize,
        size: usize,
        correlation: f64,
        stream: &mut Stream,
    ) -> &[f32] {
        let noise = slot(&mut self.latest, env, Vec::new);
        let carried = if noise.is_empty() { 0.0 } else { correlation as f32 };
        noise.resize(size, 0.0);
        for noise in noise.iter_mut() {
            let fresh: f32 = stream.sample(StandardNormal);
            *noise = carried * *noise + (1.0 - carried * carried).sqrt() * fresh;
        }
        noise
    }

    /// Lets nothing carry over past the end of an episode.
    pub fn observe(&mut self, step: &Transition<'_>) {
        if step.status != Status::Running {
            slot(&mut self.latest, step.env, Vec::new).clear();
        }
    }
}
