//! Finding the terms of a product that are not zero.

use std::cell::Cell;

use super::{matrix::Matrix, tiles::BLOCK};

thread_local! {
    static SPARE: Cell<Vec<u64>> = const { Cell::new(Vec::new()) };
}

/// For each block of a matrix's columns and each row, a bit for each element that is not zero.
pub struct Terms {
    rows: usize,
    bits: Vec<u64>,
}

impl Terms {
    pub fn of_block(&self, block: usize) -> &[u64] {
        &self.bits[block * self.rows..][..self.rows]
    }
}

impl Drop for Terms {
    fn drop(&mut self) {
        SPARE.set(std::mem::take(&mut self.bits));
    }
}

pub fn terms(matrix: Matrix<'_>, shape: [usize; 2]) -> Terms {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        use std::arch::x86_64::{__m256, __m256i, _CMP_NEQ_UQ};

        let (avx, avx2) = (simd.avx, simd.avx2);
        return super::vectors::with_avx2(
            simd,
            #[inline(always)]
            move || {
                collect(
                    matrix,
                    shape,
                    #[inline(always)]
                    move |half| {
                        let [a, b, c, d]: [__m256; 4] = pulp::cast(*half);
                        let zero = avx._mm256_setzero_ps();
                        let [a, b, c, d]: [__m256i; 4] = pulp::cast([
                            avx._mm256_cmp_ps::<_CMP_NEQ_UQ>(a, zero),
                            avx._mm256_cmp_ps::<_CMP_NEQ_UQ>(b, zero),
                            avx._mm256_cmp_ps::<_CMP_NEQ_UQ>(c, zero),
                            avx._mm256_cmp_ps::<_CMP_NEQ_UQ>(d, zero),
                        ]);
                        // Packing to a byte each interleaves groups of four, which are put back.
                        let bytes = avx2._mm256_packs_epi16(
                            avx2._mm256_packs_epi32(a, b),
                            avx2._mm256_packs_epi32(c, d),
                        );
                        let order = pulp::cast([0, 4, 1, 5, 2, 6, 3, 7]);
                        let bytes = avx2._mm256_permutevar8x32_epi32(bytes, order);
                        avx2._mm256_movemask_epi8(bytes).cast_unsigned().into()
                    },
                )
            },
        );
    }
    collect(matrix, shape, |half| nonzero(half))
}

/// A bit for each value. A NaN is not zero.
#[inline(always)]
fn nonzero(values: &[f32]) -> u64 {
    values.iter().rev().fold(0, |bits, &value| (bits << 1) | u64::from(value != 0.0))
}

/// `of_half` is [`nonzero`] at its fastest.
#[inline(always)]
fn collect(
    matrix: Matrix<'_>,
    [rows, columns]: [usize; 2],
    of_half: impl Fn(&[f32; BLOCK / 2]) -> u64,
) -> Terms {
    let mut bits = SPARE.take();
    bits.resize(rows * columns.div_ceil(BLOCK), 0);
    for (column, bits) in (0..columns).step_by(BLOCK).zip(bits.chunks_exact_mut(rows)) {
        let width = BLOCK.min(columns - column);
        if matrix.strides[1] == 1 {
            fill(bits, matrix.from(0, column), width, &of_half);
            continue;
        }
        for (row, bits) in (0..rows).step_by(BLOCK).zip(bits.chunks_mut(BLOCK)) {
            let mut square = [0; BLOCK];
            fill(&mut square[..width], matrix.from(row, column).transposed(), bits.len(), &of_half);
            transpose_bits(&mut square);
            bits.copy_from_slice(&square[..bits.len()]);
        }
    }
    Terms { rows, bits }
}

/// A word for each row, of its first `count` elements.
#[inline(always)]
fn fill(
    words: &mut [u64],
    matrix: Matrix<'_>,
    count: usize,
    of_half: &impl Fn(&[f32; BLOCK / 2]) -> u64,
) {
    for (row, word) in words.iter_mut().enumerate() {
        let values = matrix.from(row, 0).values;
        let Some(block) = values.first_chunk::<BLOCK>() else {
            *word = nonzero(&values[..count]);
            continue;
        };
        let mut bits = 0;
        for (index, half) in block.as_chunks().0.iter().enumerate() {
            bits |= of_half(half) << (BLOCK / 2 * index);
        }
        *word = bits & (u64::MAX >> (BLOCK - count));
    }
}

/// Swaps the off-diagonal quarters of the square, and then of each quarter, and so on.
#[inline(always)]
fn transpose_bits(square: &mut [u64; BLOCK]) {
    #[inline(always)]
    fn swap<const HALF: usize>(square: &mut [u64; BLOCK]) {
        let low_bits = u64::MAX / ((1 << HALF) + 1);
        for [upper, lower] in square.as_chunks_mut::<HALF>().0.as_chunks_mut().0 {
            for (upper, lower) in upper.iter_mut().zip(lower) {
                let differing = ((*upper >> HALF) ^ *lower) & low_bits;
                (*upper, *lower) = (*upper ^ differing << HALF, *lower ^ differing);
            }
        }
    }
    swap::<32>(square);
    swap::<16>(square);
    swap::<8>(square);
    swap::<4>(square);
    swap::<2>(square);
    swap::<1>(square);
}
