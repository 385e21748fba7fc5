//! From Burn's tensors to the kernels.

use burn::{
    backend::{Dispatch, DispatchDevice, DispatchTensorKind},
    tensor::{DType, Tensor},
};

use super::{
    host::Host,
    traits::{Differentiable, Kernel},
};

pub fn has_kernels<const D: usize>(tensor: &Tensor<D>) -> bool {
    let on_host = match tensor.device().without_autodiff().as_dispatch() {
        #[cfg(feature = "ndarray")]
        DispatchDevice::NdArray(_) => true,
        #[cfg(feature = "flex")]
        DispatchDevice::Flex(_) => true,
        _ => false,
    };
    on_host && tensor.dtype() == DType::F32
}

/// Hands `read` the tensor's own storage, if that is in host memory and is not tracked.
pub fn in_place<T>(tensor: Tensor<1>, read: impl FnOnce(&[f32]) -> T) -> Option<T> {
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

pub fn unary(input: Tensor<2>, kernel: Kernel<'_, 1>) -> Tensor<1> {
    Tensor::from_dispatch(Dispatch::unary(input.into_dispatch(), kernel))
}

pub fn binary(first: Tensor<2>, second: Tensor<2>, kernel: Kernel<'_, 2>) -> Tensor<1> {
    Tensor::from_dispatch(Dispatch::binary(first.into_dispatch(), second.into_dispatch(), kernel))
}
