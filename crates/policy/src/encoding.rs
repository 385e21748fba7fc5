//! From an observation to a network's input.

use bellows_envs::Value;
use serde::{Deserialize, Serialize};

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

    /// Fills `inputs` with the scaled observations.
    ///
    /// # Panics
    /// If they are from another space.
    #[inline(always)]
    pub fn scale<'a>(&self, observations: impl Iterator<Item = &'a [f32]>, inputs: &mut [f32]) {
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
