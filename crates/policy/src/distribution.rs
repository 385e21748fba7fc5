//! The distributions that a policy draws its actions from.

use bellows_envs::Stream;
use libm::expf;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

/// How a policy's scores describe a distribution over actions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Distribution {
    /// The scores are logits.
    Categorical,
    /// The scores are means.
    Gaussian {
        /// The deviation of each component, where the action's bounds are -1 and 1.
        std: Vec<f32>,
    },
    /// The scores are the logits of each choice, and then means.
    Mixed {
        /// The number of choices.
        choices: usize,
        /// As for a Gaussian. It may be empty.
        std: Vec<f32>,
    },
}

impl Distribution {
    /// The number of its choices, and the deviation of each of its numbers.
    pub fn parts(&self) -> (usize, &[f32]) {
        match self {
            Self::Categorical => (1, &[]),
            Self::Gaussian { std } => (0, std),
            Self::Mixed { choices, std } => (*choices, std),
        }
    }

    /// The random numbers that one action takes.
    pub fn noise_size(&self) -> usize {
        let (choices, std) = self.parts();
        choices + std.len()
    }

    /// Appends the noise for one action: a uniform number for each choice, and then a standard
    /// normal one for each number.
    pub fn draw_noise(&self, stream: &mut Stream, noise: &mut Vec<f32>) {
        let (choices, std) = self.parts();
        noise.extend((0..choices).map(|_| stream.random::<f32>()));
        noise.extend(std.iter().map(|_| stream.sample::<f32, _>(StandardNormal)));
    }
}

/// The softmax of some logits, as odds that are not yet divided by their sum.
pub struct Softmax<'a> {
    logits: &'a [f32],
    /// The highest logit, whose odds are 1.
    pub highest: f32,
    /// Of the odds.
    pub sum: f32,
}

impl<'a> Softmax<'a> {
    /// Of these `logits`.
    #[inline]
    pub fn of(logits: &'a [f32]) -> Self {
        let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        let softmax = Self { logits, highest, sum: 0.0 };
        Self { sum: softmax.odds().sum(), ..softmax }
    }

    /// For each action, `exp(logit - highest)`.
    #[inline]
    pub fn odds(&self) -> impl DoubleEndedIterator<Item = f32> + ExactSizeIterator {
        self.logits.iter().map(|logit| expf(logit - self.highest))
    }

    /// The first action at which the summed probability passes `uniform`.
    #[inline]
    pub fn pick(&self, uniform: f32) -> usize {
        let (target, mut passed) = (uniform * self.sum, 0.0);
        let index = self.odds().position(|odds| {
            passed += odds;
            passed > target
        });
        index.or_else(|| self.odds().rposition(|odds| odds > 0.0)).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_action_has_its_share_of_the_unit_interval() {
        let logits = [-200.0, 0.0, 3_f32.ln(), -200.0];
        let softmax = Softmax::of(&logits);
        assert_eq!([0.0, 0.24, 0.26, 0.99, 1.0].map(|at| softmax.pick(at)), [1, 1, 2, 2, 2]);
    }
}
