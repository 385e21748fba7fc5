//! Running statistics that make a network indifferent to the units of its observations.

use bellows_envs::Value;
use bellows_policy::InputScaleMut;
use serde::{Deserialize, Serialize};

use crate::{Encoding, Setup, buffers::Moments};

/// No input goes further from the mean than so many deviations.
const CLIP: f32 = 10.0;
/// Before any observation, every input is as good as zero.
const UNSEEN_STD: f32 = 1e30;
/// A spread below this share of the mean is only rounding.
const ROUNDING: f64 = 1e-6;
/// Far below any unit, so that it only keeps a component that has always been 0 from dividing by 0.
const SMALLEST_STD: f64 = 1e-30;

/// Keeps an [`Encoding`] at the mean and deviation of all observations so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ObservationScaler {
    /// None for an input that marks a category, which is left as it is.
    inputs: Vec<Option<Moments>>,
}

impl ObservationScaler {
    /// Takes charge of `encoding`, if that `is_wanted`. None for indices, and for a scaling that
    /// the settings give.
    pub fn start(is_wanted: bool, setup: &Setup<'_>, encoding: &mut Encoding) -> Option<Self> {
        if !is_wanted || setup.scaling.is_given() {
            return None;
        }
        let one_hot = encoding.one_hot_inputs();
        let numbers = encoding.input_scale_mut()?.std.iter_mut().zip(&one_hot);
        numbers.filter(|(_, is_one_hot)| !**is_one_hot).for_each(|(std, _)| *std = UNSEEN_STD);
        Some(Self { inputs: one_hot.iter().map(|is| (!is).then(Moments::default)).collect() })
    }

    /// Whether `encoding` is as a scaler leaves it before the first observation.
    pub(crate) fn is_unseen(encoding: &Encoding) -> bool {
        encoding.input_scale().is_some_and(|scale| scale.std.contains(&UNSEEN_STD))
    }

    /// Whether it has seen no observation yet.
    pub fn is_empty(&self) -> bool {
        self.inputs.iter().flatten().all(Moments::is_empty)
    }

    /// Counts these observations, and brings `encoding` up to date.
    pub fn observe<'a>(
        &mut self,
        observations: impl ExactSizeIterator<Item = Value<'a>> + Clone,
        encoding: &mut Encoding,
    ) {
        match encoding {
            Encoding::OneHot(_) => return,
            Encoding::Scaled { .. } => {
                return self.observe_vectors(observations.map(Value::vector), encoding);
            }
            Encoding::Fields { .. } => {}
        }
        let mut rows = vec![0.0; observations.len() * self.inputs.len()];
        let places = rows.chunks_exact_mut(self.inputs.len());
        observations.zip(places).for_each(|(seen, row)| encoding.flatten(seen, row));
        self.observe_vectors(rows.chunks_exact(self.inputs.len()), encoding);
    }

    fn observe_vectors<'a>(
        &mut self,
        rows: impl ExactSizeIterator<Item = &'a [f32]> + Clone,
        encoding: &mut Encoding,
    ) {
        let Some(InputScaleMut { mean, std, clip }) = encoding.input_scale_mut() else { return };
        for (index, moments) in self.inputs.iter_mut().enumerate() {
            let Some(moments) = moments else { continue };
            moments.add(rows.clone().map(|row| row[index]));
            mean[index] = moments.mean as f32;
            std[index] = moments.std().max(ROUNDING * moments.mean.abs()).max(SMALLEST_STD) as f32;
        }
        *clip = Some(CLIP);
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{Space, Spec};

    use super::*;
    use crate::testing::{assert_near, with_setup};

    fn inputs_after(seen: &[[f32; 3]], then: [f32; 3]) -> [f32; 3] {
        let observations = Space::Box { low: vec![f32::MIN; 3], high: vec![f32::MAX; 3] };
        let spec = Spec { observations, actions: Space::Discrete(2), step_limit: 9 };
        with_setup(&spec, |setup, _| {
            let (mut encoding, mut inputs) = (setup.encoding().unwrap(), [0.0; 3]);
            let mut scaler = ObservationScaler::start(true, setup, &mut encoding).unwrap();
            for seen in seen {
                scaler.observe([Value::Vector(seen)].into_iter(), &mut encoding);
            }
            encoding.encode([Value::Vector(&then)].into_iter(), &mut inputs);
            inputs
        })
    }

    #[test]
    fn inputs_are_the_same_in_any_units() {
        let seen = [[8.0, 8e5, 8e-9], [12.0, 12e5, 12e-9]];
        assert_near(&inputs_after(&seen, [14.0, 14e5, 14e-9]), &[2.0; 3]);
        assert_near(&inputs_after(&[], [14.0, 14e5, 14e-9]), &[0.0; 3]);
    }

    #[test]
    fn a_component_that_was_constant_and_then_moves_gives_a_bounded_input() {
        let seen = [[0.0, 5.0, 5.0]; 2];
        assert_eq!(inputs_after(&seen, [1e9, 4.0, 5.0]), [10.0, -10.0, 0.0]);
    }
}
