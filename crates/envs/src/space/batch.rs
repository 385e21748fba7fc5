//! Many values of one space.

use std::hint::cold_path;

use serde::{Deserialize, Serialize};

use super::{columns::Columns, row::Row, set::Space, value::Value};

/// Values of one space, stored end to end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
// A plain tag is quicker to match than one hidden in a `Vec`.
#[repr(u8)]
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
    /// Members of a [`Space::Fields`].
    Fields(Columns),
}

impl Batch {
    /// An empty batch for values of `space`.
    pub fn new(space: &Space) -> Self {
        Self::zeros(space, 0)
    }

    /// `count` values of `space`, all zero.
    pub fn zeros(space: &Space, count: usize) -> Self {
        match space {
            Space::Discrete(_) => Self::Indices(vec![0; count]),
            Space::Box { low, .. } => {
                Self::Vectors { size: low.len(), values: vec![0.0; count * low.len()] }
            }
            Space::Mixed { counts, low, .. } => {
                let size = counts.len() + low.len();
                Self::Vectors { size, values: vec![0.0; count * size] }
            }
            Space::Fields(fields) => Self::Fields(Columns::zeros(fields, count)),
        }
    }

    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        match self {
            Self::Indices(indices) => indices.len(),
            Self::Vectors { size, values } => values.len() / size,
            Self::Fields(columns) => columns.len(),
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
            Self::Fields(columns) => columns.clear(),
        }
    }

    /// The value in `row`.
    ///
    /// # Panics
    /// If there is no such row: for fields, once the value is read.
    #[inline(always)]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Indices(indices) => Value::Index(indices[row]),
            Self::Vectors { size, values } => Value::Vector(&values[row * size..][..*size]),
            Self::Fields(columns) => {
                cold_path();
                Value::Fields(Row { columns, index: row })
            }
        }
    }

    /// The values in order.
    #[inline(always)]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value<'_>> + Clone {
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
            (Self::Fields(columns), Value::Fields(new)) => {
                columns.put(columns.len(), new.columns, new.index);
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
            (Self::Fields(columns), Value::Fields(new)) => columns.put(row, new.columns, new.index),
            _ => self.push(value),
        }
    }
}

impl From<Value<'_>> for Batch {
    /// A batch of that one value.
    fn from(value: Value<'_>) -> Self {
        match value {
            Value::Index(index) => Self::Indices(vec![index]),
            Value::Vector(vector) => Self::Vectors { size: vector.len(), values: vector.into() },
            Value::Fields(row) => Self::Fields(row.columns.select(row.index)),
        }
    }
}
