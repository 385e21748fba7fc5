//! Slices over the storage of the CPU backends' tensors, so that one kernel serves both.

use std::borrow::Cow;

use burn::backend::{Backend, tensor::FloatTensor};

/// A backend whose `f32` tensors lie in host memory.
pub trait Host: Backend {
    /// The elements in row-major order. Copies only a tensor that is not laid out that way.
    fn read(tensor: &FloatTensor<Self>) -> Cow<'_, [f32]>;

    /// The elements in row-major order. Copies a tensor that is shared, or not laid out that way.
    fn write(tensor: &mut FloatTensor<Self>) -> &mut [f32];

    /// A tensor that takes over `values`.
    fn wrap(values: Vec<f32>, shape: &[usize]) -> FloatTensor<Self>;
}

#[cfg(feature = "ndarray")]
impl Host for burn::backend::NdArray {
    fn read(tensor: &FloatTensor<Self>) -> Cow<'_, [f32]> {
        let FloatTensor::<Self>::F32(storage) = tensor else {
            panic!("the kernels take f32 tensors")
        };
        let view = storage.view();
        view.to_slice().map_or_else(|| view.iter().copied().collect(), Cow::Borrowed)
    }

    fn write(tensor: &mut FloatTensor<Self>) -> &mut [f32] {
        let FloatTensor::<Self>::F32(storage) = tensor else {
            panic!("the kernels take f32 tensors")
        };
        let array = storage.ensure_owned();
        if !array.is_standard_layout() {
            *array = array.as_standard_layout().into_owned().into_shared();
        }
        array.as_slice_mut().expect("the layout is standard")
    }

    fn wrap(values: Vec<f32>, shape: &[usize]) -> FloatTensor<Self> {
        ndarray::ArcArray::from_shape_vec(ndarray::IxDyn(shape), values)
            .expect("the values fill the shape")
            .into()
    }
}

#[cfg(feature = "flex")]
impl Host for burn::backend::Flex {
    fn read(tensor: &FloatTensor<Self>) -> Cow<'_, [f32]> {
        tensor
            .as_slice()
            .map_or_else(|| Self::read(&tensor.to_contiguous()).into_owned().into(), Cow::Borrowed)
    }

    fn write(tensor: &mut FloatTensor<Self>) -> &mut [f32] {
        if !tensor.is_contiguous() {
            *tensor = tensor.to_contiguous();
        }
        let (start, end) = tensor.layout().contiguous_offsets().expect("the layout is contiguous");
        &mut tensor.storage_mut()[start..end]
    }

    fn wrap(values: Vec<f32>, shape: &[usize]) -> FloatTensor<Self> {
        FloatTensor::<Self>::from_data(burn::tensor::TensorData::new(values, shape))
    }
}
