//! The hot operations: one fused kernel each on a CPU backend, their definitions elsewhere.

#![allow(deprecated, reason = "Burn 0.22 deprecates ndarray; flex ships beside it")]

mod autodiff;
mod extension;
mod host;
pub mod losses;

use burn::{
    backend::{Dispatch, DispatchDevice, DispatchTensorKind},
    tensor::{DType, Tensor},
};

use self::{
    extension::{Differentiable, Kernel, Untracked},
    host::Host,
};
use crate::{
    Input, Samples, Widths,
    definition::{self, AdamStep},
};

pub(crate) fn has_kernels<const D: usize>(tensor: &Tensor<D>) -> bool {
    let on_host = match tensor.device().without_autodiff().as_dispatch() {
        #[cfg(feature = "ndarray")]
        DispatchDevice::NdArray(_) => true,
        #[cfg(feature = "flex")]
        DispatchDevice::Flex(_) => true,
        _ => false,
    };
    on_host && tensor.dtype() == DType::F32
}

pub(crate) fn mlp(parameters: Tensor<1>, input: Input<'_>, widths: &Widths) -> Tensor<2> {
    let fits = match &input {
        Input::Tensor(input) => input.dims()[1] == widths.inputs(),
        Input::Samples(Samples::Vectors(values)) => values.len().is_multiple_of(widths.inputs()),
        Input::Samples(Samples::Indices(hot)) => hot.iter().all(|&hot| hot < widths.inputs()),
    };
    assert!(fits, "the input is not as wide as the network's");
    if !has_kernels(&parameters) {
        return definition::mlp(parameters, input, widths);
    }
    Tensor::from_dispatch(match input {
        Input::Tensor(input) => {
            Dispatch::mlp(parameters.into_dispatch(), input.into_dispatch(), widths)
        }
        Input::Samples(samples) => {
            Dispatch::mlp_of_rows(parameters.into_dispatch(), samples.rows(), widths)
        }
    })
}

/// Hands `read` the tensor's own storage, if that is in host memory and is not tracked.
pub(crate) fn in_place<T>(tensor: Tensor<1>, read: impl FnOnce(&[f32]) -> T) -> Option<T> {
    if tensor.dtype() != DType::F32 {
        return None;
    }
    let tensor = tensor.into_dispatch();
    Some(read(&match &tensor.kind {
        #[cfg(feature = "ndarray")]
        DispatchTensorKind::NdArray(tensor) => burn::backend::NdArray::read(tensor.as_float()),
        #[cfg(feature = "flex")]
        DispatchTensorKind::Flex(tensor) => burn::backend::Flex::read(tensor.as_float()),
        _ => return None,
    }))
}

fn unary(input: Tensor<2>, kernel: Kernel<'_, 1>) -> Tensor<1> {
    Tensor::from_dispatch(Dispatch::unary(input.into_dispatch(), kernel))
}

fn binary(first: Tensor<2>, second: Tensor<2>, kernel: Kernel<'_, 2>) -> Tensor<1> {
    Tensor::from_dispatch(Dispatch::binary(first.into_dispatch(), second.into_dispatch(), kernel))
}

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
