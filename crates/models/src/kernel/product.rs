//! The one matrix product that every pass is made of.

#![allow(unsafe_code, reason = "bounds are checked once per product, not once per element")]

use pulp::{Arch, Simd, WithSimd};

/// What happens to each sum on its way to memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Finish {
    Store,
    /// ReLU. A NaN stays a NaN.
    Rectify,
    /// ReLU's backward pass: zero wherever the output matrix held no positive number.
    Gate,
    /// The backward pass of tanh: times one minus the square of what the output matrix held.
    Damp,
}

/// `out[row, column] = finish(sum over i of left[row, i] * right[i, column])`.
///
/// Elements of `left` are broadcast, so it may have any layout. Vectors run along the columns.
pub struct Product<'a> {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left: &'a [f32],
    /// The distances in `left` from one row to the next, and from one `i` to the next.
    pub left_strides: [usize; 2],
    pub right: &'a [f32],
    pub right_stride: usize,
    pub out: &'a mut [f32],
    pub out_stride: usize,
    pub finish: Finish,
}

impl Product<'_> {
    pub(super) fn run_whole(self) {
        Arch::new().dispatch(self);
    }

    fn assert_in_bounds(&self) {
        let fits = |len: usize, counts: [usize; 2], strides: [usize; 2]| {
            let reach = |axis: usize| (counts[axis] - 1).saturating_mul(strides[axis]);
            reach(0).saturating_add(reach(1)) < len
        };
        assert!(self.rows > 0 && self.columns > 0 && self.depth > 0);
        assert!(fits(self.left.len(), [self.rows, self.depth], self.left_strides));
        assert!(fits(self.right.len(), [self.depth, self.columns], [self.right_stride, 1]));
        assert!(fits(self.out.len(), [self.rows, self.columns], [self.out_stride, 1]));
    }

    /// All rows of the `VECTORS` vectors of columns from `column`.
    ///
    /// # Safety
    /// As for [`Self::tile`].
    #[inline(always)]
    unsafe fn panel<S: Simd, const VECTORS: usize, const RAGGED: bool>(
        &mut self,
        simd: S,
        column: usize,
    ) {
        let mut row = 0;
        while row < self.rows {
            // Fewer than four rows cannot keep both multipliers busy, so share out a short tail.
            let height = match self.rows - row {
                left @ 7..=9 => left.div_ceil(2),
                left => left.min(6),
            };
            // SAFETY: the rows up to `row + height` exist, and the caller vouches for the rest.
            unsafe {
                match height {
                    6 => self.tile::<S, 6, VECTORS, RAGGED>(simd, row, column),
                    5 => self.tile::<S, 5, VECTORS, RAGGED>(simd, row, column),
                    4 => self.tile::<S, 4, VECTORS, RAGGED>(simd, row, column),
                    3 => self.tile::<S, 3, VECTORS, RAGGED>(simd, row, column),
                    2 => self.tile::<S, 2, VECTORS, RAGGED>(simd, row, column),
                    _ => self.tile::<S, 1, VECTORS, RAGGED>(simd, row, column),
                }
            }
            row += height;
        }
    }

    /// Sums a block of `ROWS` by `VECTORS` vectors in registers. A `RAGGED` block is the last
    /// columns, too few to fill a vector.
    ///
    /// # Safety
    /// The bounds were asserted, the rows exist, and unless `RAGGED` so do the columns.
    #[inline(always)]
    unsafe fn tile<S: Simd, const ROWS: usize, const VECTORS: usize, const RAGGED: bool>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
    ) {
        let zero = simd.splat_f32s(0.0);
        let mut sums = [[zero; VECTORS]; ROWS];
        let [row_stride, depth_stride] = self.left_strides;
        let mut left = self.left.as_ptr().wrapping_add(row * row_stride);
        let mut at = column;
        for _ in 0..self.depth {
            let right: [S::f32s; VECTORS] = if RAGGED && at + S::F32_LANES > self.right.len() {
                [simd.partial_load_f32s(&self.right[at..]); VECTORS]
            } else {
                // SAFETY: whole vectors of columns exist, or the line above found room for one.
                unsafe { self.right.as_ptr().add(at).cast::<[S::f32s; VECTORS]>().read_unaligned() }
            };
            for (offset, sums) in sums.iter_mut().enumerate() {
                // SAFETY: this is `left[row + offset, i]`, and that row exists.
                let factor = simd.splat_f32s(unsafe { *left.add(offset * row_stride) });
                for (sum, right) in sums.iter_mut().zip(right) {
                    *sum = simd.mul_add_e_f32s(factor, right, *sum);
                }
            }
            left = left.wrapping_add(depth_stride);
            at += self.right_stride;
        }

        // One loop for each way to finish, so that the choice is made once per tile.
        // SAFETY: the caller vouches for the block.
        unsafe {
            match self.finish {
                Finish::Store => self.store::<S, ROWS, VECTORS, RAGGED>(
                    simd,
                    row,
                    column,
                    sums,
                    #[inline(always)]
                    |sum, _| sum,
                ),
                Finish::Rectify => self.store::<S, ROWS, VECTORS, RAGGED>(
                    simd,
                    row,
                    column,
                    sums,
                    #[inline(always)]
                    |sum, _| simd.select_f32s(simd.less_than_f32s(sum, zero), zero, sum),
                ),
                Finish::Gate => self.store::<S, ROWS, VECTORS, RAGGED>(
                    simd,
                    row,
                    column,
                    sums,
                    #[inline(always)]
                    |sum, old| simd.select_f32s(simd.greater_than_f32s(old, zero), sum, zero),
                ),
                Finish::Damp => self.store::<S, ROWS, VECTORS, RAGGED>(
                    simd,
                    row,
                    column,
                    sums,
                    #[inline(always)]
                    |sum, old| simd.sub_f32s(sum, simd.mul_f32s(sum, simd.mul_f32s(old, old))),
                ),
            }
        }
    }

    /// # Safety
    /// As for [`Self::tile`].
    #[inline(always)]
    unsafe fn store<S: Simd, const ROWS: usize, const VECTORS: usize, const RAGGED: bool>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
        sums: [[S::f32s; VECTORS]; ROWS],
        finish: impl Fn(S::f32s, S::f32s) -> S::f32s,
    ) {
        for (offset, sums) in sums.into_iter().enumerate() {
            let start = (row + offset) * self.out_stride + column;
            if RAGGED {
                let out = &mut self.out[start..][..self.columns - column];
                let finished = finish(sums[0], simd.partial_load_f32s(out));
                simd.partial_store_f32s(out, finished);
                continue;
            }
            for (vector, sum) in sums.into_iter().enumerate() {
                // SAFETY: this row and these columns of `out` exist.
                unsafe {
                    let out = self.out.as_mut_ptr().add(start).cast::<S::f32s>().add(vector);
                    out.write_unaligned(finish(sum, out.read_unaligned()));
                }
            }
        }
    }
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(mut self, simd: S) {
        self.assert_in_bounds();
        let mut column = 0;
        while column < self.columns {
            // SAFETY: the bounds hold, and no arm takes more whole vectors than are left.
            let vectors = unsafe {
                match (self.columns - column) / S::F32_LANES {
                    8.. if self.rows == 1 => {
                        self.tile::<S, 1, 8, false>(simd, 0, column);
                        8
                    }
                    2.. => {
                        self.panel::<S, 2, false>(simd, column);
                        2
                    }
                    1 => {
                        self.panel::<S, 1, false>(simd, column);
                        1
                    }
                    0 => {
                        self.panel::<S, 1, true>(simd, column);
                        1
                    }
                }
            };
            column += vectors * S::F32_LANES;
        }
    }
}
