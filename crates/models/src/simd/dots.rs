//! A product of few columns, whose vectors run along the depth instead.

use pulp::{Arch, Simd, WithSimd};

use super::{
    matrix::{Matrix, Product},
    scratch::Scratch,
};

/// Each sum is kept in this many parts, whatever the width of the CPU's vectors.
const PARTS: usize = 16;
/// With more columns, adding up the parts costs more than leaving some of a vector idle.
const MOST_COLUMNS: usize = 4;

/// A product for which [`Dots::suit`] holds.
pub struct Dots<'a>(pub Product<'a>);

impl Dots<'_> {
    /// A tile adds in another order, so choosing by the rows would make bits depend on the batch.
    pub fn suit(&Product { columns, depth, left, right, .. }: &Product<'_>) -> bool {
        let is_packed = right.strides == [columns, 1] || right.strides[0] == 1;
        columns <= MOST_COLUMNS && depth >= PARTS && left.strides[1] == 1 && is_packed
    }

    pub fn run(self) {
        Arch::new().dispatch(self);
    }

    #[inline(always)]
    fn rows<S: Simd, const COLUMNS: usize>(self, simd: S) {
        let Product { rows, depth, left, mut right, out, out_stride, .. } = self.0;
        let mut turned;
        if right.strides[0] != 1 {
            turned = Scratch::new(COLUMNS * depth);
            for (column, to) in turned.chunks_exact_mut(depth).enumerate() {
                for (to, row) in to.iter_mut().zip(right.values.as_chunks::<COLUMNS>().0) {
                    *to = row[column];
                }
            }
            right = Matrix::by_rows(&turned, depth).transposed();
        }
        let right: [&[f32]; COLUMNS] =
            std::array::from_fn(|column| &right.from(0, column).values[..depth]);
        for row in 0..rows {
            let left = &left.from(row, 0).values[..depth];
            let mut parts = [[0.0; PARTS]; COLUMNS];
            for (chunk, left) in left.as_chunks().0.iter().enumerate() {
                for (parts, right) in parts.iter_mut().zip(right) {
                    add_products(simd, parts, [left, &right.as_chunks().0[chunk]]);
                }
            }
            for (column, sum) in out[row * out_stride..][..COLUMNS].iter_mut().enumerate() {
                *sum = total(simd, parts[column]);
                for at in depth / PARTS * PARTS..depth {
                    *sum += left[at] * right[column][at];
                }
            }
        }
    }
}

impl WithSimd for Dots<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        match self.0.columns {
            1 => self.rows::<S, 1>(simd),
            2 => self.rows::<S, 2>(simd),
            3 => self.rows::<S, 3>(simd),
            _ => self.rows::<S, MOST_COLUMNS>(simd),
        }
    }
}

#[inline(always)]
fn add_products<S: Simd>(simd: S, parts: &mut [f32; PARTS], [left, right]: [&[f32; PARTS]; 2]) {
    let factors = S::as_simd_f32s(left).0.iter().zip(S::as_simd_f32s(right).0);
    for (part, (&left, &right)) in S::as_mut_simd_f32s(parts).0.iter_mut().zip(factors) {
        *part = simd.mul_add_e_f32s(left, right, *part);
    }
}

/// Adds the second half to the first until one number is left, as `reduce_sum` does in a vector.
#[inline(always)]
fn total<S: Simd>(simd: S, mut parts: [f32; PARTS]) -> f32 {
    let vectors = S::as_mut_simd_f32s(&mut parts).0;
    for level in (0..vectors.len().ilog2()).rev() {
        for at in 0..1 << level {
            vectors[at] = simd.add_f32s(vectors[at], vectors[at + (1 << level)]);
        }
    }
    simd.reduce_sum_f32s(vectors[0])
}
