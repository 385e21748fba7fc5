//! From batches of observations and actions to what networks and losses read.

use bellows_envs::{Batch, Space, Value};
use bellows_models::HostBatch;
use serde::{Deserialize, Serialize};

use crate::{Encoding, SettingError};

/// A fixed `(x - mean) / std` for each component of an observation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// Empty means zeros.
    pub mean: Vec<f64>,
    /// Empty means ones.
    pub std: Vec<f64>,
}

impl Scaling {
    /// The encoding for observations from `space`.
    pub fn encoding(&self, space: &Space) -> Result<Encoding, SettingError> {
        let size = match space {
            Space::Discrete(_) => 0,
            Space::Box { low, .. } => low.len(),
        };
        let complete = |key, given: &[f64], neutral| {
            let problem = format_args!(
                "has {} numbers, but an observation is {space}; give one for each number, or []",
                given.len()
            );
            SettingError::unless(given.is_empty() || given.len() == size, key, problem)?;
            let mut values: Vec<f32> = given.iter().map(|&value| value as f32).collect();
            SettingError::unless(
                values.iter().all(|value| value.is_finite()),
                key,
                "must be finite",
            )?;
            values.resize(size, neutral);
            Ok(values)
        };
        let mean = complete("input.mean", &self.mean, 0.0)?;
        let std = complete("input.std", &self.std, 1.0)?;
        SettingError::unless(std.iter().all(|&value| value > 0.0), "input.std", "must be above 0")?;
        Ok(match space {
            Space::Discrete(count) => Encoding::OneHot(*count),
            Space::Box { .. } => Encoding::Scaled { mean, std },
        })
    }
}

/// A network's input for these observations.
#[inline]
pub fn encoded<'a>(
    encoding: &Encoding,
    observations: impl ExactSizeIterator<Item = Value<'a>>,
) -> HostBatch {
    if let Encoding::OneHot(_) = encoding {
        return HostBatch::Indices(observations.map(Value::index).collect());
    }
    let mut inputs = vec![0.0; observations.len() * encoding.width()];
    encoding.scale(observations.map(Value::vector), &mut inputs);
    HostBatch::Vectors(inputs.into())
}

/// A network's input for these rows of `observations`.
pub fn encoded_rows(encoding: &Encoding, observations: &Batch, rows: &[usize]) -> HostBatch {
    let &Batch::Vectors { size, ref values } = observations else {
        return encoded(encoding, rows.iter().map(|&row| observations.get(row)));
    };
    let mut inputs = vec![0.0; rows.len() * size];
    encoding.scale(rows.iter().map(|row| &values[row * size..][..size]), &mut inputs);
    HostBatch::Vectors(inputs.into())
}

/// All of `batch`, as it is.
pub fn whole(batch: &Batch) -> HostBatch {
    match batch {
        Batch::Indices(indices) => HostBatch::Indices(indices.clone().into()),
        Batch::Vectors { values, .. } => HostBatch::Vectors(values.clone().into()),
    }
}

/// These rows of `batch`, as they are.
pub fn rows(batch: &Batch, rows: &[usize]) -> HostBatch {
    match batch {
        Batch::Indices(indices) => {
            HostBatch::Indices(rows.iter().map(|&row| indices[row]).collect())
        }
        Batch::Vectors { size: 1, values } => {
            HostBatch::Vectors(rows.iter().map(|&row| values[row]).collect())
        }
        &Batch::Vectors { size, ref values } => {
            let mut chosen = Vec::with_capacity(rows.len() * size);
            rows.iter().for_each(|row| chosen.extend(&values[row * size..][..size]));
            HostBatch::Vectors(chosen.into())
        }
    }
}
