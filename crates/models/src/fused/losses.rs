//! Targets and losses. Each checks its shapes, and then runs its kernel or its definition.

use std::cell::Cell;

use burn::tensor::Tensor;

use super::{binary, has_kernels, in_place, unary};
use crate::{
    Numbers, Penalty, Rows,
    definition::{self, Soft, Surrogate},
    kernel::{self, evaluation::Evaluation, soft::Sample},
};

/// The Q-learning target for each row of `next_values`: see [`definition::td_target`].
///
/// # Panics
/// Unless there is one reward and one discount per row.
pub fn td_target(next_values: Tensor<2>, rewards: &Numbers, discounts: &Numbers) -> Tensor<1> {
    assert_rows(&next_values, [rewards.len(), discounts.len()]);
    if !has_kernels(&next_values) {
        return definition::td_target(next_values, rewards, discounts);
    }
    unary(next_values.without_autodiff(), &|[values]| {
        Evaluation::constant(kernel::td::target(values, values, rewards, discounts))
    })
}

/// The double Q-learning target: see [`definition::double_td_target`].
///
/// # Panics
/// Unless the tensors have one shape, with one reward and one discount per row.
pub fn double_td_target(
    next_values: Tensor<2>,
    choices: Tensor<2>,
    rewards: &Numbers,
    discounts: &Numbers,
) -> Tensor<1> {
    assert_rows(&next_values, [rewards.len(), discounts.len()]);
    assert_eq!(next_values.dims(), choices.dims());
    if !has_kernels(&next_values) {
        return definition::double_td_target(next_values, choices, rewards, discounts);
    }
    binary(next_values.without_autodiff(), choices.without_autodiff(), &|[values, choices]| {
        Evaluation::constant(kernel::td::target(values, choices, rewards, discounts))
    })
}

/// The temporal-difference loss: see [`definition::td_loss`].
///
/// # Panics
/// Unless there is one valid action and one target per row, and one weight if there are any.
pub fn td_loss(
    values: Tensor<2>,
    actions: &Numbers<usize>,
    targets: Tensor<1>,
    weights: Option<&Numbers>,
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
        unary(values, &|[values]| kernel::td::loss(values, actions, targets, weights, penalty))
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

/// PPO's loss: see [`definition::surrogate_loss`].
///
/// # Panics
/// Unless there is one valid action, one log-probability and one advantage per row.
pub fn surrogate_loss(outputs: Tensor<2>, batch: &Surrogate<'_>) -> Tensor<1> {
    assert_rows(&outputs, [batch.old_log_probs.len(), batch.advantages.len()]);
    assert_actions(&outputs, batch.actions.rows());
    if !has_kernels(&outputs) {
        return definition::surrogate_loss(outputs, batch);
    }
    unary(outputs, &|[outputs]| kernel::surrogate::loss(outputs, batch))
}

/// SAC's target for its critics: see [`definition::soft_target`].
///
/// # Panics
/// As [`soft_loss`] does, and unless there is one reward and one discount per row.
pub fn soft_target(
    next_outputs: Tensor<2>,
    next: &Soft<'_>,
    rewards: &Numbers,
    discounts: &Numbers,
) -> Tensor<1> {
    assert_rows(&next_outputs, [rewards.len(), discounts.len()]);
    assert_soft(&next_outputs, next);
    if !has_kernels(&next_outputs) {
        return definition::soft_target(next_outputs, next, rewards, discounts);
    }
    of_sample(next_outputs.without_autodiff(), next, |Sample { values, .. }| {
        Evaluation::constant(kernel::td::target(values, values, rewards, discounts))
    })
}

/// The loss of SAC's actor, and its entropy: see [`definition::soft_loss`].
///
/// # Panics
/// Unless there are rows, with noise for each mean, and the critics give one value for each row.
pub fn soft_loss(outputs: Tensor<2>, soft: &Soft<'_>) -> [Tensor<1>; 2] {
    assert_soft(&outputs, soft);
    if !has_kernels(&outputs) {
        return definition::soft_loss(outputs, soft);
    }
    let (device, entropy) = (outputs.device().without_autodiff(), Cell::new(0.0));
    let loss = of_sample(outputs, soft, |sample| {
        entropy.set(sample.entropy);
        sample.loss()
    });
    [loss, Tensor::from_data([entropy.get()], &device)]
}

fn of_sample(
    outputs: Tensor<2>,
    soft: &Soft<'_>,
    kernel: impl Fn(&Sample<'_>) -> Evaluation<1>,
) -> Tensor<1> {
    let ([first, second], [rows, _]) = (soft.critics, outputs.dims());
    let result = first.in_place(|first| {
        second.in_place(|second| {
            unary(outputs, &|[outputs]| kernel(&Sample::new(outputs, rows, soft, [first, second])))
        })
    });
    result.flatten().expect("the critics are on the actor's device, and are not differentiated")
}

#[track_caller]
fn assert_soft(outputs: &Tensor<2>, soft: &Soft<'_>) {
    assert_actions(outputs, Rows::Dense(soft.noise));
    let [rows, _] = outputs.dims();
    for widths in soft.critics.map(|critic| critic.widths()) {
        let fits = rows * widths.inputs() == soft.observations.len() + soft.noise.len();
        assert!(rows > 0 && fits && widths.outputs() == 1, "a critic does not fit the batch");
    }
}

#[track_caller]
fn assert_rows<const N: usize>(tensor: &Tensor<2>, lengths: [usize; N]) {
    assert_eq!(lengths, [tensor.dims()[0]; N], "there must be one of each for every row");
}

#[track_caller]
fn assert_actions(outputs: &Tensor<2>, actions: Rows<'_>) {
    let [rows, columns] = outputs.dims();
    let fits = match actions {
        Rows::OneHot(indices) => {
            indices.len() == rows && indices.iter().all(|&index| index < columns)
        }
        Rows::Dense(values) => columns % 2 == 0 && 2 * values.len() == rows * columns,
    };
    assert!(fits, "the actions do not fit the outputs");
}
