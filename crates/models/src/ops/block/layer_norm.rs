//! LayerNorm and the ReLU after it, over rows of channels.

use pulp::{Arch, Simd, WithSimd};

use super::definition::NORM_EPSILON;
use crate::simd::{LINE, matrix::Relu};

/// The sum of `term(0..count)`, in an order that does not depend on the width of the vectors.
#[inline(always)]
fn sum(count: usize, term: impl Fn(usize) -> f32) -> f32 {
    let mut lanes = [0.0; LINE];
    for line in 0..count / LINE {
        (0..LINE).for_each(|lane| lanes[lane] += term(line * LINE + lane));
    }
    (count / LINE * LINE..count).for_each(|index| lanes[index % LINE] += term(index));
    let halves: [f32; 8] = std::array::from_fn(|lane| lanes[lane] + lanes[lane + 8]);
    let [a, b, c, d]: [f32; 4] = std::array::from_fn(|lane| halves[lane] + halves[lane + 4]);
    (a + c) + (b + d)
}

/// Work on rows of some number of channels.
trait OverChannels: Sized {
    fn over(self, channels: usize);

    fn run(self, channels: usize) {
        struct Work<T>(T, usize);

        impl<T: OverChannels> WithSimd for Work<T> {
            type Output = ();

            #[inline(always)]
            fn with_simd<S: Simd>(self, _: S) {
                // A row of one or two vectors is several times as fast if its length is known.
                match self.1 {
                    16 => self.0.over(16),
                    32 => self.0.over(32),
                    channels => self.0.over(channels),
                }
            }
        }
        Arch::new().dispatch(Work(self, channels));
    }
}

/// `parameters` are the biases, the gains and the offsets. `units` go in as sums without their
/// biases. `kept` takes all the normalised values, and then each row's inverse deviation.
pub fn forward(parameters: &[f32], units: &mut [f32], kept: &mut [f32]) {
    struct Forward<'a>(&'a [f32], &'a mut [f32], &'a mut [f32]);

    impl OverChannels for Forward<'_> {
        #[inline(always)]
        fn over(self, channels: usize) {
            let Self(parameters, units, kept) = self;
            let part = |index: usize| &parameters[index * channels..][..channels];
            let (biases, gains, offsets) = (part(0), part(1), part(2));
            let (normalised, scales) = kept.split_at_mut(units.len());
            let share = (channels as f32).recip();
            let rows = units.chunks_exact(channels).zip(normalised.chunks_exact_mut(channels));
            for ((sums, centred), scale) in rows.zip(&mut *scales) {
                centre(sums, biases, centred, share);
                *scale = sum(channels, |at| centred[at] * centred[at]);
            }
            scales
                .iter_mut()
                .for_each(|scale| *scale = (*scale * share + NORM_EPSILON).sqrt().recip());
            let rows = units.chunks_exact_mut(channels).zip(normalised.chunks_exact_mut(channels));
            for ((units, centred), &scale) in rows.zip(&*scales) {
                finish(centred, scale, gains, offsets, units);
            }
        }
    }
    Forward(parameters, units, kept).run(parameters.len() / 3);
}

#[inline(always)]
fn centre(sums: &[f32], biases: &[f32], centred: &mut [f32], share: f32) {
    let mean = sum(centred.len(), |at| sums[at] + biases[at]) * share;
    (0..centred.len()).for_each(|at| centred[at] = sums[at] + biases[at] - mean);
}

#[inline(always)]
fn finish(centred: &mut [f32], scale: f32, gains: &[f32], offsets: &[f32], units: &mut [f32]) {
    for at in 0..units.len() {
        centred[at] *= scale;
        units[at] = Relu::of(centred[at] * gains[at] + offsets[at]);
    }
}

/// Turns `deltas` from those of the norm's outputs into those of its inputs, and fills the
/// `gradient` of the gains and then the offsets.
pub fn backward(gains: &[f32], kept: &[f32], deltas: &mut [f32], gradient: &mut [f32]) {
    struct Backward<'a>(&'a [f32], &'a [f32], &'a mut [f32], &'a mut [f32]);

    impl OverChannels for Backward<'_> {
        #[inline(always)]
        fn over(self, channels: usize) {
            let Self(gains, kept, deltas, gradient) = self;
            gradient.fill(0.0);
            let (of_gains, of_offsets) = gradient.split_at_mut(channels);
            let (normalised, scales) = kept.split_at(deltas.len());
            let rows = deltas.chunks_exact_mut(channels).zip(normalised.chunks_exact(channels));
            for ((deltas, normalised), &scale) in rows.zip(scales) {
                let of_offsets = &mut of_offsets[..channels];
                pull_back(&gains[..channels], normalised, scale, deltas, of_gains, of_offsets);
            }
        }
    }
    Backward(gains, kept, deltas, gradient).run(gains.len());
}

#[inline(always)]
fn pull_back(
    gains: &[f32],
    normalised: &[f32],
    scale: f32,
    deltas: &mut [f32],
    of_gains: &mut [f32],
    of_offsets: &mut [f32],
) {
    let (channels, share) = (deltas.len(), (deltas.len() as f32).recip());
    for at in 0..channels {
        of_gains[at] += deltas[at] * normalised[at];
        of_offsets[at] += deltas[at];
        deltas[at] *= gains[at];
    }
    let mean = sum(channels, |at| deltas[at]) * share;
    let slope = sum(channels, |at| deltas[at] * normalised[at]) * share;
    (0..channels).for_each(|at| deltas[at] = (deltas[at] - mean - slope * normalised[at]) * scale);
}
