//! A table of action values, and how an observation finds its row.

use bellows_envs::{Space, Value};
use serde::{Deserialize, Serialize};

use crate::{Encoding, Scaling, SettingError, head::is_bounded};

const MAX_ENTRIES: usize = 50_000_000;
/// A grid reaches this many of `input.std` to either side of `input.mean`.
const REACH: f32 = 2.0;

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
}

impl Cells {
    /// `bins` has one count for each component, or one for all.
    fn new(space: &Space, scaling: &Scaling, bins: &[usize]) -> Result<Self, SettingError> {
        let (mean, std, low, high) = match (Encoding::new(space, scaling)?, space) {
            (Encoding::Scaled { mean, std }, Space::Box { low, high }) => (mean, std, low, high),
            (encoding, _) => return Ok(Self::Index(encoding.width())),
        };
        let problem = format_args!(
            "has {} numbers, but an observation is {space}; give one for each, or one for all",
            bins.len()
        );
        SettingError::unless(bins.len() == 1 || bins.len() == low.len(), "bins", problem)?;
        let is_scaled = *scaling != Scaling::default();
        let axes = bins.iter().cycle().take(low.len()).enumerate().map(|(index, &bins)| {
            SettingError::unless_in("bins", bins, 1..=100_000)?;
            let (low, high) = match (low[index], high[index]) {
                (low, high) if !is_scaled && low < high && is_bounded(low, high) => (low, high),
                _ => (mean[index] - REACH * std[index], mean[index] + REACH * std[index]),
            };
            let width = (high - low) / bins as f32;
            SettingError::unless(width.is_normal(), "input.std", "leaves the bins no width")?;
            Ok(Axis { low, width, bins })
        });
        axes.collect::<Result<_, _>>().map(Self::Grid)
    }

    /// The number of rows, or `usize::MAX` if that is more.
    pub fn count(&self) -> usize {
        match self {
            Self::Index(count) => *count,
            Self::Grid(axes) => axes.iter().fold(1, |count, axis| axis.bins.saturating_mul(count)),
        }
    }

    /// Whether `observation` is of the right kind and size.
    pub fn fits(&self, observation: Value<'_>) -> bool {
        match (self, observation) {
            (Self::Index(count), Value::Index(index)) => index < *count,
            (Self::Grid(axes), Value::Vector(vector)) => axes.len() == vector.len(),
            _ => false,
        }
    }

    #[inline]
    fn row(&self, observation: Value<'_>) -> usize {
        match (self, observation) {
            (Self::Grid(axes), Value::Vector(vector)) => {
                axes.iter().zip(vector).fold(0, |row, (axis, value)| {
                    let bin = ((value - axis.low) / axis.width) as usize;
                    row * axis.bins + bin.min(axis.bins - 1)
                })
            }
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
    pub(crate) fn filled(
        value: f32,
        space: &Space,
        scaling: &Scaling,
        bins: &[usize],
        actions: usize,
    ) -> Result<Self, SettingError> {
        let cells = Cells::new(space, scaling, bins)?;
        let entries = cells.count().saturating_mul(actions);
        let key = if matches!(cells, Cells::Grid(_)) { "bins" } else { "env.id" };
        let problem = format_args!("needs a table past the limit of {MAX_ENTRIES} entries");
        SettingError::unless(entries <= MAX_ENTRIES, key, problem)?;
        Ok(Self { cells, actions, values: vec![value; entries] })
    }

    /// Where the row for `observation` starts.
    #[inline]
    pub(crate) fn start(&self, observation: Value<'_>) -> usize {
        self.cells.row(observation) * self.actions
    }

    /// The value of each action.
    #[inline]
    pub fn row(&self, observation: Value<'_>) -> &[f32] {
        &self.values[self.start(observation)..][..self.actions]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grid_spans_the_bounds_or_else_the_scaling_and_keeps_outliers_at_its_edge() {
        let space =
            Space::Box { low: vec![0.0, f32::NEG_INFINITY], high: vec![6.0, f32::INFINITY] };
        let rows = |scaling: Scaling| {
            let cells = Cells::new(&space, &scaling, &[3, 4]).unwrap();
            [[0.0, -2.0], [2.0, -0.5], [5.9, 1.0], [6.0, 99.0], [-9.0, -99.0]]
                .map(|seen| cells.row(Value::Vector(&seen)))
        };
        // Bins of 2 from 0, and of 1 from -2.
        assert_eq!(rows(Scaling::default()), [0, 5, 11, 11, 0]);
        // Bins of 4 from -2, and of 10 from -20.
        let scaling = Scaling { mean: vec![4.0, 0.0], std: vec![3.0, 10.0] };
        assert_eq!(rows(scaling), [1, 5, 6, 11, 0]);
    }
}
