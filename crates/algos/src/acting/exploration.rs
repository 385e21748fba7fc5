//! Epsilon-greedy exploration.

use bellows_envs::Stream;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{MASKED, SettingError};

/// The chance of a random action, falling in a straight line.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Epsilon {
    /// The chance at step 0.
    pub start: f64,
    /// The chance from `steps` on.
    pub end: f64,
    /// The length of the fall.
    pub steps: u64,
}

impl Epsilon {
    /// The chance after `step` steps. It depends on nothing else, so it cannot restart.
    pub fn at(&self, step: u64) -> f64 {
        if step >= self.steps {
            return self.end;
        }
        self.start + (self.end - self.start) * (step as f64 / self.steps as f64)
    }

    pub(crate) fn check(&self) -> Result<(), SettingError> {
        SettingError::unless_in("epsilon.start", self.start, 0.0..=1.0)?;
        SettingError::unless_in("epsilon.end", self.end, 0.0..=1.0)
    }
}

/// With chance `epsilon` any action that is not masked; otherwise any of those with the highest value.
#[inline]
pub fn epsilon_greedy(values: &[f32], epsilon: f64, stream: &mut Stream) -> usize {
    if stream.random_bool(epsilon) {
        return random_action(values, stream);
    }
    greedy(values, stream)
}

/// Any of the actions whose values are not masked.
#[inline]
pub fn random_action(values: &[f32], stream: &mut Stream) -> usize {
    any_of((0..values.len()).filter(|&action| values[action] != MASKED), stream)
}

#[inline(always)]
fn any_of(mut actions: impl Iterator<Item = usize> + Clone, stream: &mut Stream) -> usize {
    let choice = stream.random_range(0..actions.clone().count());
    actions.nth(choice).expect("the choice is below the count")
}

/// Any of the actions with the highest value.
#[inline]
pub fn greedy(values: &[f32], stream: &mut Stream) -> usize {
    let highest = values.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    any_of((0..values.len()).filter(|&action| values[action] == highest), stream)
}

#[cfg(test)]
mod tests {
    use bellows_envs::{Purpose, Seed};

    use super::*;

    fn assert_shares(values: [f32; 4], epsilon: f64, expected: [f64; 4]) {
        let (mut stream, mut shares) = (Seed(0).stream(Purpose::Exploration), [0.0; 4]);
        for _ in 0..10_000 {
            shares[epsilon_greedy(&values, epsilon, &mut stream)] += 1e-4;
        }
        for (share, expected) in shares.into_iter().zip(expected) {
            assert!((share - expected).abs() <= 0.15 * expected, "{shares:?}");
        }
    }

    #[test]
    fn epsilon_falls_in_a_line_and_stays() {
        let epsilon = Epsilon { start: 1.0, end: 0.1, steps: 1000 };
        assert_eq!([0, 500, 1000, 9000].map(|step| epsilon.at(step)), [1.0, 0.55, 0.1, 0.1]);
        assert_eq!(Epsilon { steps: 0, ..epsilon }.at(0), 0.1);
    }

    #[test]
    fn a_masked_action_is_never_drawn() {
        assert_shares([MASKED, 1.0, 2.0, MASKED], 1.0, [0.0, 0.5, 0.5, 0.0]);
    }

    #[test]
    fn ties_are_broken_evenly() {
        assert_shares([0.0, 1.0, 1.0, 0.0], 0.0, [0.0, 0.5, 0.5, 0.0]);
    }

    #[test]
    fn epsilon_is_spread_over_all_actions() {
        assert_shares([0.0, 0.0, 0.0, 1.0], 0.4, [0.1, 0.1, 0.1, 0.7]);
    }
}
