//! From batches of observations and actions to what networks and losses read.

use bellows_envs::{Batch, Space, Value};
use bellows_models::{HostBatch, HostVec};
use serde::{Deserialize, Serialize};

use crate::{Encoding, SettingError};

/// A fixed `(x - mean) / std` for each component of an observation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// Empty means zeros.
    pub mean: Vec<f64>,
    /// Empty means ones.
    pub std: Vec<f64>,
    /// Whether the environment observes whole numbers alone.
    #[serde(skip)]
    pub is_integer: bool,
}

impl Scaling {
    /// Whether it has a mean or a deviation.
    pub fn is_given(&self) -> bool {
        !(self.mean.is_empty() && self.std.is_empty())
    }

    /// The encoding for observations from `space`.
    pub fn encoding(&self, space: &Space) -> Result<Encoding, SettingError> {
        let mut encoding = Encoding::neutral(space);
        let scale = encoding.input_scale_mut();
        let (mean, std) = scale.map(|scale| (scale.mean, scale.std)).unwrap_or_default();
        for (key, given, own) in [("input.mean", &self.mean, mean), ("input.std", &self.std, std)] {
            let problem = format_args!(
                "has {} numbers, but an observation is {space}; give one for each number, or []",
                given.len()
            );
            SettingError::unless(given.is_empty() || given.len() == own.len(), key, problem)?;
            own.iter_mut().zip(given).for_each(|(own, &given)| *own = given as f32);
            SettingError::unless(own.iter().all(|value| value.is_finite()), key, "must be finite")?;
        }
        let is_positive = self.std.iter().all(|&value| value as f32 > 0.0);
        SettingError::unless(is_positive, "input.std", "must be above 0")?;
        Ok(encoding)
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
    encoding.encode(observations, &mut inputs);
    HostBatch::Vectors(inputs.into())
}

/// A network's input for these rows of `observations`.
pub fn encoded_rows(encoding: &Encoding, observations: &Batch, rows: &[usize]) -> HostBatch {
    let &Batch::Vectors { size, ref values } = observations else {
        return encoded(encoding, rows.iter().map(|&row| observations.get(row)));
    };
    let mut inputs = vec![0.0; rows.len() * size];
    encoding
        .encode(rows.iter().map(|row| Value::Vector(&values[row * size..][..size])), &mut inputs);
    HostBatch::Vectors(inputs.into())
}

/// These `rows` of a number for each step.
pub fn select(values: &[f32], rows: &[usize]) -> HostVec {
    rows.iter().map(|&row| values[row]).collect()
}

const NO_FIELDS: &str = "actions have no fields";

/// All of a `batch` of actions, as it is.
pub fn whole(batch: &Batch) -> HostBatch {
    match batch {
        Batch::Indices(indices) => HostBatch::Indices(indices.clone().into()),
        Batch::Vectors { values, .. } => HostBatch::Vectors(values.clone().into()),
        Batch::Fields(_) => panic!("{NO_FIELDS}"),
    }
}

/// These rows of a `batch` of actions, as they are.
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
        Batch::Fields(_) => panic!("{NO_FIELDS}"),
    }
}
