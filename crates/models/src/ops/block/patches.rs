//! Between a picture and the patches that a convolution reads, a row each.

use crate::{Block, simd::vectors::with_widest};

/// Calls `visit` with the length of each run of elements that lie together in both, and with its
/// place in the picture and in the patches.
#[inline(always)]
fn for_each_run(block: &Block, visit: impl FnMut(usize, usize, usize)) {
    // A run this short is several times as fast if its length is known.
    match block.kernel * block.shape[3] {
        3 => walk(block, 3, visit),
        4 => walk(block, 4, visit),
        8 => walk(block, 8, visit),
        9 => walk(block, 9, visit),
        12 => walk(block, 12, visit),
        run => walk(block, run, visit),
    }
}

#[inline(always)]
fn walk(block: &Block, run: usize, mut visit: impl FnMut(usize, usize, usize)) {
    let &Block { shape: [planes, height, width, depth], kernel, stride, layer, .. } = block;
    let [rows, columns] = block.sides();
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
}

pub fn gather(block: &Block, picture: &[f32], patches: &mut [f32]) {
    with_widest(
        #[inline(always)]
        || {
            for_each_run(
                block,
                #[inline(always)]
                |run, from, to| {
                    patches[to..to + run].copy_from_slice(&picture[from..from + run]);
                },
            );
        },
    );
}

/// Fills `picture` with the sum of what the patches hold for each of its elements.
pub fn scatter(block: &Block, patches: &[f32], picture: &mut [f32]) {
    picture.fill(0.0);
    with_widest(
        #[inline(always)]
        || {
            for_each_run(
                block,
                #[inline(always)]
                |run, from, to| {
                    let pairs = picture[from..from + run].iter_mut().zip(&patches[to..to + run]);
                    pairs.for_each(|(sum, term)| *sum += term);
                },
            );
        },
    );
}
