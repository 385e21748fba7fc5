//! Stochastic policies and their losses.

use burn::tensor::{Tensor, activation::log_softmax};

use super::pick;
use crate::{Numbers, Samples};

/// `ln(sqrt(2 pi))`.
pub const LOG_ROOT_TWO_PI: f32 = 0.918_938_5;

/// For each row, the log-probability of its action and the entropy of its distribution.
///
/// An index is drawn from the softmax of the outputs. A vector is drawn from a Gaussian, with the
/// outputs being its means and then its log deviations.
pub fn log_prob_and_entropy(outputs: Tensor<2>, actions: &Samples) -> [Tensor<1>; 2] {
    let per_row = |terms: Tensor<2>| terms.sum_dim(1).reshape([-1]);
    match actions {
        Samples::Indices(indices) => {
            let log_probs = log_softmax(outputs, 1);
            let entropy = -per_row(log_probs.clone().exp() * log_probs.clone());
            [pick(log_probs, indices), entropy]
        }
        Samples::Vectors(values) => {
            let [mean, log_std] = halves(outputs);
            let distance = (like(&mean, values) - mean) * (-log_std.clone()).exp();
            let log_scale = log_std + LOG_ROOT_TWO_PI;
            [-per_row(distance.square() * 0.5 + log_scale.clone()), per_row(log_scale + 0.5)]
        }
    }
}

/// What PPO's loss needs beside the policy network's outputs.
#[derive(Clone, Copy, Debug)]
pub struct Surrogate<'a> {
    /// The actions taken.
    pub actions: &'a Samples,
    /// Their log-probabilities when they were taken.
    pub old_log_probs: &'a Numbers,
    /// How much better than expected each turned out.
    pub advantages: &'a Numbers,
    /// How far from 1 the ratio of probabilities may still gain.
    pub clip: f32,
    /// The weight of the entropy bonus.
    pub entropy: f32,
}

/// `-mean(min(r A, clamp(r, 1 - clip, 1 + clip) A) + entropy H)` (Schulman et al., 2017).
pub fn surrogate_loss(outputs: Tensor<2>, batch: &Surrogate<'_>) -> Tensor<1> {
    let device = outputs.device();
    let [log_probs, entropy] = log_prob_and_entropy(outputs, batch.actions);
    let [old_log_probs, advantages] =
        [batch.old_log_probs, batch.advantages].map(|values| values.tensor(&device));
    let ratio = (log_probs - old_log_probs).exp();
    let clipped = ratio.clone().clamp(1.0 - batch.clip, 1.0 + batch.clip) * advantages.clone();
    -((ratio * advantages).min_pair(clipped) + entropy * batch.entropy).mean()
}

pub(super) fn halves(outputs: Tensor<2>) -> [Tensor<2>; 2] {
    let size = outputs.dims()[1] / 2;
    [0, size].map(|start| outputs.clone().narrow(1, start, size))
}

pub(super) fn like(model: &Tensor<2>, values: &Numbers) -> Tensor<2> {
    values.matrix(model.dims()[1], &model.device())
}
