//! Between a picture and the patches that a convolution reads, a row each.

use crate::{Block, simd::vectors::with_widest};

/// Calls `visit` with the length of each run of elements that lie together in both, and with its
/// place in the picture and in the patches.
#[inline(always)]
fn for_each_run(block: &Block, mut visit: impl FnMut(usize, usize, usize)) {
    let &Block { shape: [planes, height, width, depth], kernel, stride, layer, .. } = block;
    let [rows, columns] = block.sides();
    let mut walk = #[inline(always)] |run: usize| {
        for row in 0..rows {
            for plane in 0..planes {
                for line in 0..kernel {
                    let from = (plane * height + row * stride + line) * width * depth;
                    let to = row * columns * layer.inputs + (plane * kernel + line) * run;
                    for column in 0..columns {
                        visit(run, from + column * stride * depth, to + column * layer.inputs);
                    }
                }
            }
        }
    };
    // A run this short is several times as fast if its length is known.
    match kernel * depth {
        3 => walk(3),
        4 => walk(4),
        8 => walk(8),
        9 => walk(9),
        12 => walk(12),
        run => walk(run),
    }
}

pub fn gather(block: &Block, picture: &[f32], patches: &mut [f32]) {
    with_widest(
        #[inline(always)]
        || {
            for_each_run(block, #[inline(always)] |run, from, to| {
                patches[to..to + run].copy_from_slice(&picture[from..from + run]);
            });
        },
    );
}

/// Fills `picture` with the sum of what the patches hold for each of its elements.
pub fn scatter(block: &Block, patches: &[f32], picture: &mut [f32]) {
    picture.fill(0.0);
    with_widest(
        #[inline(always)]
        || {
            for_each_run(block, #[inline(always)] |run, from, to| {
                let pairs = picture[from..from + run].iter_mut().zip(&patches[to..to + run]);
                pairs.for_each(|(sum, term)| *sum += term);
            });
        },
    );
}
