//! LayerNorm and the ReLU after it, over rows of channels.
//!
//! Each stage covers all the rows, so that no row waits for its own sum.

use super::definition::NORM_EPSILON;
use crate::simd::{
    matrix::{Matrix, Relu},
    product::{column_sums, multiply_into},
    scratch::Scratch,
    vectors::with_widest,
};

/// Fills `means` with the sum over each row of its values times `weights`.
fn weigh_rows(means: &mut [f32], rows: &[f32], weights: &[f32]) {
    let (rows, column) = (Matrix::by_rows(rows, weights.len()), Matrix::by_rows(weights, 1));
    multiply_into(means, [1, weights.len()], rows, false, column);
}

/// Calls `visit` with the number and the length of each row, and with that row of both `changed`.
#[inline(always)]
fn for_each_row(
    [first, second]: [&mut [f32]; 2],
    channels: usize,
    mut visit: impl FnMut(usize, usize, &mut [f32], &mut [f32]),
) {
    macro_rules! rows_of {
        ($channels:expr) => {
            for (row, (first, second)) in first
                .chunks_exact_mut($channels)
                .zip(second.chunks_exact_mut($channels))
                .enumerate()
            {
                visit(row, $channels, first, second);
            }
        };
    }
    with_widest(
        #[inline(always)]
        // A row of one or two vectors is several times as fast if its length is known.
        move || match channels {
            16 => rows_of!(16),
            32 => rows_of!(32),
            _ => rows_of!(channels),
        },
    );
}

/// `parameters` are the biases, the gains and the offsets. `units` go in as sums without their
/// biases. `kept` takes all the normalised values, and then each row's inverse deviation.
pub fn forward(parameters: &[f32], units: &mut [f32], kept: &mut [f32]) {
    let channels = parameters.len() / 3;
    let (biases, (gains, offsets)) =
        (&parameters[..channels], parameters[channels..].split_at(channels));
    let ((normalised, scales), mut shares) =
        (kept.split_at_mut(units.len()), Scratch::new(channels));
    shares.fill((channels as f32).recip());

    weigh_rows(scales, units, &shares);
    let mean_bias = biases.iter().sum::<f32>() / channels as f32;
    for_each_row(
        [units, normalised],
        channels,
        #[inline(always)]
        |row, channels, units, centred| {
            centre(scales[row] + mean_bias, &biases[..channels], units, centred);
        },
    );
    weigh_rows(scales, units, &shares);
    with_widest(
        #[inline(always)]
        || {
            for scale in &mut *scales {
                *scale = (*scale + NORM_EPSILON).sqrt().recip();
            }
        },
    );
    for_each_row(
        [units, normalised],
        channels,
        #[inline(always)]
        |row, channels, units, centred| {
            finish(scales[row], &gains[..channels], &offsets[..channels], units, centred);
        },
    );
}

/// Leaves the squares in `units`.
#[inline(always)]
fn centre(mean: f32, biases: &[f32], units: &mut [f32], centred: &mut [f32]) {
    for at in 0..biases.len() {
        centred[at] = units[at] + biases[at] - mean;
        units[at] = centred[at] * centred[at];
    }
}

#[inline(always)]
fn finish(scale: f32, gains: &[f32], offsets: &[f32], units: &mut [f32], centred: &mut [f32]) {
    for at in 0..gains.len() {
        centred[at] *= scale;
        units[at] = Relu::of(centred[at] * gains[at] + offsets[at]);
    }
}

/// Turns `deltas` from those of the norm's outputs into those of its inputs, and fills the
/// `gradient` of the gains and then the offsets.
pub fn backward(gains: &[f32], kept: &[f32], deltas: &mut [f32], gradient: &mut [f32]) {
    let ((normalised, scales), channels) = (kept.split_at(deltas.len()), gains.len());
    let [mut products, mut means, mut slopes, mut shares] =
        [deltas.len(), scales.len(), scales.len(), channels].map(Scratch::new);
    let [products, means, slopes, shares] =
        [&mut products[..], &mut means, &mut slopes, &mut shares];
    shares.iter_mut().zip(gains).for_each(|(share, gain)| *share = gain / channels as f32);
    with_widest(
        #[inline(always)]
        || {
            for ((product, delta), unit) in products.iter_mut().zip(&*deltas).zip(normalised) {
                *product = delta * unit;
            }
        },
    );
    let (of_gains, of_offsets) = gradient.split_at_mut(channels);
    for (terms, of_columns, of_rows) in
        [(&*products, of_gains, &mut *slopes), (deltas, of_offsets, means)]
    {
        column_sums(of_columns, scales.len(), Matrix::by_rows(terms, channels));
        weigh_rows(of_rows, terms, shares);
    }
    for_each_row(
        [deltas, products],
        channels,
        #[inline(always)]
        |row, channels, deltas, _| {
            let normalised = &normalised[row * channels..][..channels];
            pull_back(
                [means[row], slopes[row], scales[row]],
                &gains[..channels],
                normalised,
                deltas,
            );
        },
    );
}

#[inline(always)]
fn pull_back(
    [mean, slope, scale]: [f32; 3],
    gains: &[f32],
    normalised: &[f32],
    deltas: &mut [f32],
) {
    for at in 0..gains.len() {
        deltas[at] = (deltas[at] * gains[at] - mean - slope * normalised[at]) * scale;
    }
}
