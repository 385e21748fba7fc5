//! Temporal-difference targets and losses as plain Burn code.

use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

use crate::HostVec;

/// From each row, the element in the given column.
pub fn pick(values: Tensor<2>, columns: &HostVec<usize>) -> Tensor<1> {
    let columns = columns.tensor(&values.device()).reshape([-1, 1]);
    values.gather(1, columns).reshape([-1])
}

/// The Q-learning target `reward + discount * max_a next_values[a]` (Watkins, 1989).
///
/// A discount of 0 marks a terminal state, whose values are ignored even if they are not numbers.
/// No gradient flows through a target.
pub fn td_target(next_values: Tensor<2>, rewards: &HostVec, discounts: &HostVec) -> Tensor<1> {
    let device = next_values.device();
    let rewards = rewards.tensor(&device);
    let discounts = discounts.tensor(&device);
    let best = next_values.detach().max_dim(1).reshape([-1]);
    rewards + discounts.clone() * best.mask_fill(discounts.equal_elem(0.0), 0.0)
}

/// [`td_target`] for the action that `choices` puts highest (van Hasselt et al., 2016).
pub fn double_td_target(
    next_values: Tensor<2>,
    choices: Tensor<2>,
    rewards: &HostVec,
    discounts: &HostVec,
) -> Tensor<1> {
    td_target(next_values.detach().gather(1, choices.detach().argmax(1)), rewards, discounts)
}

/// How a loss grows with the error `e`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Penalty {
    /// `e² / 2` up to `|e| = 1`, and `|e| - 1/2` beyond (Huber, 1964).
    Huber,
    /// `e²`.
    Squared,
}

/// The mean of `weight * penalty(values[action] - target)`. Targets are constants.
pub fn td_loss(
    values: Tensor<2>,
    actions: &HostVec<usize>,
    targets: Tensor<1>,
    weights: Option<&HostVec>,
    penalty: Penalty,
) -> Tensor<1> {
    let error = pick(values, actions) - targets.detach();
    let costs = match penalty {
        Penalty::Squared => error.square(),
        Penalty::Huber => {
            let derivative = error.clone().detach().clamp(-1.0, 1.0);
            derivative.clone() * (error - derivative * 0.5)
        }
    };
    match weights {
        Some(weights) => (weights.tensor(&costs.device()) * costs).mean(),
        None => costs.mean(),
    }
}

/// The mean squared error of a column of values. Targets are constants.
pub fn squared_error(values: Tensor<2>, targets: Tensor<1>) -> Tensor<1> {
    (values.reshape([-1]) - targets.detach()).square().mean()
}
