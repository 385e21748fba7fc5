//! Which numbers can be drawn.

use crate::logs::Row;

/// Beyond this, sums and squares would overflow, and an axis could not be drawn.
const LARGEST: f64 = 1e100;

impl Row<'_> {
    pub(super) fn drawable(&self, column: Option<usize>) -> Option<f64> {
        self.number(column).filter(|&number| is_drawable(number))
    }
}

/// Whether `number` can be put on an axis.
pub(super) fn is_drawable(number: f64) -> bool {
    number.abs() < LARGEST
}
