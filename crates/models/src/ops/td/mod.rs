//! Temporal-difference targets and losses.

pub mod definition;
pub mod kernel;

use burn::tensor::Tensor;

use super::shapes::{assert_actions, assert_rows};
use crate::{
    HostVec, Penalty, Rows,
    extension::{Evaluation, binary, has_kernels, in_place, unary},
};

/// The Q-learning target for each row of `next_values`: see [`definition::td_target`].
///
/// # Panics
/// Unless there is one reward and one discount per row.
pub fn td_target(next_values: Tensor<2>, rewards: &HostVec, discounts: &HostVec) -> Tensor<1> {
    assert_rows(&next_values, [rewards.len(), discounts.len()]);
    if !has_kernels(&next_values) {
        return definition::td_target(next_values, rewards, discounts);
    }
    unary(next_values.without_autodiff(), &|[values]| {
        Evaluation::constant(kernel::target(values, values, rewards, discounts))
    })
}

/// The double Q-learning target: see [`definition::double_td_target`].
///
/// # Panics
/// Unless the tensors have one shape, with one reward and one discount per row.
pub fn double_td_target(
    next_values: Tensor<2>,
    choices: Tensor<2>,
    rewards: &HostVec,
    discounts: &HostVec,
) -> Tensor<1> {
    assert_rows(&next_values, [rewards.len(), discounts.len()]);
    assert_eq!(next_values.dims(), choices.dims());
    if !has_kernels(&next_values) {
        return definition::double_td_target(next_values, choices, rewards, discounts);
    }
    binary(next_values.without_autodiff(), choices.without_autodiff(), &|[values, choices]| {
        Evaluation::constant(kernel::target(values, choices, rewards, discounts))
    })
}

/// The temporal-difference loss: see [`definition::td_loss`].
///
/// # Panics
/// Unless there is one valid action and one target per row, and one weight if there are any.
pub fn td_loss(
    values: Tensor<2>,
    actions: &HostVec<usize>,
    targets: Tensor<1>,
    weights: Option<&HostVec>,
    penalty: Penalty,
) -> Tensor<1> {
    assert_rows(
        &values,
        [targets.dims()[0], weights.map_or(actions.len(), |weights| weights.len())],
    );
    assert_actions(&values, Rows::OneHot(actions));
    if !has_kernels(&values) {
        return definition::td_loss(values, actions, targets, weights, penalty);
    }
    fused_td_loss(values, actions, targets, weights.map(|weights| &weights[..]), penalty)
}

fn fused_td_loss(
    values: Tensor<2>,
    actions: &[usize],
    targets: Tensor<1>,
    weights: Option<&[f32]>,
    penalty: Penalty,
) -> Tensor<1> {
    // As a second input, the targets would cost a node of the graph.
    let loss = in_place(targets.without_autodiff(), |targets| {
        unary(values, &|[values]| kernel::loss(values, actions, targets, weights, penalty))
    });
    loss.expect("the targets are on the device of the values")
}

/// The mean squared error of a column: see [`definition::squared_error`].
///
/// # Panics
/// Unless there is one target per row.
pub fn squared_error(values: Tensor<2>, targets: Tensor<1>) -> Tensor<1> {
    let [rows] = targets.dims();
    assert_eq!(values.dims(), [rows, 1], "there must be one target for every row");
    if !has_kernels(&values) {
        return definition::squared_error(values, targets);
    }
    fused_td_loss(values, &vec![0; rows], targets, None, Penalty::Squared)
}
