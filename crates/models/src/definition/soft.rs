//! SAC's value of a state, and its target and loss (Haarnoja et al., 2018).

use std::f32::consts::LN_2;

use burn::tensor::Tensor;

use super::{
    LOG_ROOT_TWO_PI,
    policy::{halves, like},
    td_target,
};
use crate::{Mlp, Numbers};

/// A squashed Gaussian's log deviation is clamped to these bounds.
pub const LOG_STD_RANGE: [f32; 2] = [-20.0, 2.0];

/// What SAC's value of each state needs beside the actor's outputs.
#[derive(Clone, Copy, Debug)]
pub struct Soft<'a> {
    /// Each reads an observation followed by an action. Neither may be under differentiation.
    pub critics: [&'a Mlp; 2],
    /// What the actor was given.
    pub observations: &'a Numbers,
    /// A standard normal number for each component of each action.
    pub noise: &'a Numbers,
    /// The weight of entropy against reward.
    pub temperature: f32,
}

/// As columns, `min Q(s, a) - temperature * log pi(a|s)` and `log pi(a|s)`, for the action
/// `a = tanh(mean + std * noise)`. The outputs are means and then log deviations.
fn soft_values(outputs: Tensor<2>, soft: &Soft<'_>) -> [Tensor<2>; 2] {
    let [mean, log_std] = halves(outputs);
    let log_std = log_std.clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]);
    let noise = like(&mean, soft.noise);
    let draw = mean + log_std.clone().exp() * noise.clone();

    // ln(1 - tanh²), in a form that stays finite where tanh rounds to 1.
    let distance = draw.clone().abs();
    let log_squeeze = (distance.clone() + (distance * -2.0).exp().log1p() - LN_2) * -2.0;
    let log_probs = -(noise.square() * 0.5 + log_std + LOG_ROOT_TWO_PI + log_squeeze).sum_dim(1);

    let seen = soft.observations.matrix(soft.observations.len() / draw.dims()[0], &draw.device());
    let input = Tensor::cat(vec![seen, draw.tanh()], 1);
    let [first, second] = soft.critics.map(|critic| critic.forward(input.clone()));
    [first.min_pair(second) - log_probs.clone() * soft.temperature, log_probs]
}

/// The critics' target, `reward + discount * value`, from the actor's outputs for the next states.
pub fn soft_target(
    next_outputs: Tensor<2>,
    next: &Soft<'_>,
    rewards: &Numbers,
    discounts: &Numbers,
) -> Tensor<1> {
    let [values, _] = soft_values(next_outputs, next);
    td_target(values, rewards, discounts)
}

/// The actor's loss, `-mean(value)`, and as a constant the entropy `-mean(log pi(a|s))`.
pub fn soft_loss(outputs: Tensor<2>, soft: &Soft<'_>) -> [Tensor<1>; 2] {
    let [values, log_probs] = soft_values(outputs, soft);
    [-values.mean(), -log_probs.without_autodiff().mean()]
}
