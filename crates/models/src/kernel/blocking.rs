//! Cutting a product that outgrows the cache into pieces that fit.
//!
//! Only rows and columns are cut, never a sum, so the bits stay the same.

use super::{
    product::Product,
    scratch::{LINE, Scratch},
};

/// The floats that can stay in a core's second-level cache beside the rest of the work.
const CACHED: usize = 48 * 1024;
/// Columns that are copied together, so that `left` is read again only after this many.
const BAND: usize = 256;
/// A whole number of the tallest tiles.
const ROW_GROUP: usize = 12;

impl Product<'_> {
    pub fn run(self) {
        let outgrows_cache = self.depth * self.rows.max(self.right_stride) > 2 * CACHED;
        if outgrows_cache && self.rows >= ROW_GROUP {
            self.run_in_blocks()
        } else {
            self.run_whole()
        }
    }

    fn run_in_blocks(self) {
        let Self { rows, columns, depth, left, left_strides: [row_stride, depth_stride], .. } =
            self;
        let block_rows = (CACHED / depth / ROW_GROUP).max(1) * ROW_GROUP;
        let mut panels = Scratch::new(depth * BAND);
        let mut packed_left = Scratch::new(depth * block_rows);

        for band in (0..columns).step_by(BAND) {
            let starts = (band..columns.min(band + BAND)).step_by(LINE);
            for i in 0..depth {
                let row = &self.right[i * self.right_stride..][band..columns.min(band + BAND)];
                for (panel, values) in row.chunks(LINE).enumerate() {
                    panels[(panel * depth + i) * LINE..][..values.len()].copy_from_slice(values);
                }
            }
            for row in (0..rows).step_by(block_rows) {
                let rows = block_rows.min(rows - row);
                // Summing down a column of a wide matrix would touch a new page at every step.
                let (left, left_strides) = if row_stride == 1 {
                    for (i, packed) in packed_left.chunks_exact_mut(rows).take(depth).enumerate() {
                        packed.copy_from_slice(&left[i * depth_stride + row..][..rows]);
                    }
                    (&packed_left[..], [1, rows])
                } else {
                    (&left[row * row_stride..], self.left_strides)
                };
                for (column, right) in starts.clone().zip(panels.chunks(depth * LINE)) {
                    Product {
                        rows,
                        columns: LINE.min(columns - column),
                        left,
                        left_strides,
                        right,
                        right_stride: LINE,
                        out: &mut self.out[row * self.out_stride + column..],
                        ..self
                    }
                    .run_whole();
                }
            }
        }
    }
}
