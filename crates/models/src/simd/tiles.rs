//! The inner loops of a product, which hold their sums in registers.

#![allow(unsafe_code, reason = "bounds are checked once per product, not once per element")]

use pulp::{Arch, Simd, WithSimd};

use super::matrix::{Matrix, Relu};

/// The side of the square of `right` that a sparse product reads: a bit of a word for each row.
pub const BLOCK: usize = u64::BITS as usize;

/// The longest rows of which a square still fits the first-level cache where it lies.
pub const TWO_BLOCKS: usize = 2 * BLOCK;
/// Up to this depth, storing the sums costs more than finding them, and is fastest row by row.
const SHALLOW: usize = 4;

/// A product whose `right` is near in the cache. Elements of `left` are broadcast, and vectors run
/// along the columns, into the padding of `out`.
pub struct Tiles<'a> {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub left: Matrix<'a>,
    /// By rows.
    pub right: Matrix<'a>,
    /// For each row, a bit for each term to add. `right` then has a whole block of columns.
    pub terms: Option<&'a [u64]>,
    pub out: &'a mut [f32],
    pub out_stride: usize,
    /// Whether the sums go on from what `out` holds.
    pub adds: bool,
    pub relu: Option<Relu<'a>>,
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
        if let Some(Relu { other, .. }) = self.relu {
            assert!(fits(other.values.len(), [self.rows, written], [other.strides[0], 1]));
        }
    }

    /// What the sums of a row start at, from `column` on.
    ///
    /// # Safety
    /// The bounds were asserted, and the row exists and has that many vectors from there.
    #[inline(always)]
    unsafe fn start<S: Simd, const VECTORS: usize>(
        &self,
        simd: S,
        [row, column]: [usize; 2],
    ) -> [S::f32s; VECTORS] {
        if !self.adds {
            return [simd.splat_f32s(0.0); VECTORS];
        }
        // SAFETY: the caller vouches for the place.
        unsafe { vectors::<S, VECTORS>(self.out, row * self.out_stride + column) }
    }

    /// Stores the sums of `ROWS` rows, through the ReLU if there is one.
    ///
    /// # Safety
    /// As for [`Self::start`], for each row.
    #[inline(always)]
    unsafe fn finish<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        [first, column]: [usize; 2],
        sums: [[S::f32s; VECTORS]; ROWS],
    ) {
        for (offset, mut sums) in sums.into_iter().enumerate() {
            let row = first + offset;
            if let Some(Relu { is_forward, other }) = self.relu {
                let at = row * other.strides[0] + column;
                let sums: &mut [f32] = pulp::bytemuck::cast_slice_mut(&mut sums);
                // SAFETY: `other` was asserted to be as large as `out`.
                let others = unsafe { other.values.get_unchecked(at..at + sums.len()) };
                let pairs = sums.iter_mut().zip(others);
                if is_forward {
                    pairs.for_each(|(sum, bias)| *sum = Relu::of(*sum + bias));
                } else {
                    pairs.for_each(|(sum, &unit)| *sum = if unit == 0.0 { 0.0 } else { *sum });
                }
            }
            // SAFETY: the caller vouches for the place.
            unsafe {
                let place = self.out.as_mut_ptr().add(row * self.out_stride + column);
                place.cast::<[S::f32s; VECTORS]>().write_unaligned(sums);
            }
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
            *sums = unsafe { self.start(simd, [row + offset, column]) };
        }
        let ([row_stride, depth_stride], values) = (self.left.strides, self.right.values);
        let (mut left, mut at) = (self.left.values.as_ptr().wrapping_add(row * row_stride), column);
        for _ in 0..self.depth {
            let right: [S::f32s; VECTORS] = if RAGGED && at + S::F32_LANES > values.len() {
                [simd.partial_load_f32s(&values[at..]); VECTORS]
            } else {
                // SAFETY: whole vectors of columns exist, or the line above found room for one.
                unsafe { vectors::<S, VECTORS>(values, at) }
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
        // SAFETY: the caller vouches for the block.
        unsafe { self.finish::<S, ROWS, VECTORS>([row, column], sums) };
    }

    #[inline(always)]
    fn dense<S: Simd>(mut self, simd: S) {
        self.assert_in_bounds(self.columns.next_multiple_of(S::F32_LANES));
        let mut column = 0;
        while column < self.columns {
            // SAFETY: the bounds hold, and no arm takes more whole vectors than are left.
            let vectors = unsafe {
                match (self.columns - column) / S::F32_LANES {
                    8.. if self.rows <= 3 || self.depth <= SHALLOW => {
                        for row in 0..self.rows {
                            self.tile::<S, 1, 8, false>(simd, row, column);
                        }
                        8
                    }
                    4.. if S::REGISTER_COUNT >= 32 || S::F32_LANES >= 16 => {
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
    /// The bounds were asserted for a whole block of columns, and the rows exist.
    #[inline(always)]
    unsafe fn sparse_tile<S: Simd, const ROWS: usize, const VECTORS: usize>(
        &mut self,
        simd: S,
        terms: &[u64],
        [row, column]: [usize; 2],
        stride: usize,
    ) {
        let [row_stride, depth_stride] = self.left.strides;
        let any = terms[row..row + ROWS].iter().fold(0, |any, terms| any | terms);
        let mut terms = any & (u64::MAX >> (BLOCK - self.depth));
        let mut sums = [[simd.splat_f32s(0.0); VECTORS]; ROWS];
        // SAFETY: `out` and `right` have a whole block of columns, and `i` is below the depth.
        unsafe {
            for (offset, sums) in sums.iter_mut().enumerate() {
                *sums = self.start(simd, [row + offset, column]);
            }
            let left = self.left.values.as_ptr().add(row * row_stride);
            while terms != 0 {
                let i = terms.trailing_zeros() as usize;
                terms &= terms - 1;
                let right = self.right.values.as_ptr().add(i * stride + column).cast::<S::f32s>();
                for (offset, sums) in sums.iter_mut().enumerate() {
                    let factor = simd.splat_f32s(*left.add(offset * row_stride + i * depth_stride));
                    for (vector, sum) in sums.iter_mut().enumerate() {
                        *sum =
                            simd.mul_add_e_f32s(factor, right.add(vector).read_unaligned(), *sum);
                    }
                }
            }
            self.finish::<S, ROWS, VECTORS>([row, column], sums);
        }
    }

    /// As few rows at a time as keep the multipliers busy, since each has zeros of its own.
    #[inline(always)]
    fn sparse<S: Simd, const ROWS: usize, const VECTORS: usize>(
        mut self,
        simd: S,
        terms: &[u64],
        stride: usize,
    ) {
        self.assert_in_bounds(BLOCK);
        assert!(
            self.depth <= BLOCK && (self.depth - 1) * stride + BLOCK <= self.right.values.len()
        );
        assert!(BLOCK.is_multiple_of(VECTORS * S::F32_LANES));
        let grouped = self.rows / ROWS * ROWS;
        for column in (0..self.columns.min(BLOCK)).step_by(VECTORS * S::F32_LANES) {
            // SAFETY: the bounds hold, and neither loop goes past the last row.
            unsafe {
                for row in (0..grouped).step_by(ROWS) {
                    self.sparse_tile::<S, ROWS, VECTORS>(simd, terms, [row, column], stride);
                }
                for row in grouped..self.rows {
                    self.sparse_tile::<S, 1, VECTORS>(simd, terms, [row, column], stride);
                }
            }
        }
    }
}

/// # Safety
/// That many vectors lie in `values` from `at` on.
#[inline(always)]
unsafe fn vectors<S: Simd, const VECTORS: usize>(values: &[f32], at: usize) -> [S::f32s; VECTORS] {
    // SAFETY: the caller vouches for them.
    unsafe { values.as_ptr().add(at).cast::<[S::f32s; VECTORS]>().read_unaligned() }
}

impl WithSimd for Tiles<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Some(terms) = self.terms else { return self.dense(simd) };
        match self.right.strides[0] {
            stride if S::F32_LANES > BLOCK / 8 => self.sparse::<S, 2, 4>(simd, terms, stride),
            // The loop is a twentieth faster where it knows the stride.
            BLOCK => self.sparse::<S, 1, 8>(simd, terms, BLOCK),
            TWO_BLOCKS => self.sparse::<S, 1, 8>(simd, terms, TWO_BLOCKS),
            stride => self.sparse::<S, 1, 8>(simd, terms, stride),
        }
    }
}

#[cfg(test)]
mod tests {
    use pulp::{Scalar, Scalar128b, Scalar256b, Scalar512b};

    use super::*;
    use crate::simd::{dots::Dots, matrix::Product, zeros};

    const WIDEST: usize = 3 * BLOCK;

    /// Tiles and dots on emulated vectors, since a CPU would choose only one width.
    fn products(simd: impl Simd, [rows, columns, depth]: [usize; 3]) -> Vec<f32> {
        let values = Vec::from_iter((0..BLOCK * WIDEST).map(|at| (at as f32).powi(2).sin()));
        let units = Vec::from_iter(values.iter().map(|value| value.max(0.0)));
        let [left, right] = [&units, &values].map(|values| Matrix::by_rows(values, WIDEST));
        let (terms, out_stride) = (zeros::terms(left, [rows, depth]), WIDEST);
        let (mut out, mut found) = (vec![0.0; rows * WIDEST], Vec::new());
        for terms in [None, (columns <= BLOCK).then(|| terms.of_block(0))] {
            let both_ways = [(true, right), (false, left)];
            for (is_forward, other) in both_ways {
                let (out, relu, adds) =
                    (&mut out[..], Some(Relu { is_forward, other }), !is_forward);
                Tiles { rows, columns, depth, left, right, terms, out, out_stride, adds, relu }
                    .with_simd(simd);
                found.extend(out.chunks(WIDEST).flat_map(|row| &row[..columns]));
            }
        }
        let (columns, right, out) = (columns.min(4), right.transposed(), &mut out[..]);
        let (is_sparse, relu) = (false, None);
        Dots(Product { rows, columns, depth, left, is_sparse, right, out, out_stride, relu })
            .with_simd(simd);
        found.extend(out.chunks(WIDEST).flat_map(|row| &row[..columns]));
        found
    }

    #[test]
    fn every_width_of_vector_gives_the_same_bits() {
        for shape in [
            [1, 64, 64],
            [2, 150, 9],
            [13, 150, 9],
            [13, 64, 3],
            [7, 50, 37],
            [20, 3, 50],
            [9, 1, 64],
        ] {
            let expected = products(Scalar256b, shape);
            assert_eq!(products(Scalar128b, shape), expected, "{shape:?}");
            assert_eq!(products(Scalar512b, shape), expected, "{shape:?}");
            // One lane has no fused multiply-add.
            let alone = products(Scalar::new(), shape);
            assert!(alone.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{shape:?}");
        }
    }
}
