//! Slices over the storage of the CPU backends' tensors, so that one kernel serves both.

use std::{any::Any, borrow::Cow, cell::RefCell, ops::Range};

use burn::backend::{Backend, tensor::FloatTensor};

use crate::simd::{LINE, to_next_line};

/// One for each network that an agent trains.
const MOST_SPARE: usize = 3;

thread_local! {
    /// The latest tensors from [`recycle`], with their lengths.
    static SPARE: RefCell<Vec<(usize, Box<dyn Any>)>> = const { RefCell::new(Vec::new()) };
}

/// Keeps a vector for [`any_vector`], which then has no memory to clear.
pub fn recycle<B: Host>(vector: FloatTensor<B>, len: usize) {
    SPARE.with_borrow_mut(|spare| {
        spare.truncate(MOST_SPARE - 1);
        spare.insert(0, (len, Box::new(vector)));
    });
}

/// A vector that holds whatever its last user left.
pub fn any_vector<B: Host>(len: usize) -> FloatTensor<B> {
    let spare = SPARE.with_borrow_mut(|spare| {
        let at = spare.iter().position(|spare| spare.0 == len)?;
        spare.remove(at).1.downcast::<FloatTensor<B>>().ok()
    });
    spare.map_or_else(|| aligned::<B>(len, &[]), |spare| *spare)
}

/// [`Host::write`] for a vector that is used again and again, so that it pays to align it.
pub fn write_aligned<B: Host>(vector: &mut FloatTensor<B>) -> &mut [f32] {
    let values = B::write(vector);
    if to_next_line(values) != 0 {
        *vector = aligned::<B>(values.len(), values);
    }
    B::write(vector)
}

/// `first` and then zeros, from the start of a cache line, so that no load straddles two.
fn aligned<B: Host>(len: usize, first: &[f32]) -> FloatTensor<B> {
    let mut storage = vec![0.0; len + LINE];
    let start = to_next_line(&storage);
    storage[start..][..first.len()].copy_from_slice(first);
    B::wrap_part(storage, start..start + len)
}

/// A backend whose `f32` tensors lie in host memory.
pub trait Host: Backend {
    /// The elements in row-major order. Copies only a tensor that is not laid out that way.
    fn read(tensor: &FloatTensor<Self>) -> Cow<'_, [f32]>;

    /// The elements in row-major order. Copies a tensor that is shared, or not laid out that way.
    fn write(tensor: &mut FloatTensor<Self>) -> &mut [f32];

    /// A tensor that takes over `values`.
    fn wrap(values: Vec<f32>, shape: &[usize]) -> FloatTensor<Self>;

    /// A vector that takes over `storage`, and shows this part of it.
    fn wrap_part(storage: Vec<f32>, used: Range<usize>) -> FloatTensor<Self>;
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

    fn wrap_part(storage: Vec<f32>, used: Range<usize>) -> FloatTensor<Self> {
        ndarray::ArcArray::from_vec(storage)
            .slice_axis_move(ndarray::Axis(0), used.into())
            .into_dyn()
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

    fn wrap_part(storage: Vec<f32>, used: Range<usize>) -> FloatTensor<Self> {
        let shape = [storage.len()];
        Self::wrap(storage, &shape).narrow(0, used.start, used.len())
    }
}
