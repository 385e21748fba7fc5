//! Numbers that an update reads but does not learn: observations, actions, rewards and noise.
//!
//! They stay in host memory, where a CPU kernel reads them with no tensor made. A GPU is sent all
//! those of an update at once, since each upload makes it wait.

use std::{ops::Deref, sync::OnceLock};

use burn::tensor::{Device, Int, Tensor, TensorData};

use crate::Rows;

/// A slice of a GPU's buffer costs no copy if it starts and ends on a multiple of these floats.
const ALIGNMENT: usize = 64;
/// Indices travel as floats, which are exact up to here. Larger ones are sent separately.
const LARGEST_EXACT: usize = 1 << f32::MANTISSA_DIGITS;

/// A list of floats or of indices.
#[derive(Clone, Debug)]
pub struct HostVec<T = f32> {
    values: Vec<T>,
    /// The values, and then zeros up to the alignment.
    uploaded: OnceLock<Box<Tensor<1>>>,
}

impl<T> Deref for HostVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.values
    }
}

impl<T> From<Vec<T>> for HostVec<T> {
    fn from(values: Vec<T>) -> Self {
        Self { values, uploaded: OnceLock::new() }
    }
}

impl<T> FromIterator<T> for HostVec<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<T> HostVec<T> {
    fn uploaded(&self, device: &Device) -> Option<Tensor<1>> {
        let padded = self.uploaded.get()?;
        let is_there = padded.device().without_autodiff() == device.clone().without_autodiff();
        is_there.then(|| Tensor::clone(padded).slice(0..self.len()))
    }
}

impl HostVec {
    /// As a vector on `device`.
    pub fn tensor(&self, device: &Device) -> Tensor<1> {
        self.uploaded(device).unwrap_or_else(|| Tensor::from_data(&self[..], device))
    }

    /// As rows of `columns` on `device`.
    pub fn matrix(&self, columns: usize, device: &Device) -> Tensor<2> {
        self.tensor(device).reshape([self.len() / columns, columns])
    }
}

impl HostVec<usize> {
    /// As a vector on `device`.
    pub fn tensor(&self, device: &Device) -> Tensor<1, Int> {
        self.uploaded(device).map(|floats| floats.int()).unwrap_or_else(|| {
            let narrow = self.iter().map(|&index| index as i32).collect();
            Tensor::from_data(TensorData::new(narrow, [self.len()]), device)
        })
    }
}

/// For each row of a batch, an observation or an action.
#[derive(Clone, Debug)]
pub enum HostBatch {
    /// One index each. A network reads it as that input being 1, and only looks up its weights.
    Indices(HostVec<usize>),
    /// One vector after another.
    Vectors(HostVec),
}

impl HostBatch {
    /// Its vectors, end to end.
    ///
    /// # Panics
    /// If it holds indices.
    pub fn vectors(&self) -> &HostVec {
        let Self::Vectors(values) = self else { panic!("expected vectors, found indices") };
        values
    }

    /// Its rows, for acting.
    pub fn rows(&self) -> Rows<'_> {
        match self {
            Self::Indices(indices) => Rows::OneHot(indices),
            Self::Vectors(values) => Rows::Dense(values),
        }
    }
}

/// What [`Mlp::upload`](crate::Mlp::upload) can send.
pub trait Constant {
    /// Appends the numbers to `buffer`, and gives the place for their part of it on the device.
    #[doc(hidden)]
    fn stage(&self, buffer: &mut Vec<f32>) -> Option<&OnceLock<Box<Tensor<1>>>>;
}

impl Constant for HostVec {
    fn stage(&self, buffer: &mut Vec<f32>) -> Option<&OnceLock<Box<Tensor<1>>>> {
        buffer.extend(self.iter());
        Some(&self.uploaded)
    }
}

impl Constant for HostVec<usize> {
    fn stage(&self, buffer: &mut Vec<f32>) -> Option<&OnceLock<Box<Tensor<1>>>> {
        self.iter().all(|&index| index <= LARGEST_EXACT).then(|| {
            buffer.extend(self.iter().map(|&index| index as f32));
            &self.uploaded
        })
    }
}

impl Constant for HostBatch {
    fn stage(&self, buffer: &mut Vec<f32>) -> Option<&OnceLock<Box<Tensor<1>>>> {
        match self {
            Self::Indices(indices) => indices.stage(buffer),
            Self::Vectors(values) => values.stage(buffer),
        }
    }
}

impl<T: Constant> Constant for Option<T> {
    fn stage(&self, buffer: &mut Vec<f32>) -> Option<&OnceLock<Box<Tensor<1>>>> {
        self.as_ref()?.stage(buffer)
    }
}

pub(crate) fn upload(constants: &[&dyn Constant], device: &Device) {
    let mut buffer = Vec::new();
    let places = Vec::from_iter(constants.iter().filter_map(|constant| {
        let (start, place) = (buffer.len(), constant.stage(&mut buffer)?);
        buffer.resize(buffer.len().next_multiple_of(ALIGNMENT), 0.0);
        Some((place, start..buffer.len()))
    }));
    let shape = [buffer.len()];
    let all = Tensor::<1>::from_data(TensorData::new(buffer, shape), device);
    for (place, range) in places {
        place.get_or_init(|| Box::new(all.clone().slice(range)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Backend;

    #[test]
    fn uploaded_numbers_can_be_read_on_any_device() {
        let devices =
            Vec::from_iter(Backend::built().map(|backend| backend.open().unwrap().device));
        for uploaded_to in &devices {
            let (floats, indices) = (HostVec::from(vec![0.5; 70]), HostVec::from(vec![3, 9]));
            upload(&[&floats, &indices], uploaded_to);
            for device in &devices {
                assert_eq!(floats.uploaded(device).is_some(), device == uploaded_to);
                assert_eq!(&floats.tensor(device).device(), device);
                assert_eq!(floats.tensor(device).try_into_vec_as::<f32>().unwrap(), [0.5; 70]);
                assert_eq!(indices.tensor(device).try_into_vec_as::<i32>().unwrap(), [3, 9]);
            }
        }
    }
}
