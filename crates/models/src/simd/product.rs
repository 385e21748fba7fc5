//! The one matrix product that every pass is made of, cut into pieces that fit the cache.
//!
//! However it is cut, each sum adds its terms in the same order, so the bits stay the same.

use std::ops::Range;

use super::{
    dots::Dots,
    matrix::{Matrix, Product},
    scratch::{LINE, Scratch, to_next_line},
    square,
    tiles::{BLOCK, TWO_BLOCKS, Tiles},
    zeros,
};
use crate::threads;

/// The floats of `right` that stay in the first-level cache where they lie.
const NEAR: usize = 6 * 1024;
/// The floats of `left` that stay in the second-level cache beside the rest of the work.
const CACHED: usize = 64 * 1024;
/// With fewer rows than this, copying `right` costs more than it gains.
const FEWEST_ROWS: usize = 12;
/// Fewer columns than this would leave most of a vector idle, so vectors run the way `left` lies.
const NARROW: usize = 8;

/// The floats that a product may write in each row of `out`, if it has this many columns.
pub fn padded(columns: usize) -> usize {
    columns.next_multiple_of(if columns <= BLOCK / 2 { LINE } else { BLOCK })
}

/// Fills `out`, whose rows have no padding, with `left * right`.
pub fn multiply_into(
    out: &mut [f32],
    [columns, depth]: [usize; 2],
    left: Matrix<'_>,
    is_sparse: bool,
    right: Matrix<'_>,
) {
    Product {
        rows: out.len() / columns,
        columns,
        depth,
        left,
        is_sparse,
        right,
        out,
        out_stride: columns,
        relu: None,
    }
    .run();
}

/// Fills `sums` with those of the columns of so many `rows`.
pub fn column_sums(sums: &mut [f32], rows: usize, matrix: Matrix<'_>) {
    let ones = Matrix { values: &[1.0], strides: [1, 0] };
    multiply_into(sums, [sums.len(), rows], ones, false, matrix);
}

impl Product<'_> {
    pub fn run(self) {
        let Self { rows, columns, depth, left, right, out_stride, .. } = self;
        let is_narrow = columns < NARROW && self.relu.is_none();
        if is_narrow && Dots::suit(&self) {
            return Dots(self).run();
        } else if is_narrow && rows >= NARROW && left.strides[1] != 1 {
            let (left, right, stride) = (right.transposed(), left.transposed(), padded(rows));
            let mut flipped = Scratch::new(columns * stride);
            Product {
                rows: columns,
                columns: rows,
                depth,
                left,
                is_sparse: false,
                right,
                out: &mut flipped,
                out_stride: stride,
                relu: None,
            }
            .run();
            for (column, sums) in flipped.chunks_exact(stride).enumerate() {
                let places = self.out[column..].iter_mut().step_by(out_stride);
                places.zip(&sums[..rows]).for_each(|(place, sum)| *place = *sum);
            }
            return;
        } else if out_stride < padded(columns) {
            let mut roomy = Scratch::new(rows * padded(columns));
            Product { out: &mut roomy, out_stride: padded(columns), ..self }.run();
            for (row, sums) in
                self.out.chunks_mut(out_stride).zip(roomy.chunks_exact(padded(columns)))
            {
                row[..columns].copy_from_slice(&sums[..columns]);
            }
            return;
        }
        let shares = (self.rows * self.columns * self.depth / threads::WORTH_SHARING)
            .min(self.rows / FEWEST_ROWS);
        self.run_in_shares(if shares > 1 { shares.min(threads::count()) } else { 1 });
    }

    fn run_in_shares(self, shares: usize) {
        if shares == 1 {
            return self.run_here();
        }
        let rows = self.rows * (shares / 2) / shares;
        let (first, second) = self.out.split_at_mut(rows * self.out_stride);
        threads::join(
            || Product { rows, out: first, ..self }.run_in_shares(shares / 2),
            || {
                let (rows, left) = (self.rows - rows, self.left.from(rows, 0));
                let relu = self.relu.map(|relu| relu.from(self.rows - rows, 0));
                Product { rows, left, out: second, relu, ..self }
                    .run_in_shares(shares - shares / 2);
            },
        );
    }

    fn run_here(mut self) {
        let Self { rows, columns, depth, left, right, out_stride, .. } = self;
        self.is_sparse &= match rows {
            ..FEWEST_ROWS => columns.is_multiple_of(BLOCK),
            _ => columns > BLOCK / 2,
        };
        let is_near = rows < FEWEST_ROWS || depth * columns <= NEAR;
        if !self.is_sparse && right.strides[1] == 1 && is_near {
            let out = self.out;
            return Tiles {
                rows,
                columns,
                depth,
                left,
                right,
                terms: None,
                out,
                out_stride,
                adds: false,
                relu: self.relu,
            }
            .run();
        }
        let band = (CACHED / depth).clamp(96, 256);
        for first in (0..rows).step_by(band) {
            self.run_band(first..rows.min(first + band));
        }
    }

    /// These rows, against one square of `right` at a time.
    fn run_band(&mut self, band: Range<usize>) {
        let (rows, left) = (band.len(), self.left.from(band.start, 0));
        let mut square = None;
        let terms = self.is_sparse.then(|| zeros::terms(left, [rows, self.depth]));
        for column in (0..self.columns).step_by(BLOCK) {
            let columns = BLOCK.min(self.columns - column);
            for start in (0..self.depth).step_by(BLOCK) {
                let depth = BLOCK.min(self.depth - start);
                let mut right = self.right.from(start, column);
                let is_laid_out = matches!(right.strides, [BLOCK | TWO_BLOCKS, 1])
                    && to_next_line(right.values) == 0;
                let is_seldom_read = rows < FEWEST_ROWS && right.strides[1] == 1;
                if columns < BLOCK || !(is_laid_out || is_seldom_read) {
                    let square = square.get_or_insert_with(|| Scratch::new(BLOCK * BLOCK));
                    if columns < BLOCK && start == 0 {
                        // What lies past the last column is multiplied too, and must not be slow to.
                        square[..BLOCK * depth].fill(0.0);
                    }
                    square::copy(right, [depth, columns], square);
                    right = Matrix::by_rows(square, BLOCK);
                }
                Tiles {
                    rows,
                    columns,
                    depth,
                    left: left.from(0, start),
                    right,
                    terms: terms.as_ref().map(|terms| terms.of_block(start / BLOCK)),
                    out: &mut self.out[band.start * self.out_stride + column..],
                    out_stride: self.out_stride,
                    adds: start > 0,
                    relu: self
                        .relu
                        .filter(|_| start + depth == self.depth)
                        .map(|relu| relu.from(band.start, column)),
                }
                .run();
            }
        }
    }
}
