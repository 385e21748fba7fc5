//! The last part of a policy, from scores to an action.

use bellows_envs::{Space, Value};
use serde::{Deserialize, Serialize};

use crate::{Distribution, Softmax};

/// What turns scores into an action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Head {
    /// The index of the highest score; of equals, the first.
    Argmax,
    /// Each score, placed within its bounds.
    Clip(Bounds),
    /// The hyperbolic tangent of each score, placed within its bounds.
    Squash(Bounds),
    /// As `Argmax` for the scores of each choice, and then as `Clip` for the rest.
    Mixed {
        /// The number of options in each choice.
        counts: Vec<usize>,
        /// Of the numbers, which may be none.
        bounds: Bounds,
    },
}

/// The bounds of a continuous action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The lowest value of each component.
    pub low: Vec<f32>,
    /// The highest value of each component.
    pub high: Vec<f32>,
}

/// Whether both bounds are real. Some environments give the largest float where they mean no bound.
pub fn is_bounded(low: f32, high: f32) -> bool {
    low > -1e30 && high < 1e30
}

impl Bounds {
    /// For each component, its centre and the distance from there to a bound. Unbounded: 0 and 1.
    pub fn scales(&self) -> impl Iterator<Item = [f32; 2]> {
        self.low.iter().zip(&self.high).map(|(&low, &high)| match is_bounded(low, high) {
            true => [(low + high) / 2.0, (high - low) / 2.0],
            false => [0.0, 1.0],
        })
    }

    /// Appends `units` to `action`, scaled so that -1 and 1 are the bounds, and clamped to them.
    pub fn place(&self, units: impl IntoIterator<Item = f32>, action: &mut Vec<f32>) {
        let limits = self.low.iter().zip(&self.high);
        action.extend(units.into_iter().zip(self.scales()).zip(limits).map(
            |((unit, [centre, reach]), (&low, &high))| (centre + reach * unit).max(low).min(high),
        ));
    }
}

impl Head {
    /// The actions that it makes of so many scores.
    pub fn actions(&self, scores: usize) -> Space {
        match self.clone() {
            Self::Argmax => Space::Discrete(scores),
            Self::Clip(Bounds { low, high }) | Self::Squash(Bounds { low, high }) => {
                Space::Box { low, high }
            }
            Self::Mixed { counts, bounds: Bounds { low, high } } => {
                Space::Mixed { counts, low, high }
            }
        }
    }

    /// The best action, or the one that a `draw` of noise picks from a distribution. Any
    /// [mask](crate::apply_mask) is already in the `scores`.
    /// `tanh` is the one that the policy was trained with, since each rounds in its own way.
    #[inline]
    pub fn action<'a>(
        &self,
        mut scores: &[f32],
        draw: Option<(&Distribution, &[f32])>,
        rounds: bool,
        vector: &'a mut Vec<f32>,
        tanh: fn(f32) -> f32,
    ) -> Value<'a> {
        let uniform = |choice: usize| draw.map(|(_, noise)| noise[choice]);
        let (counts, bounds) = match self {
            Self::Argmax => return Value::Index(choose(scores, uniform(0))),
            Self::Clip(bounds) | Self::Squash(bounds) => (&[][..], bounds),
            Self::Mixed { counts, bounds } => (&counts[..], bounds),
        };
        vector.clear();
        for (choice, &count) in counts.iter().enumerate() {
            let own = scores.split_off(..count).expect("each option has a score");
            vector.push(choose(own, uniform(choice)) as f32);
        }
        match (self, draw) {
            (Self::Squash(_), _) => bounds.place(scores.iter().copied().map(tanh), vector),
            (_, Some((distribution, noise))) => {
                let parts = scores.iter().zip(distribution.parts().1).zip(&noise[counts.len()..]);
                bounds.place(parts.map(|((mean, std), noise)| mean + std * noise), vector);
            }
            (_, None) => bounds.place(scores.iter().copied(), vector),
        }
        if rounds {
            vector.iter_mut().for_each(|value| *value = value.round_ties_even());
        }
        Value::Vector(vector)
    }
}

/// The first of the highest scores, or the one that a `uniform` number draws from their softmax.
#[inline]
fn choose(scores: &[f32], uniform: Option<f32>) -> usize {
    let better = |best, action| if scores[action] > scores[best] { action } else { best };
    match uniform {
        Some(uniform) => Softmax::of(scores).pick(uniform),
        None => (1..scores.len()).fold(0, better),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_head_matches_hand_worked_actions() {
        let bounds = Bounds { low: vec![0.0, -1.0, f32::MIN], high: vec![4.0, 1.0, f32::MAX] };
        let (scores, mut vector) = ([0.5, 3.0, 3.0], Vec::new());
        assert_eq!(
            Head::Argmax.action(&scores, None, false, &mut vector, f32::tanh),
            Value::Index(1)
        );
        let clipped =
            Head::Clip(bounds.clone()).action(&scores, None, false, &mut vector, f32::tanh);
        assert_eq!(clipped, Value::Vector(&[3.0, 1.0, 3.0]));
        Head::Squash(bounds).action(&scores, None, false, &mut vector, f32::tanh);
        for (found, expected) in vector.into_iter().zip([2.924_234, 0.995_055, 0.995_055]) {
            assert!((found - expected).abs() < 1e-5);
        }
    }

    #[test]
    fn a_draw_is_placed_and_then_rounded_with_halves_to_even() {
        let head = Head::Clip(Bounds { low: vec![0.0; 3], high: vec![8.0; 3] });
        let (gaussian, mut vector) = (Distribution::Gaussian { std: vec![0.25; 3] }, Vec::new());
        let (scores, draw) = ([0.125, 0.125, 0.5], Some((&gaussian, &[-2.0, 1.0, 9.0][..])));
        assert_eq!(
            head.action(&scores, draw, false, &mut vector, f32::tanh),
            Value::Vector(&[2.5, 5.5, 8.0])
        );
        assert_eq!(
            head.action(&scores, draw, true, &mut vector, f32::tanh),
            Value::Vector(&[2.0, 6.0, 8.0])
        );
    }
}
