//! Laying a table of action values over a task's observations.

use bellows_envs::{Field, FieldKind, Space};
use bellows_policy::is_bounded;

use crate::{Axis, Cells, Encoding, Scaling, SettingError, Table};

const MAX_ENTRIES: usize = 50_000_000;
/// A grid reaches this many of `input.std` to either side of `input.mean`.
const REACH: f32 = 2.0;
/// The bins of a component, unless there is a reason for others.
const BINS: usize = 8;
/// The most cells of a grid with a bin for each whole number.
const SMALL_GRID: f64 = 100_000.0;

/// A table for this task, with `value` everywhere.
pub fn filled_table(
    value: f32,
    space: &Space,
    scaling: &Scaling,
    bins: &[usize],
    actions: usize,
) -> Result<Table, SettingError> {
    let cells = cells(space, scaling, bins)?;
    let entries = cells.count().saturating_mul(actions);
    let key = if matches!(cells, Cells::Grid(_)) { "bins" } else { "env.id" };
    let problem = format_args!(
        "needs a table past the limit of {MAX_ENTRIES} entries; dqn and ppo have none"
    );
    SettingError::unless(entries <= MAX_ENTRIES, key, problem)?;
    Ok(Table { cells, actions, values: vec![value; entries] })
}

/// One bin for each value of whole numbers, if that makes a small table.
fn chosen_bins(low: &[f32], high: &[f32], scaling: &Scaling) -> Vec<usize> {
    let values = low.iter().zip(high).map(|(low, high)| f64::from(high - low) + 1.0);
    let is_small =
        scaling.is_integer && !scaling.is_given() && values.clone().product::<f64>() <= SMALL_GRID;
    match is_small {
        true => values.map(|count| count as usize).collect(),
        false => vec![BINS],
    }
}

/// `bins` has one count for each component, or one for all, or none to have them chosen.
fn cells(space: &Space, scaling: &Scaling, bins: &[usize]) -> Result<Cells, SettingError> {
    let (mean, std, low, high) = match (scaling.encoding(space)?, space) {
        (Encoding::Scaled { mean, std, .. }, Space::Box { low, high }) => (mean, std, low, high),
        (Encoding::Fields { fields, .. }, _) => {
            let axes = space.fields().iter().map(|field| axes_of(field, scaling, bins));
            return Ok(Cells::Fields {
                fields,
                axes: axes.collect::<Result<Vec<_>, _>>()?.concat(),
            });
        }
        (encoding, _) => return Ok(Cells::Index(encoding.width())),
    };
    let bins = if bins.is_empty() { &chosen_bins(low, high, scaling) } else { bins };
    let problem = format_args!(
        "has {} numbers, but an observation is {space}; give one for each, or one for all",
        bins.len()
    );
    SettingError::unless(bins.len() == 1 || bins.len() == low.len(), "bins", problem)?;
    let is_scaled = scaling.is_given();
    // Whole numbers then lie in the middle of their bins, where no rounding can move them.
    let margin = if scaling.is_integer { 0.5 } else { 0.0 };
    let axes = bins.iter().cycle().take(low.len()).enumerate().map(|(index, &bins)| {
        SettingError::unless_in("bins", bins, 1..=100_000)?;
        let (low, high) = match (low[index], high[index]) {
            (low, high) if !is_scaled && low < high && is_bounded(low, high) => {
                (low - margin, high + margin)
            }
            _ => (mean[index] - REACH * std[index], mean[index] + REACH * std[index]),
        };
        let width = (high - low) / bins as f32;
        SettingError::unless(width.is_normal(), "input.std", "leaves the bins no width")?;
        Ok(Axis { low, width, bins })
    });
    axes.collect::<Result<_, _>>().map(Cells::Grid)
}

/// A bin for each category. Numbers get the bins that a box of them would.
fn axes_of(field: &Field, scaling: &Scaling, bins: &[usize]) -> Result<Vec<Axis>, SettingError> {
    let unbounded = || [f32::NEG_INFINITY, f32::INFINITY].map(|bound| vec![bound; field.size()]);
    let [low, high] = match &field.kind {
        FieldKind::Mask => return Ok(Vec::new()),
        FieldKind::Categories(counts) => {
            return Ok(counts.iter().map(|&bins| Axis { low: -0.5, width: 1.0, bins }).collect());
        }
        _ => field.bounds.clone().unwrap_or_else(unbounded),
    };
    let scaling = Scaling { is_integer: field.kind != FieldKind::Floats, ..scaling.clone() };
    let Cells::Grid(axes) = cells(&Space::Box { low, high }, &scaling, bins)? else {
        unreachable!("a box has a grid")
    };
    Ok(axes)
}

#[cfg(test)]
mod tests {
    use bellows_envs::Value;

    use super::*;

    #[test]
    fn a_grid_spans_the_bounds_or_else_the_scaling_and_keeps_outliers_at_its_edge() {
        let space =
            Space::Box { low: vec![0.0, f32::NEG_INFINITY], high: vec![6.0, f32::INFINITY] };
        let rows = |scaling: Scaling| {
            let cells = cells(&space, &scaling, &[3, 4]).unwrap();
            [[0.0, -2.0], [2.0, -0.5], [5.9, 1.0], [6.0, 99.0], [-9.0, -99.0]]
                .map(|seen| cells.row(Value::Vector(&seen)))
        };
        // Bins of 2 from 0, and of 1 from -2.
        assert_eq!(rows(Scaling::default()), [0, 5, 11, 11, 0]);
        // Bins of 4 from -2, and of 10 from -20.
        let scaling = Scaling { mean: vec![4.0, 0.0], std: vec![3.0, 10.0], is_integer: false };
        assert_eq!(rows(scaling), [1, 5, 6, 11, 0]);
    }

    #[test]
    fn each_value_of_a_small_box_of_whole_numbers_has_its_own_bin() {
        let scaling = Scaling { is_integer: true, ..Scaling::default() };
        for (low, count) in [(0, 2), (0, 10), (-7, 301), (1, 100_000)] {
            let space = Space::Box { low: vec![low as f32], high: vec![(low + count - 1) as f32] };
            let cells = cells(&space, &scaling, &[]).unwrap();
            let rows = (low..low + count).map(|value| cells.row(Value::Vector(&[value as f32])));
            assert!(rows.eq(0..count as usize), "{count} values from {low}");
        }
        let large = Space::Box { low: vec![0.0; 3], high: vec![255.0; 3] };
        assert_eq!(cells(&large, &scaling, &[]).unwrap().count(), 512);
    }
}
