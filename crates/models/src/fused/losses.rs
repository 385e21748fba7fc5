//! Targets and losses. Each checks its shapes, and then runs its kernel or its definition.

use burn::{backend::Dispatch, tensor::Tensor};

use super::{binary, extension::Differentiable, has_kernels, in_place, unary};
use crate::{
    Numbers, Penalty, Rows,
    definition::{self, Surrogate},
    kernel::{self, evaluation::Evaluation},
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
    // As a second input, the targets would cost a node of the graph.
    let loss = in_place(targets.without_autodiff(), |targets| {
        unary(values, &|[values]| {
            kernel::td::loss(values, actions, targets, weights.map(|weights| &weights[..]), penalty)
        })
    });
    loss.expect("the targets are on the device of the values")
}

/// The mean squared error of a column: see [`definition::squared_error`].
///
/// # Panics
/// Unless there is one target per row.
pub fn squared_error(values: Tensor<2>, targets: Tensor<1>) -> Tensor<1> {
    assert_eq!(values.dims(), [targets.dims()[0], 1], "there must be one target for every row");
    if !has_kernels(&values) {
        return definition::squared_error(values, targets);
    }
    let only_column = vec![0; values.dims()[0]].into();
    td_loss(values, &only_column, targets, None, Penalty::Squared)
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

/// A critic's input for a fresh sample of the policy: see [`definition::squashed_action`].
///
/// # Panics
/// Unless there is one observation per row, and noise for each mean.
pub fn squashed_action(observations: &Numbers, outputs: Tensor<2>, noise: &Numbers) -> Tensor<2> {
    let [rows, _] = outputs.dims();
    assert!(observations.len().is_multiple_of(rows), "there must be one observation for every row");
    assert_actions(&outputs, Rows::Dense(noise));
    if !has_kernels(&outputs) {
        return definition::squashed_action(observations, outputs, noise);
    }
    unary(outputs, &|[outputs]| kernel::soft::squashed_action(observations, outputs, noise, rows))
}

/// The log-density of that sample: see [`definition::squashed_log_prob`].
///
/// # Panics
/// Unless there is noise for each mean.
pub fn squashed_log_prob(outputs: Tensor<2>, noise: &Numbers) -> Tensor<2> {
    assert_actions(&outputs, Rows::Dense(noise));
    if !has_kernels(&outputs) {
        return definition::squashed_log_prob(outputs, noise);
    }
    let [rows, _] = outputs.dims();
    unary(outputs, &|[outputs]| kernel::soft::squashed_log_prob(outputs, noise, rows))
}

/// SAC's value of a state, from two critics and a log-density: see [`definition::soft_value`].
///
/// # Panics
/// Unless all three are columns of one height.
pub fn soft_value(columns: [Tensor<2>; 3], temperature: f32) -> Tensor<2> {
    let shape = [columns[0].dims()[0], 1];
    assert!(columns.iter().all(|column| column.dims() == shape), "three columns of one height");
    if !has_kernels(&columns[0]) {
        return definition::soft_value(columns, temperature);
    }
    let [first, second, log_probs] = columns.map(Tensor::into_dispatch);
    Tensor::from_dispatch(Dispatch::ternary(first, second, log_probs, &|columns| {
        kernel::soft::soft_value(columns, temperature)
    }))
}

/// See [`definition::negative_mean`].
pub fn negative_mean(values: Tensor<2>) -> Tensor<1> {
    if !has_kernels(&values) {
        return definition::negative_mean(values);
    }
    unary(values, &|[values]| kernel::soft::negative_mean(values))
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
