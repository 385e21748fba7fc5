//! The sets that observations and actions come from, and values of them.

use serde::{Deserialize, Serialize};

const MOST_BOX_NUMBERS: usize = 100_000;

/// A set of observations or of actions.
#[derive(Clone, Debug, PartialEq)]
pub enum Space {
    /// The indices `0..n`.
    Discrete(usize),
    /// Vectors between two bounds, which may be infinite.
    Box {
        /// The lowest value of each component.
        low: Vec<f32>,
        /// The highest value of each component.
        high: Vec<f32>,
    },
}

impl Space {
    /// The box from `-high` to `high`.
    pub(crate) fn within(high: &[f64]) -> Self {
        let bounds = |sign: f32| high.iter().map(|&bound| sign * bound as f32).collect();
        Self::Box { low: bounds(-1.0), high: bounds(1.0) }
    }

    /// What is wrong with the space, as words to follow its name.
    pub(crate) fn check(&self, most_indices: usize) -> Result<(), String> {
        let (size, limit, unit) = match self {
            Self::Discrete(count) => (*count, most_indices, "values"),
            Self::Box { low, high } if low.len() != high.len() => {
                return Err(format!(
                    "has {} lower bounds but {} upper ones",
                    low.len(),
                    high.len()
                ));
            }
            Self::Box { low, .. } => (low.len(), MOST_BOX_NUMBERS, "numbers"),
        };
        if size == 0 {
            return Err("is empty".into());
        }
        if size > limit {
            return Err(format!("has {size} {unit}, more than the limit of {limit}"));
        }
        if let Self::Box { low, high } = self {
            for (index, (&low, &high)) in low.iter().zip(high).enumerate() {
                if !(low <= high && low < f32::INFINITY && high > f32::NEG_INFINITY) {
                    return Err(format!(
                        "bounds component {index} from {low} to {high}, which no number satisfies"
                    ));
                }
            }
        }
        Ok(())
    }

    /// Whether `value` is of this space's kind and size. Bounds are not checked.
    #[inline]
    pub fn fits(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Discrete(count), Value::Index(index)) => index < *count,
            (Self::Box { low, .. }, Value::Vector(vector)) => vector.len() == low.len(),
            _ => false,
        }
    }
}

impl std::fmt::Display for Space {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Discrete(count) => write!(f, "one of {count}"),
            Self::Box { low, .. } => write!(f, "{} numbers", low.len()),
        }
    }
}

/// One observation or one action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value<'a> {
    /// A member of a [`Space::Discrete`].
    Index(usize),
    /// A member of a [`Space::Box`].
    Vector(&'a [f32]),
}

impl<'a> Value<'a> {
    /// The components of a value from a box.
    ///
    /// # Panics
    /// If the value is an index.
    #[inline]
    pub fn vector(self) -> &'a [f32] {
        match self {
            Self::Vector(vector) => vector,
            Self::Index(_) => panic!("expected a vector, found an index"),
        }
    }

    /// The index of a discrete value.
    ///
    /// # Panics
    /// If the value is a vector.
    #[inline]
    pub fn index(self) -> usize {
        match self {
            Self::Index(index) => index,
            Self::Vector(_) => panic!("expected an index, found a vector"),
        }
    }
}

/// Values of one space, stored end to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Batch {
    /// Members of a [`Space::Discrete`].
    Indices(Vec<usize>),
    /// Members of a [`Space::Box`].
    Vectors {
        /// The length of each vector.
        size: usize,
        /// The components, one vector after another.
        values: Vec<f32>,
    },
}

impl Batch {
    /// An empty batch for values of `space`.
    pub fn new(space: &Space) -> Self {
        match space {
            Space::Discrete(_) => Self::Indices(Vec::new()),
            Space::Box { low, .. } => Self::Vectors { size: low.len(), values: Vec::new() },
        }
    }

    /// `count` values of `space`, all zero.
    pub fn zeros(space: &Space, count: usize) -> Self {
        match space {
            Space::Discrete(_) => Self::Indices(vec![0; count]),
            Space::Box { low, .. } => {
                Self::Vectors { size: low.len(), values: vec![0.0; count * low.len()] }
            }
        }
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Indices(indices) => indices.len(),
            Self::Vectors { size, values } => values.len() / size,
        }
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Removes every value and keeps the memory.
    #[inline]
    pub fn clear(&mut self) {
        match self {
            Self::Indices(indices) => indices.clear(),
            Self::Vectors { values, .. } => values.clear(),
        }
    }

    /// The value in `row`.
    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Indices(indices) => Value::Index(indices[row]),
            Self::Vectors { size, values } => Value::Vector(&values[row * size..][..*size]),
        }
    }

    /// The values in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> {
        (0..self.len()).map(|row| self.get(row))
    }

    /// Appends `value`.
    ///
    /// # Panics
    /// If `value` is not of the batch's kind and size.
    #[inline(always)]
    pub fn push(&mut self, value: Value<'_>) {
        match (self, value) {
            (Self::Indices(indices), Value::Index(index)) => indices.push(index),
            (Self::Vectors { size, values }, Value::Vector(vector)) if vector.len() == *size => {
                values.extend_from_slice(vector);
            }
            _ => panic!("the value is not of this batch's space"),
        }
    }

    /// Overwrites `row`, or appends when `row` is the length.
    ///
    /// # Panics
    /// If `row` is past the length, or `value` is not of the batch's kind and size.
    #[inline(always)]
    pub fn put(&mut self, row: usize, value: Value<'_>) {
        match (&mut *self, value) {
            (Self::Indices(indices), Value::Index(index)) if row != indices.len() => {
                indices[row] = index;
            }
            (Self::Vectors { size, values }, Value::Vector(vector))
                if row * *size != values.len() =>
            {
                values[row * *size..][..*size].copy_from_slice(vector);
            }
            _ => self.push(value),
        }
    }
}
