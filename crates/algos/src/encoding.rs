//! From an observation to a network's input.

use bellows_envs::{Batch, Space, Value};
use bellows_models::HostBatch;
use serde::{Deserialize, Serialize};

use crate::SettingError;

/// A fixed `(x - mean) / std` for each component of an observation.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scaling {
    /// Empty means zeros.
    pub mean: Vec<f64>,
    /// Empty means ones.
    pub std: Vec<f64>,
}

/// How a network reads an observation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Encoding {
    /// An index, as this many inputs of which one is 1.
    OneHot(usize),
    /// A vector, as `(x - mean) / std`.
    Scaled {
        /// Subtracted from each component.
        mean: Vec<f32>,
        /// Divides each component.
        std: Vec<f32>,
    },
}

impl Encoding {
    /// The encoding for observations from `space`.
    pub fn new(space: &Space, scaling: &Scaling) -> Result<Self, SettingError> {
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
        let mean = complete("input.mean", &scaling.mean, 0.0)?;
        let std = complete("input.std", &scaling.std, 1.0)?;
        SettingError::unless(std.iter().all(|&value| value > 0.0), "input.std", "must be above 0")?;
        Ok(match space {
            Space::Discrete(count) => Self::OneHot(*count),
            Space::Box { .. } => Self::Scaled { mean, std },
        })
    }

    /// The number of inputs that one observation becomes.
    pub fn width(&self) -> usize {
        match self {
            Self::OneHot(count) => *count,
            Self::Scaled { mean, .. } => mean.len(),
        }
    }

    /// Whether `observation` is of the right kind and size.
    pub fn fits(&self, observation: Value<'_>) -> bool {
        match (self, observation) {
            (Self::OneHot(count), Value::Index(index)) => index < *count,
            (Self::Scaled { mean, .. }, Value::Vector(vector)) => mean.len() == vector.len(),
            _ => false,
        }
    }

    /// A network's input for these observations.
    #[inline]
    pub(crate) fn input<'a>(
        &self,
        observations: impl ExactSizeIterator<Item = Value<'a>>,
    ) -> HostBatch {
        if let Self::OneHot(_) = self {
            return HostBatch::Indices(observations.map(Value::index).collect());
        }
        let mut inputs = vec![0.0; observations.len() * self.width()];
        self.scale(observations.map(Value::vector), &mut inputs);
        HostBatch::Vectors(inputs.into())
    }

    /// A network's input for these rows of `observations`.
    pub(crate) fn select(&self, observations: &Batch, rows: &[usize]) -> HostBatch {
        let &Batch::Vectors { size, ref values } = observations else {
            return self.input(rows.iter().map(|&row| observations.get(row)));
        };
        let mut inputs = vec![0.0; rows.len() * size];
        self.scale(rows.iter().map(|row| &values[row * size..][..size]), &mut inputs);
        HostBatch::Vectors(inputs.into())
    }

    /// Fills `inputs` with the scaled observations.
    ///
    /// # Panics
    /// If they are from another space.
    #[inline(always)]
    pub(crate) fn scale<'a>(
        &self,
        observations: impl Iterator<Item = &'a [f32]>,
        inputs: &mut [f32],
    ) {
        let Self::Scaled { mean, std } = self else {
            panic!("the policy reads indices, not vectors")
        };
        // A loop this short is several times as fast if its length is known.
        match mean.len() {
            2 => scale(2, observations, [mean, std], inputs),
            3 => scale(3, observations, [mean, std], inputs),
            4 => scale(4, observations, [mean, std], inputs),
            6 => scale(6, observations, [mean, std], inputs),
            8 => scale(8, observations, [mean, std], inputs),
            size => scale(size, observations, [mean, std], inputs),
        }
    }
}

#[inline(always)]
fn scale<'a>(
    size: usize,
    observations: impl Iterator<Item = &'a [f32]>,
    [mean, std]: [&[f32]; 2],
    inputs: &mut [f32],
) {
    let (mean, std) = (&mean[..size], &std[..size]);
    for (inputs, observation) in inputs.chunks_exact_mut(size).zip(observations) {
        assert!(observation.len() == size, "an observation is of another size");
        inputs.copy_from_slice(observation);
        for index in 0..size {
            inputs[index] = (inputs[index] - mean[index]) / std[index];
        }
    }
}

/// These rows of `batch`, as they are.
pub(crate) fn select(batch: &Batch, rows: &[usize]) -> HostBatch {
    match batch {
        Batch::Indices(indices) => HostBatch::Indices(rows.iter().map(|&row| indices[row]).collect()),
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
