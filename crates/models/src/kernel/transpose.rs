//! Swapping rows and columns.

/// `to[column * to_stride + row] = from[row * from_stride + column]`.
pub fn transpose(
    from: &[f32],
    from_stride: usize,
    [rows, columns]: [usize; 2],
    to: &mut [f32],
    to_stride: usize,
) {
    let [block_rows, block_columns] =
        whole_blocks(from, from_stride, [rows, columns], to, to_stride);
    for column in 0..columns {
        let done = if column < block_columns { block_rows } else { 0 };
        for (row, to) in (done..).zip(&mut to[column * to_stride..][done..rows]) {
            *to = from[row * from_stride + column];
        }
    }
}

/// Does the part that vector shuffles can, and returns its size.
#[cfg(target_arch = "x86_64")]
fn whole_blocks(
    from: &[f32],
    from_stride: usize,
    shape: [usize; 2],
    to: &mut [f32],
    to_stride: usize,
) -> [usize; 2] {
    use std::{arch::x86_64::__m256, array::from_fn};

    const BLOCK: usize = 8;

    let Some(simd) = pulp::x86::V3::try_new() else { return [0; 2] };
    let [rows, columns] = shape.map(|count| count / BLOCK * BLOCK);
    let avx = simd.avx;
    simd.vectorize(
        #[inline(always)]
        || {
            for row in (0..rows).step_by(BLOCK) {
                let lines: [&[[f32; BLOCK]]; BLOCK] =
                    from_fn(|i| from[(row + i) * from_stride..][..columns].as_chunks().0);
                for block in 0..columns / BLOCK {
                    let mut v: [__m256; BLOCK] = lines.map(|line| pulp::cast(line[block]));
                    // Two perfect shuffles transpose the 4x4 quarters; then two quarters swap.
                    for _ in 0..2 {
                        for at in [0, 4] {
                            let [a, b, c, d] = [v[at], v[at + 1], v[at + 2], v[at + 3]];
                            v[at] = avx._mm256_unpacklo_ps(a, c);
                            v[at + 1] = avx._mm256_unpackhi_ps(a, c);
                            v[at + 2] = avx._mm256_unpacklo_ps(b, d);
                            v[at + 3] = avx._mm256_unpackhi_ps(b, d);
                        }
                    }
                    for i in 0..4 {
                        let low = avx._mm256_permute2f128_ps::<0x20>(v[i], v[i + 4]);
                        let high = avx._mm256_permute2f128_ps::<0x31>(v[i], v[i + 4]);
                        for (line, values) in [(i, low), (i + 4, high)] {
                            let start = (block * BLOCK + line) * to_stride + row;
                            to[start..start + BLOCK]
                                .copy_from_slice(&pulp::cast::<_, [f32; BLOCK]>(values));
                        }
                    }
                }
            }
        },
    );
    [rows, columns]
}

#[cfg(not(target_arch = "x86_64"))]
fn whole_blocks(_: &[f32], _: usize, _: [usize; 2], _: &mut [f32], _: usize) -> [usize; 2] {
    [0; 2]
}
