//! Copying part of a matrix to a square whose rows lie side by side in the first-level cache.

use super::{matrix::Matrix, scratch::LINE, tiles::BLOCK, vectors::with_widest};

type Square = [[f32; BLOCK]; BLOCK];

/// Copies this many rows and columns, to a square of [`BLOCK`] by `BLOCK`.
pub fn copy(from: Matrix<'_>, [rows, columns]: [usize; 2], square: &mut [f32]) {
    let square: &mut Square = square.as_chunks_mut().0.try_into().expect("a whole square");
    match from.strides {
        // A fixed length copies in vectors, with no call.
        [stride, 1] if columns == BLOCK => with_widest(
            #[inline(always)]
            move || {
                for (row, to) in square[..rows].iter_mut().enumerate() {
                    let lines = from.values[row * stride..][..BLOCK].as_chunks::<LINE>().0;
                    for (to, from) in to.as_chunks_mut().0.iter_mut().zip(lines) {
                        *to = *from;
                    }
                }
            },
        ),
        [stride, 1] => {
            for (row, to) in square[..rows].iter_mut().enumerate() {
                to[..columns].copy_from_slice(&from.values[row * stride..][..columns]);
            }
        }
        [_, stride] => {
            let [block_rows, block_columns] = turn_blocks(from, [rows, columns], square);
            for (row, to) in square[..rows].iter_mut().enumerate() {
                let done = if row < block_rows { block_columns } else { 0 };
                for (column, to) in (done..).zip(&mut to[done..columns]) {
                    *to = from.values[column * stride + row];
                }
            }
        }
    }
}

/// Of a matrix that lies by columns, copies the part that vector shuffles can, and gives its size.
#[cfg(target_arch = "x86_64")]
fn turn_blocks(from: Matrix<'_>, shape: [usize; 2], square: &mut Square) -> [usize; 2] {
    use std::{arch::x86_64::__m256, array::from_fn};

    const SIDE: usize = 8;

    let Some(simd) = pulp::x86::V3::try_new() else { return [0; 2] };
    let avx = simd.avx;
    super::vectors::with_avx2(
        simd,
        #[inline(always)]
        move || {
            let [down, across] = shape.map(|count| count.min(BLOCK) / SIDE);
            for right in 0..across {
                let columns: [&[[[f32; 4]; 2]]; SIDE] = from_fn(|i| {
                    &from.from(0, right * SIDE + i).values.as_chunks().0.as_chunks().0[..down]
                });
                for block in 0..down {
                    // Loading swaps two 4x4 quarters; two perfect shuffles then transpose each.
                    let mut v: [__m256; SIDE] = from_fn(|i| {
                        pulp::cast([columns[i % 4][block][i / 4], columns[i % 4 + 4][block][i / 4]])
                    });
                    for at in [0, 4, 0, 4] {
                        let [a, b, c, d] = [v[at], v[at + 1], v[at + 2], v[at + 3]];
                        v[at] = avx._mm256_unpacklo_ps(a, c);
                        v[at + 1] = avx._mm256_unpackhi_ps(a, c);
                        v[at + 2] = avx._mm256_unpacklo_ps(b, d);
                        v[at + 3] = avx._mm256_unpackhi_ps(b, d);
                    }
                    for (row, values) in square[block * SIDE..][..SIDE].iter_mut().zip(v) {
                        row.as_chunks_mut::<SIDE>().0[right] = pulp::cast(values);
                    }
                }
            }
            [down * SIDE, across * SIDE]
        },
    )
}

#[cfg(not(target_arch = "x86_64"))]
fn turn_blocks(_: Matrix<'_>, _: [usize; 2], _: &mut Square) -> [usize; 2] {
    [0; 2]
}
