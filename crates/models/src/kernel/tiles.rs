//! The inner loops of a product, which hold their sums in registers.

#![allow(unsafe_code, reason = "bounds are checked once per product, not once per element")]

use pulp::{Arch, Simd, WithSimd};

use super::product::Matrix;

/// The side of the square of `right` that a sparse product reads: a bit of a word for each row.
pub const BLOCK: usize = u64::BITS as usize;

/// A product whose `right` is near in the cache. Elements of `left` are broadcast, and vectors run
/// along the columns, into the padding of `out`.
pub struct Tiles<'a> {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left: Matrix<'a>,
    /// By rows.
    pub right: Matrix<'a>,
    /// For each row, a bit for each term to add. `right` is then a whole square.
    pub terms: Option<&'a [u64]>,
    pub out: &'a mut [f32],
    pub out_stride: usize,
    /// Whether the sums go on from what `out` holds.
    pub adds: bool,
}

impl Tiles<'_> {
    pub fn run(self) {
        Arch::new().dispatch(self);
    }

    /// With `written` columns of `out`.
    #[inline(always)]
    fn assert_in_bounds(&self, written: usize) {
        let fits = |len: usize, counts: [usize; 2], strides: [usize; 2]| {
            let reach = |axis: usize| (counts[axis] - 1).saturating_mul(strides[axis]);
            reach(0).saturating_add(reach(1)) < len
        };
        assert!(self.rows > 0 && self.columns > 0 && self.depth > 0 && written <= self.out_stride);
        assert!(fits(self.left.values.len(), [self.rows, self.depth], self.left.strides));
        assert!(fits(
            self.right.values.len(),
            [self.depth, self.columns],
            [self.right.strides[0], 1]
        ));
        assert!(fits(self.out.len(), [self.rows, written], [self.out_stride, 1]));
    }

    /// Where the sums of a row start, from `column` on.
    ///
    /// # Safety
    /// The row exists in `out`, and has that many vectors from there.
    #[inline(always)]
    unsafe fn sums<S: Simd, const VECTORS: usize>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
    ) -> ([S::f32s; VECTORS], *mut [S::f32s; VECTORS]) {
        // SAFETY: the caller vouches for the place.
        unsafe {
            let place = self
                .out
                .as_mut_ptr()
                .add(row * self.out_stride + column)
                .cast::<[S::f32s; VECTORS]>();
            (
                if self.adds { place.read_unaligned() } else { [simd.splat_f32s(0.0); VECTORS] },
                place,
            )
        }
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

    /// Sums a block of `ROWS` by `VECTORS` vectors. A `RAGGED` block is the last columns, too few
    /// to fill a vector.
    ///
    /// # Safety
    /// The bounds were asserted for whole vectors, the rows exist, and unless `RAGGED` so do the columns.
    #[inline(always)]
    unsafe fn tile<S: Simd, const ROWS: usize, const VECTORS: usize, const RAGGED: bool>(
        &mut self,
        simd: S,
        row: usize,
        column: usize,
    ) {
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        for (offset, sums) in sums.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the block.
            *sums = unsafe { self.sums(simd, row + offset, column).0 };
        }
        let ([row_stride, depth_stride], values) = (self.left.strides, self.right.values);
        let (mut left, mut at) = (self.left.values.as_ptr().wrapping_add(row * row_stride), column);
        for _ in 0..self.depth {
            let right: [S::f32s; VECTORS] = if RAGGED && at + S::F32_LANES > values.len() {
                [simd.partial_load_f32s(&values[at..]); VECTORS]
            } else {
                // SAFETY: whole vectors of columns exist, or the line above found room for one.
                unsafe { values.as_ptr().add(at).cast::<[S::f32s; VECTORS]>().read_unaligned() }
            };
            for (offset, sums) in sums.iter_mut().enumerate() {
                // SAFETY: this is `left[row + offset, i]`, and that row exists.
                let factor = simd.splat_f32s(unsafe { *left.add(offset * row_stride) });
                for (sum, right) in sums.iter_mut().zip(right) {
                    *sum = simd.mul_add_e_f32s(factor, right, *sum);
                }
            }
            left = left.wrapping_add(depth_stride);
            at += self.right.strides[0];
        }
        for (offset, sums) in sums.into_iter().enumerate() {
            // SAFETY: the caller vouches for the block.
            unsafe { self.sums(simd, row + offset, column).1.write_unaligned(sums) };
        }
    }

    #[inline(always)]
    fn dense<S: Simd>(mut self, simd: S) {
        self.assert_in_bounds(self.columns.next_multiple_of(S::F32_LANES));
        let mut column = 0;
        while column < self.columns {
            // SAFETY: the bounds hold, and no arm takes more whole vectors than are left.
            let vectors = unsafe {
                match (self.columns - column) / S::F32_LANES {
                    8.. if self.rows <= 3 => {
                        for row in 0..self.rows {
                            self.tile::<S, 1, 8, false>(simd, row, column);
                        }
                        8
                    }
                    4.. if S::REGISTER_COUNT >= 32 => {
                        self.panel::<S, 4, false>(simd, column);
                        4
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

    /// `ROWS` rows from `row` on, over the terms that any of them has.
    ///
    /// # Safety
    /// The bounds were asserted for a whole square, and the rows exist.
    #[inline(always)]
    unsafe fn sparse_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        terms: &[u64],
        [row, column]: [usize; 2],
    ) {
        let [row_stride, depth_stride] = self.left.strides;
        let any = terms[row..row + ROWS].iter().fold(0, |any, terms| any | terms);
        let mut terms = any & (u64::MAX >> (BLOCK - self.depth));
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        // SAFETY: `out` and the square have a whole block of columns, and `i` is below the depth.
        unsafe {
            for (offset, sums) in sums.iter_mut().enumerate() {
                *sums = self.sums(simd, row + offset, column).0;
            }
            let left = self.left.values.as_ptr().add(row * row_stride);
            while terms != 0 {
                let i = terms.trailing_zeros() as usize;
                terms &= terms - 1;
                let right = self.right.values.as_ptr().add(i * BLOCK + column).cast::<S::f32s>();
                for (offset, sums) in sums.iter_mut().enumerate() {
                    let factor = simd.splat_f32s(*left.add(offset * row_stride + i * depth_stride));
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum =
                            simd.mul_add_e_f32s(factor, right.add(vector).read_unaligned(), *sum);
                    }
                }
            }
            for (offset, sums) in sums.into_iter().enumerate() {
                self.sums(simd, row + offset, column).1.write_unaligned(sums);
            }
        }
    }

    /// As few rows at a time as keep the multipliers busy, since each has zeros of its own.
    #[inline(always)]
    fn sparse<S: Simd, const ROWS: usize, const VECTORS: usize>(mut self, simd: S, terms: &[u64]) {
        self.assert_in_bounds(BLOCK);
        assert!(self.right.values.len() == BLOCK * BLOCK && self.depth <= BLOCK);
        assert!(BLOCK.is_multiple_of(VECTORS * S::F32_LANES));
        let grouped = self.rows / ROWS * ROWS;
        for column in (0..self.columns.min(BLOCK)).step_by(VECTORS * S::F32_LANES) {
            // SAFETY: the bounds hold, and neither loop goes past the last row.
            unsafe {
                for row in (0..grouped).step_by(ROWS) {
                    self.sparse_tile::<S, ROWS, VECTORS>(simd, terms, [row, column]);
                }
                for row in grouped..self.rows {
                    self.sparse_tile::<S, 1, VECTORS>(simd, terms, [row, column]);
                }
            }
        }
    }
}

impl WithSimd for Tiles<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.terms {
            None => self.dense(simd),
            Some(terms) if S::F32_LANES > BLOCK / 8 => self.sparse::<S, 2, 4>(simd, terms),
            Some(terms) => self.sparse::<S, 1, 8>(simd, terms),
        }
    }
}
