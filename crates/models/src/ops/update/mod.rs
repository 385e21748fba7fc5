//! Adam's step, and the weighted sum of Polyak averaging.

pub mod definition;
pub mod kernel;

use burn::{backend::Dispatch, tensor::Tensor};

use self::definition::AdamStep;
use crate::extension::{Untracked, has_kernels, in_place};

pub(crate) fn adam(state: [Tensor<1>; 3], gradient: Tensor<1>, step: AdamStep) -> [Tensor<1>; 3] {
    if !has_kernels(&gradient) {
        return definition::adam(state, gradient, step);
    }
    let [parameters, first, second] = state.map(Tensor::into_dispatch);
    let state = Dispatch::adam(parameters, first, second, gradient.into_dispatch(), step);
    <[_; 3]>::from(state).map(Tensor::from_dispatch)
}

pub(crate) fn blend(target: Tensor<1>, source: Tensor<1>, shares: [f32; 2]) -> Tensor<1> {
    if !has_kernels(&target) {
        return definition::blend(target, source, shares);
    }
    Tensor::from_dispatch(Dispatch::blend(target.into_dispatch(), source.into_dispatch(), shares))
}

pub(crate) fn norm(values: Tensor<1>) -> Tensor<1> {
    match in_place(values.clone(), kernel::norm) {
        Some(norm) => Tensor::from_data([norm], &values.device()),
        None => definition::norm(values),
    }
}
