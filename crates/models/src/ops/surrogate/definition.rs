//! PPO's loss as plain Burn code.

use burn::tensor::Tensor;

use crate::{
    HostBatch, HostVec,
    distributions::{Categorical, log_prob_and_entropy},
};

/// What PPO's loss needs beside the policy network's outputs.
#[derive(Clone, Copy, Debug)]
pub struct Surrogate<'a> {
    /// The actions taken.
    pub actions: &'a HostBatch,
    /// The options of each choice in an action: see [`log_prob_and_entropy`].
    pub choices: &'a [usize],
    /// Their log-probabilities when they were taken.
    pub old_log_probs: &'a HostVec,
    /// How much better than expected each turned out.
    pub advantages: &'a HostVec,
    /// How far from 1 the ratio of probabilities may still gain.
    pub clip: f32,
    /// The weight of the entropy bonus.
    pub entropy: f32,
    /// The weight of each choice's [log barrier](Categorical::log_barrier).
    pub log_barrier: f32,
}

/// `min(r A, clamp(r, 1 - clip, 1 + clip) A)` for each ratio of probabilities `r` and advantage `A`
/// (Schulman et al., 2017).
pub fn clipped_surrogate(ratios: Tensor<1>, advantages: Tensor<1>, clip: f32) -> Tensor<1> {
    let clipped = ratios.clone().clamp(1.0 - clip, 1.0 + clip) * advantages.clone();
    (ratios * advantages).min_pair(clipped)
}

/// Minus the mean of the [`clipped_surrogate`] and the bonuses.
pub fn surrogate_loss(outputs: Tensor<2>, batch: &Surrogate<'_>) -> Tensor<1> {
    let device = outputs.device();
    let [log_probs, entropy] = log_prob_and_entropy(outputs.clone(), batch.actions, batch.choices);
    let ratios = (log_probs - batch.old_log_probs.tensor(&device)).exp();
    let gains = clipped_surrogate(ratios, batch.advantages.tensor(&device), batch.clip);
    let (mut gains, mut start) = (gains + entropy * batch.entropy, 0);
    let all = [outputs.dims()[1]];
    for &count in if let HostBatch::Indices(_) = batch.actions { &all } else { batch.choices } {
        let choice = Categorical::from_logits(outputs.clone().narrow(1, start, count));
        (gains, start) = (gains + choice.log_barrier() * batch.log_barrier, start + count);
    }
    -gains.mean()
}
