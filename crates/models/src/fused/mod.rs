//! The hot operations: one fused kernel each on a CPU backend, their definitions elsewhere.

#![allow(deprecated, reason = "Burn 0.22 deprecates ndarray; flex ships beside it")]

mod autodiff;
mod extension;
mod host;

use burn::{
    backend::{Dispatch, DispatchDevice, DispatchTensorKind},
    tensor::{DType, Tensor},
};

use self::{
    extension::{Differentiable, Untracked},
    host::Host,
};
use crate::{
    Penalty, Widths,
    definition::{self, AdamStep},
    kernel,
};

fn has_kernels<const D: usize>(tensor: &Tensor<D>) -> bool {
    let on_host = match tensor.device().without_autodiff().as_dispatch() {
        #[cfg(feature = "ndarray")]
        DispatchDevice::NdArray(_) => true,
        #[cfg(feature = "flex")]
        DispatchDevice::Flex(_) => true,
        _ => false,
    };
    on_host && tensor.dtype() == DType::F32
}

pub(crate) fn mlp(parameters: Tensor<1>, input: Tensor<2>, widths: &Widths) -> Tensor<2> {
    assert_eq!(input.dims()[1], widths.inputs(), "the input is not as wide as the network's");
    if !has_kernels(&parameters) {
        return definition::mlp(parameters, input, widths);
    }
    Tensor::from_dispatch(Dispatch::mlp(parameters.into_dispatch(), input.into_dispatch(), widths))
}

/// Runs the network straight from its storage, if that is in host memory. Returns whether it did.
pub(crate) fn infer(
    parameters: Tensor<1>,
    input: &[f32],
    widths: &Widths,
    output: &mut [f32],
) -> bool {
    if parameters.dtype() != DType::F32 {
        return false;
    }
    let parameters = parameters.into_dispatch();
    let parameters = match &parameters.kind {
        #[cfg(feature = "ndarray")]
        DispatchTensorKind::NdArray(tensor) => burn::backend::NdArray::read(tensor.as_float()),
        #[cfg(feature = "flex")]
        DispatchTensorKind::Flex(tensor) => burn::backend::Flex::read(tensor.as_float()),
        _ => return false,
    };
    kernel::mlp::infer(&parameters, input, widths, output);
    true
}

/// The Q-learning target for each row of `next_values`: see [`definition::td_target`].
///
/// # Panics
/// Unless there is one reward and one discount per row.
pub fn td_target(next_values: Tensor<2>, rewards: &[f32], discounts: &[f32]) -> Tensor<1> {
    let [rows, _] = next_values.dims();
    assert!(rewards.len() == rows && discounts.len() == rows, "one reward and discount per row");
    if !has_kernels(&next_values) {
        return definition::td_target(next_values, rewards, discounts);
    }
    let next_values = next_values.without_autodiff().into_dispatch();
    Tensor::from_dispatch(Dispatch::td_target(next_values, rewards, discounts))
}

/// The temporal-difference loss: see [`definition::td_loss`].
///
/// # Panics
/// Unless there is one valid action and one target per row.
pub fn td_loss(
    values: Tensor<2>,
    actions: &[usize],
    targets: Tensor<1>,
    penalty: Penalty,
) -> Tensor<1> {
    let [rows, columns] = values.dims();
    assert!(actions.len() == rows && targets.dims() == [rows], "one action and target per row");
    assert!(actions.iter().all(|&action| action < columns), "an action has no value");
    if !has_kernels(&values) {
        return definition::td_loss(values, actions, targets, penalty);
    }
    Tensor::from_dispatch(Dispatch::td_loss(
        values.into_dispatch(),
        actions,
        targets.into_dispatch(),
        penalty,
    ))
}

pub(crate) fn adam(state: [Tensor<1>; 3], gradient: Tensor<1>, step: AdamStep) -> [Tensor<1>; 3] {
    assert!(
        state.iter().all(|part| part.dims() == gradient.dims()),
        "the gradient is another network's"
    );
    if !has_kernels(&gradient) {
        return definition::adam(state, gradient, step);
    }
    let [parameters, first, second] = state.map(Tensor::into_dispatch);
    let state = Dispatch::adam(parameters, first, second, gradient.into_dispatch(), step);
    <[_; 3]>::from(state).map(Tensor::from_dispatch)
}

pub(crate) fn blend(target: Tensor<1>, source: Tensor<1>, tau: f32) -> Tensor<1> {
    assert_eq!(target.dims(), source.dims(), "the networks differ in shape");
    if !has_kernels(&target) {
        return definition::blend(target, source, tau);
    }
    Tensor::from_dispatch(Dispatch::blend(target.into_dispatch(), source.into_dispatch(), tau))
}
