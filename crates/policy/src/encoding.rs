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
        /// Each input is then clamped to this far from 0. It must be positive and finite.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        clip: Option<f32>,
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
        let Self::Scaled { mean, std, clip } = self else {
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
        if let Some(clip) = *clip {
            inputs.iter_mut().for_each(|input| *input = input.clamp(-clip, clip));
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

#[cfg(test)]
mod tests {
    use super::*;

    fn scaled(clip: Option<f32>) -> Encoding {
        Encoding::Scaled { mean: vec![10.0], std: vec![2.0], clip }
    }

    #[test]
    fn the_clip_bounds_the_scaled_input_on_both_sides() {
        for (clip, expected) in [(None, [2.0, 45.0, -55.0]), (Some(5.0), [2.0, 5.0, -5.0])] {
            let mut inputs = [0.0; 3];
            scaled(clip).scale([14.0, 100.0, -100.0].chunks(1), &mut inputs);
            assert_eq!(inputs, expected);
        }
    }

    #[test]
    fn a_checkpoint_without_a_clip_has_none() {
        #[derive(Serialize)]
        enum Released {
            Scaled { mean: [f32; 1], std: [f32; 1] },
        }
        let released = Released::Scaled { mean: [10.0], std: [2.0] };
        for bytes in [rmp_serde::to_vec(&released), rmp_serde::to_vec_named(&released)] {
            assert_eq!(rmp_serde::from_slice::<Encoding>(&bytes.unwrap()).unwrap(), scaled(None));
        }
        let bytes = rmp_serde::to_vec(&scaled(Some(5.0))).unwrap();
        assert_eq!(rmp_serde::from_slice::<Encoding>(&bytes).unwrap(), scaled(Some(5.0)));
    }
}
