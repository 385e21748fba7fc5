//! From an observation to a network's input.

use bellows_envs::{Elements, Field, FieldKind, Row, Space, Value};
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
    /// Fields end to end, with numbers as floats and categories one-hot, and then scaled as a
    /// vector is. A mask is passed over.
    Fields {
        /// In the order of the space, and [without bounds](Field::without_bounds).
        fields: Vec<Field>,
        /// Subtracted from each input.
        mean: Vec<f32>,
        /// Divides each input.
        std: Vec<f32>,
        /// Each input is then clamped to this far from 0. It must be positive and finite.
        clip: Option<f32>,
    },
}

/// How an [`Encoding`] scales its inputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct InputScale<'a> {
    /// Subtracted from each input.
    pub mean: &'a [f32],
    /// Divides each input.
    pub std: &'a [f32],
    /// Each input is then clamped to this far from 0.
    pub clip: Option<f32>,
}

/// An [`InputScale`] that can be changed. Leave [one-hot inputs](Encoding::one_hot_inputs) at mean
/// 0 and deviation 1.
#[derive(Debug)]
pub struct InputScaleMut<'a> {
    /// Subtracted from each input.
    pub mean: &'a mut [f32],
    /// Divides each input.
    pub std: &'a mut [f32],
    /// Each input is then clamped to this far from 0. It must be positive and finite.
    pub clip: &'a mut Option<f32>,
}

impl Encoding {
    /// Reads `space` and leaves its numbers as they are, except that bytes which may take any value
    /// are divided by 255.
    pub fn neutral(space: &Space) -> Self {
        match space {
            Space::Discrete(count) => Self::OneHot(*count),
            Space::Box { low, .. } => {
                Self::Scaled { mean: vec![0.0; low.len()], std: vec![1.0; low.len()], clip: None }
            }
            Space::Mixed { .. } => panic!("only actions may be mixed"),
            Space::Fields(fields) => {
                let std = Vec::from_iter(fields.iter().flat_map(neutral_std));
                let fields = fields.iter().map(Field::without_bounds).collect();
                Self::Fields { fields, mean: vec![0.0; std.len()], std, clip: None }
            }
        }
    }

    /// The number of inputs that one observation becomes.
    pub fn width(&self) -> usize {
        match self {
            Self::OneHot(count) => *count,
            Self::Scaled { mean, .. } | Self::Fields { mean, .. } => mean.len(),
        }
    }

    /// What it reads, with no bounds.
    pub fn space(&self) -> Space {
        match self {
            Self::OneHot(count) => Space::Discrete(*count),
            Self::Scaled { mean, .. } => Space::Box {
                low: vec![f32::NEG_INFINITY; mean.len()],
                high: vec![f32::INFINITY; mean.len()],
            },
            Self::Fields { fields, .. } => Space::Fields(fields.clone()),
        }
    }

    /// Whether `space` is the one that it reads, whatever the bounds.
    pub fn reads(&self, space: &Space) -> bool {
        match (self, space) {
            (Self::OneHot(own), Space::Discrete(count)) => own == count,
            (Self::Scaled { mean, .. }, Space::Box { low, .. }) => mean.len() == low.len(),
            (Self::Fields { fields: own, .. }, Space::Fields(fields)) => {
                own.iter().map(Field::without_bounds).eq(fields.iter().map(Field::without_bounds))
            }
            _ => false,
        }
    }

    /// Whether `observation` is of the right kind and size.
    pub fn fits(&self, observation: Value<'_>) -> bool {
        match (self, observation) {
            (Self::OneHot(count), Value::Index(index)) => index < *count,
            (Self::Scaled { mean, .. }, Value::Vector(vector)) => mean.len() == vector.len(),
            (Self::Fields { fields, .. }, Value::Fields(row)) => row.fits(fields),
            _ => false,
        }
    }

    /// Its mean, deviation and clip, unless it reads an index.
    pub fn input_scale(&self) -> Option<InputScale<'_>> {
        match self {
            Self::OneHot(_) => None,
            Self::Scaled { mean, std, clip } | Self::Fields { mean, std, clip, .. } => {
                Some(InputScale { mean, std, clip: *clip })
            }
        }
    }

    /// The same, to be changed.
    pub fn input_scale_mut(&mut self) -> Option<InputScaleMut<'_>> {
        match self {
            Self::OneHot(_) => None,
            Self::Scaled { mean, std, clip } | Self::Fields { mean, std, clip, .. } => {
                Some(InputScaleMut { mean, std, clip })
            }
        }
    }

    /// For each input, whether it marks a category.
    pub fn one_hot_inputs(&self) -> Vec<bool> {
        let marks =
            |field: &Field| vec![matches!(field.kind, FieldKind::Categories(_)); field.width()];
        match self {
            Self::OneHot(count) => vec![true; *count],
            Self::Scaled { mean, .. } => vec![false; mean.len()],
            Self::Fields { fields, .. } => fields.iter().flat_map(marks).collect(),
        }
    }

    /// Fills `inputs` with what `observation` is before it is scaled.
    ///
    /// # Panics
    /// If it does not [fit](Self::fits), or `inputs` is not of the [width](Self::width).
    pub fn flatten(&self, observation: Value<'_>, inputs: &mut [f32]) {
        assert!(self.fits(observation), "an observation is of another space");
        assert!(inputs.len() == self.width(), "the inputs are of another width");
        match (self, observation) {
            (Self::Fields { fields, .. }, Value::Fields(row)) => flatten(fields, row, inputs),
            (_, Value::Index(index)) => one_hot(index, inputs),
            _ => inputs.copy_from_slice(observation.vector()),
        }
    }

    /// Fills `inputs` with a network's input for each observation, end to end.
    ///
    /// # Panics
    /// If they are from another space.
    #[inline(always)]
    pub fn encode<'a>(&self, observations: impl Iterator<Item = Value<'a>>, inputs: &mut [f32]) {
        let Self::Scaled { mean, std, clip } = self else {
            return self.flatten_and_scale(observations, inputs);
        };
        let vectors = observations.map(Value::vector);
        // A loop this short is several times as fast if its length is known.
        match mean.len() {
            2 => scale_vectors(2, vectors, [mean, std], inputs),
            3 => scale_vectors(3, vectors, [mean, std], inputs),
            4 => scale_vectors(4, vectors, [mean, std], inputs),
            6 => scale_vectors(6, vectors, [mean, std], inputs),
            8 => scale_vectors(8, vectors, [mean, std], inputs),
            size => scale_vectors(size, vectors, [mean, std], inputs),
        }
        clamp(inputs, *clip);
    }

    #[inline(never)]
    fn flatten_and_scale<'a>(
        &self,
        observations: impl Iterator<Item = Value<'a>>,
        inputs: &mut [f32],
    ) {
        for (inputs, observation) in inputs.chunks_exact_mut(self.width()).zip(observations) {
            self.flatten(observation, inputs);
            if let Some(InputScale { mean, std, clip }) = self.input_scale() {
                for ((input, mean), std) in inputs.iter_mut().zip(mean).zip(std) {
                    *input = (*input - mean) / std;
                }
                clamp(inputs, clip);
            }
        }
    }
}

fn neutral_std(field: &Field) -> Vec<f32> {
    let std = |bounds| if bounds == (&0.0, &255.0) { 255.0 } else { 1.0 };
    match (&field.kind, &field.bounds) {
        (FieldKind::Bytes, None) => vec![255.0; field.size()],
        (FieldKind::Bytes, Some([low, high])) => low.iter().zip(high).map(std).collect(),
        _ => vec![1.0; field.width()],
    }
}

fn flatten(fields: &[Field], row: Row<'_>, mut inputs: &mut [f32]) {
    let mut take = |count| inputs.split_off_mut(..count).expect("`mean` is as wide as the fields");
    for (field, (_, elements)) in fields.iter().zip(row.iter()) {
        match (&field.kind, elements) {
            (FieldKind::Mask, _) => {}
            (FieldKind::Categories(counts), Elements::Integers(categories)) => {
                for (&count, &category) in counts.iter().zip(categories) {
                    one_hot(category as usize, take(count));
                }
            }
            (_, Elements::Bytes(bytes)) => convert(bytes, take(bytes.len()), f32::from),
            (_, Elements::Integers(whole)) => convert(whole, take(whole.len()), |x| x as f32),
            (_, Elements::Floats(floats)) => take(floats.len()).copy_from_slice(floats),
        }
    }
}

fn convert<T: Copy>(elements: &[T], inputs: &mut [f32], to_float: impl Fn(T) -> f32) {
    inputs.iter_mut().zip(elements).for_each(|(input, &element)| *input = to_float(element));
}

fn one_hot(category: usize, inputs: &mut [f32]) {
    inputs.fill(0.0);
    inputs[category] = 1.0;
}

#[inline(always)]
fn clamp(inputs: &mut [f32], clip: Option<f32>) {
    if let Some(clip) = clip {
        inputs.iter_mut().for_each(|input| *input = input.clamp(-clip, clip));
    }
}

#[inline(always)]
fn scale_vectors<'a>(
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
