//! Stochastic policies and their losses.

use std::f32::consts::LN_2;

use burn::tensor::{Tensor, activation::log_softmax};

use super::pick;
use crate::{Numbers, Samples};

/// `ln(sqrt(2 pi))`.
pub const LOG_ROOT_TWO_PI: f32 = 0.918_938_5;
/// A squashed Gaussian's log deviation is clamped to these bounds.
pub const LOG_STD_RANGE: [f32; 2] = [-20.0, 2.0];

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

/// Each observation followed by the action `tanh(mean + std * noise)`, as a critic reads them.
///
/// The outputs are means and then log deviations.
pub fn squashed_action(observations: &Numbers, outputs: Tensor<2>, noise: &Numbers) -> Tensor<2> {
    let [draw, ..] = draw(outputs, noise);
    let observations = observations.matrix(observations.len() / draw.dims()[0], &draw.device());
    Tensor::cat(vec![observations, draw.tanh()], 1)
}

/// The log-density of each action of [`squashed_action`], as a column (Haarnoja et al., 2018).
pub fn squashed_log_prob(outputs: Tensor<2>, noise: &Numbers) -> Tensor<2> {
    let [draw, log_std, noise] = draw(outputs, noise);
    // ln(1 - tanh²), in a form that stays finite where tanh rounds to 1.
    let distance = draw.abs();
    let log_squeeze = (distance.clone() + (distance * -2.0).exp().log1p() - LN_2) * -2.0;
    -(noise.square() * 0.5 + log_std + LOG_ROOT_TWO_PI + log_squeeze).sum_dim(1)
}

/// The lower of two critics' values, plus the entropy bonus. All are columns.
pub fn soft_value([first, second, log_probs]: [Tensor<2>; 3], temperature: f32) -> Tensor<2> {
    first.min_pair(second) - log_probs * temperature
}

/// The loss that raises `values`.
pub fn negative_mean(values: Tensor<2>) -> Tensor<1> {
    -values.mean()
}

/// The sample before squashing, the log deviation, and the noise.
fn draw(outputs: Tensor<2>, noise: &Numbers) -> [Tensor<2>; 3] {
    let [mean, log_std] = halves(outputs);
    let (log_std, noise) = (log_std.clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]), like(&mean, noise));
    [mean + log_std.clone().exp() * noise.clone(), log_std, noise]
}

fn halves(outputs: Tensor<2>) -> [Tensor<2>; 2] {
    let size = outputs.dims()[1] / 2;
    [0, size].map(|start| outputs.clone().narrow(1, start, size))
}

fn like(model: &Tensor<2>, values: &Numbers) -> Tensor<2> {
    values.matrix(model.dims()[1], &model.device())
}
