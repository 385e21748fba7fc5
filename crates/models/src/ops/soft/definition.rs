//! SAC's value of a state, and its target and loss (Haarnoja et al., 2018).

use burn::tensor::Tensor;

use crate::{HostVec, Model, definition::td_target, distributions::SquashedGaussian};

/// What SAC's value of each state needs beside the actor's outputs.
#[derive(Clone, Copy, Debug)]
pub struct Soft<'a> {
    /// Each reads an observation followed by an action. Neither may be under differentiation.
    pub critics: [&'a Model; 2],
    /// What the actor was given.
    pub observations: &'a HostVec,
    /// A standard normal number for each component of each action.
    pub noise: &'a HostVec,
    /// The weight of entropy against reward.
    pub temperature: f32,
}

/// As columns, `min Q(s, a) - temperature * log pi(a|s)` and `log pi(a|s)`, for the action
/// `a = tanh(mean + std * noise)`. The outputs are means and then log deviations.
fn soft_values(outputs: Tensor<2>, soft: &Soft<'_>) -> [Tensor<2>; 2] {
    let (device, [rows, columns]) = (outputs.device(), outputs.dims());
    let noise = soft.noise.matrix(columns / 2, &device);
    let [actions, log_probs] = SquashedGaussian::from_outputs(outputs).sample(noise);
    let seen = soft.observations.matrix(soft.observations.len() / rows, &device);
    let input = Tensor::cat(vec![seen, actions], 1);
    let [first, second] = soft.critics.map(|critic| critic.forward(input.clone()));
    [first.min_pair(second) - log_probs.clone() * soft.temperature, log_probs]
}

/// The critics' target, `reward + discount * value`, from the actor's outputs for the next states.
pub fn soft_target(
    next_outputs: Tensor<2>,
    next: &Soft<'_>,
    rewards: &HostVec,
    discounts: &HostVec,
) -> Tensor<1> {
    let [values, _] = soft_values(next_outputs, next);
    td_target(values, rewards, discounts)
}

/// The actor's loss, `-mean(value)`, and as a constant the entropy `-mean(log pi(a|s))`.
pub fn soft_loss(outputs: Tensor<2>, soft: &Soft<'_>) -> [Tensor<1>; 2] {
    let [values, log_probs] = soft_values(outputs, soft);
    [-values.mean(), -log_probs.without_autodiff().mean()]
}
