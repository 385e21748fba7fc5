//! From an observation to a network's input.

use bellows_envs::{Space, Value};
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
#[derive(Clone, Debug, PartialEq)]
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

    /// Whether this reads observations from `space`.
    pub fn reads(&self, space: &Space) -> bool {
        match (self, space) {
            (Self::OneHot(width), Space::Discrete(count)) => width == count,
            (Self::Scaled { mean, .. }, Space::Box { low, .. }) => mean.len() == low.len(),
            _ => false,
        }
    }

    /// Appends the inputs for `observation`.
    ///
    /// # Panics
    /// If the observation is from another space.
    #[inline(always)]
    pub fn append(&self, observation: Value<'_>, inputs: &mut Vec<f32>) {
        match (self, observation) {
            (Self::OneHot(count), Value::Index(hot)) if hot < *count => {
                inputs.extend((0..*count).map(|index| f32::from(index == hot)));
            }
            (Self::Scaled { mean, std }, Value::Vector(vector)) if vector.len() == mean.len() => {
                let scales = mean.iter().zip(std);
                inputs.extend(
                    vector.iter().zip(scales).map(|(value, (mean, std))| (value - mean) / std),
                );
            }
            _ => panic!("the observation {observation:?} is not of the policy's space"),
        }
    }
}
