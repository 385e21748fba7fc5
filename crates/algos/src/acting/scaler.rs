//! Running statistics that make a network indifferent to the units of its observations.

use bellows_envs::{Elements, FieldKind, PictureShape, Value};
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
///
/// A picture is scaled by the range of each channel instead, which treats every pixel alike, and
/// leaves a dark background at 0.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ObservationScaler {
    /// None for an input that marks a category, which is left as it is, or that is a pixel.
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
        let mut inputs = Vec::from_iter(one_hot.iter().map(|is| (!is).then(Moments::default)));
        let mut rest = &mut inputs[..];
        for field in setup.spec.observations.fields() {
            let own = rest.split_off_mut(..field.width())?;
            field.picture().into_iter().for_each(|_| own.fill(None));
        }
        Some(Self { inputs })
    }

    /// Whether `encoding` is as a scaler leaves it before the first observation.
    pub(crate) fn is_unseen(encoding: &Encoding) -> bool {
        encoding.input_scale().is_some_and(|scale| scale.std.contains(&UNSEEN_STD))
    }

    /// Whether it has seen no observation yet, though `encoding` waits for one.
    pub fn is_empty(&self, encoding: &Encoding) -> bool {
        self.inputs.iter().flatten().any(Moments::is_empty) || Self::is_unseen(encoding)
    }

    /// Counts these observations, and brings `encoding` up to date.
    pub fn observe<'a>(
        &mut self,
        observations: impl ExactSizeIterator<Item = Value<'a>> + Clone,
        encoding: &mut Encoding,
    ) {
        let (fields, mean, std) = match encoding {
            Encoding::OneHot(_) => return,
            Encoding::Scaled { mean, std, clip } => {
                *clip = Some(CLIP);
                return count(&mut self.inputs, observations.map(Value::vector), mean, std);
            }
            Encoding::Fields { fields, mean, std, clip } => {
                *clip = Some(CLIP);
                (fields, mean, std)
            }
        };
        let (mut start, mut floats) = (0, Vec::new());
        for (index, field) in fields.iter().enumerate() {
            let own = start..start + field.width();
            start = own.end;
            let (mean, std) = (&mut mean[own.clone()], &mut std[own.clone()]);
            floats.clear();
            if let Some(shape) = field.picture() {
                for observation in observations.clone() {
                    append(observation, index, &mut floats);
                    widen(shape, &floats, mean, std);
                    floats.clear();
                }
            } else if !matches!(field.kind, FieldKind::Categories(_) | FieldKind::Mask) {
                observations
                    .clone()
                    .for_each(|observation| append(observation, index, &mut floats));
                count(&mut self.inputs[own], floats.chunks_exact(field.size()), mean, std);
            }
        }
    }
}

/// Appends the elements of the field at `index`.
fn append(observation: Value<'_>, index: usize, floats: &mut Vec<f32>) {
    let Value::Fields(row) = observation else { panic!("an observation is of another space") };
    match row.iter().nth(index).expect("an observation has each field").1 {
        Elements::Bytes(bytes) => floats.extend(bytes.iter().copied().map(f32::from)),
        Elements::Integers(integers) => floats.extend(integers.iter().map(|&whole| whole as f32)),
        Elements::Floats(own) => floats.extend_from_slice(own),
    }
}

fn count<'a>(
    inputs: &mut [Option<Moments>],
    rows: impl ExactSizeIterator<Item = &'a [f32]> + Clone,
    mean: &mut [f32],
    std: &mut [f32],
) {
    for (index, moments) in inputs.iter_mut().enumerate() {
        let Some(moments) = moments else { continue };
        moments.add(rows.clone().map(|row| row[index]));
        mean[index] = moments.mean as f32;
        std[index] = moments.std().max(ROUNDING * moments.mean.abs()).max(SMALLEST_STD) as f32;
    }
}

/// Keeps each pixel's `low` and `range` at those of its channel, once `picture` is counted too.
fn widen(shape: PictureShape, picture: &[f32], low: &mut [f32], range: &mut [f32]) {
    let is_first = range[0] == UNSEEN_STD;
    let pixels = picture.iter().zip(&*low).zip(&*range);
    let is_outside = |any, ((value, low), range): ((&f32, &f32), &f32)| {
        any | (value < low) | (value - low > *range)
    };
    if !(is_first || pixels.fold(false, is_outside)) {
        return;
    }
    for channel in 0..shape.planes * shape.depth {
        let plane = channel / shape.depth * shape.plane_size();
        let first = plane + channel % shape.depth;
        let pixels = (first..plane + shape.plane_size()).step_by(shape.depth);
        let known =
            if is_first { [picture[first]; 2] } else { [low[first], low[first] + range[first]] };
        let [lowest, highest] = (pixels.clone())
            .fold(known, |[low, high], at| [low.min(picture[at]), high.max(picture[at])]);
        let spread =
            (highest - lowest).max(ROUNDING as f32 * lowest.abs()).max(SMALLEST_STD as f32);
        pixels.for_each(|at| (low[at], range[at]) = (lowest, spread));
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{Field, Record, Space, Spec};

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
    fn each_channel_of_a_picture_is_scaled_by_its_range() {
        let fields = vec![Field::floats("", &[7, 7, 2])];
        let mut seen = Record::new(&fields);
        let spec = Spec {
            observations: Space::Fields(fields),
            actions: Space::Discrete(2),
            step_limit: 9,
        };
        with_setup(&spec, |setup, _| {
            let (mut encoding, mut inputs) = (setup.encoding().unwrap(), [0.0; 98]);
            let mut scaler = ObservationScaler::start(true, setup, &mut encoding).unwrap();
            seen.floats_mut("").copy_from_slice(&[270.0, 0.0].repeat(49));
            for (at, value) in [(0, 280.0), (2, 310.0), (3, 0.001)] {
                seen.floats_mut("")[at] = value;
                scaler.observe([seen.value()].into_iter(), &mut encoding);
            }
            encoding.encode([seen.value()].into_iter(), &mut inputs);
            assert_near(&inputs[..6], &[0.25, 0.0, 1.0, 1.0, 0.0, 0.0]);
        });
    }

    #[test]
    fn a_component_that_was_constant_and_then_moves_gives_a_bounded_input() {
        let seen = [[0.0, 5.0, 5.0]; 2];
        assert_eq!(inputs_after(&seen, [1e9, 4.0, 5.0]), [10.0, -10.0, 0.0]);
    }
}
