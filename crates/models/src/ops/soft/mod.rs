//! SAC's value of a state, and its target and loss.

pub mod definition;
pub mod kernel;

use std::cell::Cell;

use burn::tensor::Tensor;

use self::kernel::Sample;
use super::{
    shapes::{assert_actions, assert_rows},
    td,
};
use crate::{
    HostVec, Model, Rows, Soft,
    extension::{Evaluation, has_kernels, unary},
};

/// SAC's target for its critics: see [`definition::soft_target`].
///
/// # Panics
/// As [`soft_loss`] does, and unless there is one reward and one discount per row.
pub fn soft_target(
    next_outputs: Tensor<2>,
    next: &Soft<'_>,
    rewards: &HostVec,
    discounts: &HostVec,
) -> Tensor<1> {
    assert_rows(&next_outputs, [rewards.len(), discounts.len()]);
    assert_soft(&next_outputs, next);
    if !is_fused(&next_outputs, next) {
        return definition::soft_target(next_outputs, next, rewards, discounts);
    }
    of_sample(next_outputs.without_autodiff(), next, |Sample { values, .. }| {
        Evaluation::constant(td::kernel::target(values, values, rewards, discounts))
    })
}

/// The loss of SAC's actor, and its entropy: see [`definition::soft_loss`].
///
/// # Panics
/// Unless there are rows, with noise for each mean, and the critics give one value for each row.
pub fn soft_loss(outputs: Tensor<2>, soft: &Soft<'_>) -> [Tensor<1>; 2] {
    assert_soft(&outputs, soft);
    if !is_fused(&outputs, soft) {
        return definition::soft_loss(outputs, soft);
    }
    let (device, entropy) = (outputs.device().without_autodiff(), Cell::new(0.0));
    let loss = of_sample(outputs, soft, |sample| {
        entropy.set(sample.entropy);
        sample.loss()
    });
    [loss, Tensor::from_data([entropy.get()], &device)]
}

/// The kernel runs the critics itself, which it cannot if they have a user's module or a trunk.
fn is_fused(outputs: &Tensor<2>, soft: &Soft<'_>) -> bool {
    let is_plain =
        |critic: &Model| critic.module().is_none() && critic.head().config().trunk().is_none();
    has_kernels(outputs) && soft.critics.into_iter().all(is_plain)
}

fn of_sample(
    outputs: Tensor<2>,
    soft: &Soft<'_>,
    kernel: impl Fn(&Sample<'_>) -> Evaluation<1>,
) -> Tensor<1> {
    let ([first, second], [rows, _]) = (soft.critics.map(Model::head), outputs.dims());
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
    for critic in soft.critics {
        let fits = rows * critic.inputs() == soft.observations.len() + soft.noise.len();
        assert!(rows > 0 && fits && critic.outputs() == 1, "a critic does not fit the batch");
    }
}
