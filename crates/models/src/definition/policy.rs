//! Stochastic policies and their losses.

use std::f32::consts::LN_2;

use burn::tensor::{Tensor, activation::log_softmax};

use super::pick;
use crate::matrix;

/// `ln(sqrt(2 pi))`.
pub const LOG_ROOT_TWO_PI: f32 = 0.918_938_5;
/// A squashed Gaussian's log deviation is clamped to these bounds.
pub const LOG_STD_RANGE: [f32; 2] = [-20.0, 2.0];

/// One action for each row of a policy network's outputs.
#[derive(Clone, Copy, Debug)]
pub enum Actions<'a> {
    /// Drawn from the softmax of the outputs.
    Indices(&'a [usize]),
    /// Drawn from a Gaussian, with the outputs being its means and then its log deviations.
    Vectors(&'a [f32]),
}

/// For each row, the log-probability of its action and the entropy of its distribution.
pub fn log_prob_and_entropy(outputs: Tensor<2>, actions: Actions<'_>) -> [Tensor<1>; 2] {
    let per_row = |terms: Tensor<2>| terms.sum_dim(1).reshape([-1]);
    match actions {
        Actions::Indices(indices) => {
            let log_probs = log_softmax(outputs, 1);
            let entropy = -per_row(log_probs.clone().exp() * log_probs.clone());
            [pick(log_probs, indices), entropy]
        }
        Actions::Vectors(values) => {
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
    pub actions: Actions<'a>,
    /// Their log-probabilities when they were taken.
    pub old_log_probs: &'a [f32],
    /// How much better than expected each turned out.
    pub advantages: &'a [f32],
    /// How far from 1 the ratio of probabilities may still gain.
    pub clip: f32,
    /// The weight of the entropy bonus.
    pub entropy: f32,
}

/// `-mean(min(r A, clamp(r, 1 - clip, 1 + clip) A) + entropy H)` (Schulman et al., 2017).
pub fn surrogate_loss(outputs: Tensor<2>, batch: &Surrogate<'_>) -> Tensor<1> {
    let device = outputs.device();
    let [log_probs, entropy] = log_prob_and_entropy(outputs, batch.actions);
    let [old_log_probs, advantages] = [batch.old_log_probs, batch.advantages]
        .map(|values| Tensor::<1>::from_data(values, &device));
    let ratio = (log_probs - old_log_probs).exp();
    let clipped = ratio.clone().clamp(1.0 - batch.clip, 1.0 + batch.clip) * advantages.clone();
    -((ratio * advantages).min_pair(clipped) + entropy * batch.entropy).mean()
}

/// Each observation followed by the action `tanh(mean + std * noise)`, as a critic reads them.
///
/// The outputs are means and then log deviations. Observations are constants.
pub fn squashed_action(observations: Tensor<2>, outputs: Tensor<2>, noise: &[f32]) -> Tensor<2> {
    let [draw, ..] = draw(outputs, noise);
    Tensor::cat(vec![observations.detach(), draw.tanh()], 1)
}

/// The log-density of each action of [`squashed_action`], as a column (Haarnoja et al., 2018).
pub fn squashed_log_prob(outputs: Tensor<2>, noise: &[f32]) -> Tensor<2> {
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

/// Each observation followed by its action, as a critic reads them. Both are constants.
pub fn critic_input(observations: Tensor<2>, actions: &[f32]) -> Tensor<2> {
    let actions =
        matrix(actions.to_vec(), actions.len() / observations.dims()[0], &observations.device());
    Tensor::cat(vec![observations.detach(), actions], 1)
}

/// The loss that raises `values`.
pub fn negative_mean(values: Tensor<2>) -> Tensor<1> {
    -values.mean()
}

/// The sample before squashing, the log deviation, and the noise.
fn draw(outputs: Tensor<2>, noise: &[f32]) -> [Tensor<2>; 3] {
    let [mean, log_std] = halves(outputs);
    let (log_std, noise) = (log_std.clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]), like(&mean, noise));
    [mean + log_std.clone().exp() * noise.clone(), log_std, noise]
}

fn halves(outputs: Tensor<2>) -> [Tensor<2>; 2] {
    let size = outputs.dims()[1] / 2;
    [0, size].map(|start| outputs.clone().narrow(1, start, size))
}

fn like(model: &Tensor<2>, values: &[f32]) -> Tensor<2> {
    matrix(values.to_vec(), model.dims()[1], &model.device())
}
