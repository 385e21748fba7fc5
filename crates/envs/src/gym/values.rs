//! Observations and actions as the link's bytes.
//!
//! An index is a u64, and a vector its f32s. Fields lie end to end, each as u8s, i64s or f32s.

use crate::{Batch, EnvError, Field, Space, Value, contract::check_observation};

/// Makes `batch`, which is of `space`, hold the observations in `bytes`. Refuses any that are not
/// finite values of the space.
pub fn read_observations(space: &Space, bytes: &[u8], batch: &mut Batch) -> Result<(), EnvError> {
    let size = size_in_bytes(space);
    if !bytes.len().is_multiple_of(size) {
        let length = bytes.len();
        return Err(EnvError::Failed(format!("{length} bytes are not observations of {space}")));
    }
    if batch.len() != bytes.len() / size {
        *batch = Batch::zeros(space, bytes.len() / size);
    }
    bytes.chunks(size).enumerate().try_for_each(|(row, bytes)| {
        read_value(bytes, batch, row);
        check_observation(batch.get(row), space)
    })
}

/// Appends each of `actions` to `bytes`.
///
/// # Panics
/// If they have fields, which only observations may.
pub fn write_actions(actions: &Batch, bytes: &mut Vec<u8>) {
    actions.iter().for_each(|action| write_value(action, bytes));
}

pub(super) fn size_in_bytes(space: &Space) -> usize {
    match space {
        Space::Discrete(_) => size_of::<u64>(),
        Space::Box { low, .. } | Space::Mixed { low, .. } => {
            (space.choices().len() + low.len()) * size_of::<f32>()
        }
        Space::Fields(fields) => fields.iter().map(Field::size_in_bytes).sum(),
    }
}

pub(super) fn write_value(value: Value<'_>, bytes: &mut Vec<u8>) {
    match value {
        Value::Index(index) => bytes.extend((index as u64).to_le_bytes()),
        Value::Vector(vector) => bytes.extend(vector.iter().flat_map(|value| value.to_le_bytes())),
        Value::Fields(_) => unreachable!("a worker describes no action space with fields"),
    }
}

pub(super) fn read_value(bytes: &[u8], batch: &mut Batch, row: usize) {
    match batch {
        Batch::Indices(indices) => {
            indices[row] = bytes.try_into().map_or(u64::MAX, u64::from_le_bytes) as usize;
        }
        Batch::Vectors { size, values } => {
            for (value, bytes) in values[row * *size..][..*size].iter_mut().zip(bytes.as_chunks().0)
            {
                *value = f32::from_le_bytes(*bytes);
            }
        }
        Batch::Fields(columns) => columns.read_le_bytes(row, bytes),
    }
}
