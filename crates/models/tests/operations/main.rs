//! Each operation on each built backend, against its definition on the CPU and hand-worked values.

mod constants;
mod losses;
mod modules;
mod networks;
mod trunks;

use bellows_models::{Backend, Device, HostVec};
use burn::tensor::{Tensor, TensorData};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

fn devices() -> impl Iterator<Item = Device> {
    Backend::built().map(|backend| backend.open().unwrap().device)
}

fn cpu() -> Device {
    Backend::cpu().open().unwrap().device
}

/// Multiples of a quarter. Their sums are exact, so a ReLU tips the same way in any order of adding.
fn quarters(count: usize, seed: u64) -> Vec<f32> {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| stream.random_range(-4..=4) as f32 / 4.0).collect()
}

fn numbers<T: Clone>(values: &[T]) -> HostVec<T> {
    values.to_vec().into()
}

fn tensor<const D: usize>(values: &[f32], shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values.to_vec(), shape), device)
}

fn vector(values: &[f32], device: &Device) -> Tensor<1> {
    tensor(values, [values.len()], device)
}

fn floats<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], device: &Device) {
    assert_eq!(found.len(), expected.len());
    let size = expected.iter().fold(1.0, |size, value| value.abs().max(size));
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= 1e-5 * size,
            "{device:?} [{index}]: {found}, not {expected}"
        );
    }
}
