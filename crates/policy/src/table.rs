//! A table of action values, and how an observation finds its row.

use bellows_envs::{Elements, Field, FieldKind, Row, Space, Value};
use serde::{Deserialize, Serialize};

/// One component of a grid. What lies outside it falls in the nearest bin.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    /// Where the first bin starts.
    pub low: f32,
    /// The width of a bin.
    pub width: f32,
    /// The number of bins.
    pub bins: usize,
}

/// How an observation becomes the number of a row.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cells {
    /// It is that number already, below this count.
    Index(usize),
    /// It falls in a cell of a grid, numbered with the last component running fastest.
    Grid(Vec<Axis>),
    /// Likewise, with an axis for each element of each field but a mask. A category counts as its
    /// number.
    Fields {
        /// In the order of the space, and [without bounds](Field::without_bounds).
        fields: Vec<Field>,
        /// End to end.
        axes: Vec<Axis>,
    },
}

impl Axis {
    #[inline(always)]
    fn bin(&self, value: f32) -> usize {
        (((value - self.low) / self.width) as usize).min(self.bins - 1)
    }
}

fn row_of_fields(fields: &[Field], axes: &[Axis], observation: Row<'_>) -> usize {
    let (mut row, mut axes) = (0, axes.iter());
    let mut add = |value| {
        let axis = axes.next().expect("each element has an axis");
        row = row * axis.bins + axis.bin(value);
    };
    for (field, (_, elements)) in fields.iter().zip(observation.iter()) {
        match elements {
            _ if field.kind == FieldKind::Mask => {}
            Elements::Bytes(bytes) => bytes.iter().for_each(|&value| add(value.into())),
            Elements::Integers(integers) => integers.iter().for_each(|&value| add(value as f32)),
            Elements::Floats(floats) => floats.iter().for_each(|&value| add(value)),
        }
    }
    row
}

impl Cells {
    /// What it reads, with no bounds.
    pub fn space(&self) -> Space {
        match self {
            Self::Index(count) => Space::Discrete(*count),
            Self::Grid(axes) => Space::Box {
                low: vec![f32::NEG_INFINITY; axes.len()],
                high: vec![f32::INFINITY; axes.len()],
            },
            Self::Fields { fields, .. } => Space::Fields(fields.clone()),
        }
    }

    /// The number of rows, or `usize::MAX` if that is more.
    pub fn count(&self) -> usize {
        match self {
            Self::Index(count) => *count,
            Self::Grid(axes) | Self::Fields { axes, .. } => {
                axes.iter().fold(1, |count, axis| axis.bins.saturating_mul(count))
            }
        }
    }

    /// Whether `observation` is of the right kind and size.
    pub fn fits(&self, observation: Value<'_>) -> bool {
        match (self, observation) {
            (Self::Index(count), Value::Index(index)) => index < *count,
            (Self::Grid(axes), Value::Vector(vector)) => axes.len() == vector.len(),
            (Self::Fields { fields, .. }, Value::Fields(row)) => row.fits(fields),
            _ => false,
        }
    }

    /// The number of the row that `observation` falls in.
    #[inline(always)]
    pub fn row(&self, observation: Value<'_>) -> usize {
        match (self, observation) {
            (Self::Grid(axes), Value::Vector(vector)) => axes
                .iter()
                .zip(vector)
                .fold(0, |row, (axis, &value)| row * axis.bins + axis.bin(value)),
            (Self::Fields { fields, axes }, Value::Fields(row)) => row_of_fields(fields, axes, row),
            _ => observation.index(),
        }
    }
}

/// A value for each cell and action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// How an observation finds its row.
    pub cells: Cells,
    /// The number of columns.
    pub actions: usize,
    /// One row after another.
    pub values: Vec<f32>,
}

impl Table {
    /// Where the row for `observation` starts.
    #[inline(always)]
    pub fn start(&self, observation: Value<'_>) -> usize {
        self.cells.row(observation) * self.actions
    }

    /// The value of each action.
    #[inline(always)]
    pub fn row(&self, observation: Value<'_>) -> &[f32] {
        &self.values[self.start(observation)..][..self.actions]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_component_runs_fastest_and_outliers_fall_at_the_edge() {
        let axes =
            [Axis { low: 0.0, width: 2.0, bins: 3 }, Axis { low: -2.0, width: 1.0, bins: 4 }];
        let cells = Cells::Grid(axes.into());
        let seen = [[0.0, -2.0], [2.0, -0.5], [5.9, 1.0], [6.0, 99.0], [-9.0, -99.0]];
        assert_eq!(seen.map(|seen| cells.row(Value::Vector(&seen))), [0, 5, 11, 11, 0]);
    }
}
