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
}

impl Distribution {
    /// The random numbers that one action takes.
    pub fn noise_size(&self) -> usize {
        match self {
            Self::Categorical => 1,
            Self::Gaussian { std } => std.len(),
        }
    }

    /// Appends the noise for one action: a uniform number, or a standard normal one for each component.
    pub fn draw_noise(&self, stream: &mut Stream, noise: &mut Vec<f32>) {
        match self {
            Self::Categorical => noise.push(stream.random()),
            Self::Gaussian { std } => {
                noise.extend(std.iter().map(|_| stream.sample::<f32, _>(StandardNormal)));
            }
        }
    }
}

/// The softmax of some logits, as odds that are not yet divided by their sum.
pub struct Softmax<'a> {
    /// The highest logit, whose odds are 1.
    pub highest: f32,
    /// For each action, `exp(logit - highest)`.
    pub odds: &'a [f32],
    /// Of the odds.
    pub sum: f32,
}

impl<'a> Softmax<'a> {
    /// Keeps the odds in `buffer`.
    #[inline]
    pub fn of(logits: &[f32], buffer: &'a mut Vec<f32>) -> Self {
        let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        buffer.clear();
        buffer.extend(logits.iter().map(|logit| expf(logit - highest)));
        Self { highest, sum: buffer.iter().sum(), odds: buffer }
    }

    /// The first action at which the summed probability passes `uniform`.
    #[inline]
    pub fn pick(&self, uniform: f32) -> usize {
        let (target, mut passed) = (uniform * self.sum, 0.0);
        let index = self.odds.iter().position(|odds| {
            passed += odds;
            passed > target
        });
        index.or_else(|| self.odds.iter().rposition(|&odds| odds > 0.0)).unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_action_has_its_share_of_the_unit_interval() {
        let mut buffer = Vec::new();
        let softmax = Softmax::of(&[-200.0, 0.0, 3_f32.ln(), -200.0], &mut buffer);
        assert_eq!([0.0, 0.24, 0.26, 0.99, 1.0].map(|at| softmax.pick(at)), [1, 1, 2, 2, 2]);
    }
}
