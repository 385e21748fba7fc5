//! Changing parameters in place. The compiler vectorises these loops for the chosen instructions.

use super::definition::AdamStep;
use crate::{
    simd::{scratch::LINE, vectors::with_widest},
    threads,
};

/// An idle unit's moments decay towards subnormal numbers, which many CPUs handle very slowly.
/// Moments this small move no weight.
const NEGLIGIBLE: f32 = 1e-30;

/// The parameters that make a share worth handing to another thread.
const SHARE: usize = 24 * 1024;

/// The parameters that Adam skips at once if it has nothing to change in them.
const STRETCH: usize = 512;

pub fn adam(state: [&mut [f32]; 3], gradient: &[f32], step: AdamStep) {
    assert!(
        state.iter().all(|part| part.len() == gradient.len()),
        "the gradient is another network's"
    );
    let norm = step.max_norm.is_finite().then(|| norm(gradient));
    let scale = norm.map_or(1.0, |norm| (norm / step.max_norm).max(1.0).recip());
    let shares = gradient.len() / SHARE;
    adam_in_shares(
        state,
        gradient,
        step,
        scale,
        if shares > 1 { shares.min(threads::count()) } else { 1 },
    );
}

fn adam_in_shares(
    state: [&mut [f32]; 3],
    gradient: &[f32],
    step: AdamStep,
    scale: f32,
    shares: usize,
) {
    if shares > 1 {
        let middle = gradient.len() * (shares / 2) / shares;
        let [(a, d), (b, e), (c, f)] = state.map(|part| part.split_at_mut(middle));
        threads::join(
            || adam_in_shares([a, b, c], &gradient[..middle], step, scale, shares / 2),
            || adam_in_shares([d, e, f], &gradient[middle..], step, scale, shares - shares / 2),
        );
        return;
    }
    let [parameters, first, second] = state;
    with_widest(
        #[inline(always)]
        move || {
            let moments = first.chunks_mut(STRETCH).zip(second.chunks_mut(STRETCH));
            let stretches =
                parameters.chunks_mut(STRETCH).zip(gradient.chunks(STRETCH)).zip(moments);
            for ((parameters, gradient), (first, second)) in stretches {
                // Most weights of a large one-hot input have never been read.
                if !(is_zero(second) && is_zero(first) && is_zero(gradient)) {
                    adam_here([parameters, first, second], gradient, step, scale);
                }
            }
        },
    );
}

#[inline(always)]
fn is_zero(values: &[f32]) -> bool {
    let (lines, rest) = values.as_chunks::<LINE>();
    let bits = |values: &[f32]| values.iter().fold(0, |bits, value| bits | value.to_bits());
    lines.iter().all(|line| bits(line) == 0) && bits(rest) == 0
}

#[inline(always)]
fn adam_here(state: [&mut [f32]; 3], gradient: &[f32], step: AdamStep, scale: f32) {
    let [parameters, first, second] = state;
    // With the constants gathered, the root and the division are all that the loop waits for.
    let gains = [scale * (1.0 - AdamStep::BETA_1), scale * (1.0 - AdamStep::BETA_2).sqrt()];
    let [rate, epsilon] = [step.rate, AdamStep::EPSILON].map(|value| value / step.root_correction);
    let flush = |moment: f32, size: f32| if size < NEGLIGIBLE { 0.0 } else { moment };
    let moments = first.iter_mut().zip(second);
    for ((parameter, derivative), (first, second)) in
        parameters.iter_mut().zip(gradient).zip(moments)
    {
        let mean = *first * AdamStep::BETA_1 + derivative * gains[0];
        let square = *second * AdamStep::BETA_2 + (derivative * gains[1]).powi(2);
        (*first, *second) = (flush(mean, mean.abs()), flush(square, square));
        *parameter -= *first * rate / (second.sqrt() + epsilon);
    }
}

pub fn blend(target: &mut [f32], source: &[f32], [kept, added]: [f32; 2]) {
    assert_eq!(target.len(), source.len(), "the networks differ in shape");
    with_widest(
        #[inline(always)]
        move || {
            for (target, source) in target.iter_mut().zip(source) {
                *target = *target * kept + source * added;
            }
        },
    );
}

pub fn norm(values: &[f32]) -> f32 {
    with_widest(
        #[inline(always)]
        || norm_here(values),
    )
}

#[inline(always)]
fn norm_here(values: &[f32]) -> f32 {
    const PARTIAL_SUMS: usize = 32;

    let (chunks, tail) = values.as_chunks::<PARTIAL_SUMS>();
    let mut sums = [0.0; PARTIAL_SUMS];
    for chunk in chunks {
        for (sum, value) in sums.iter_mut().zip(chunk) {
            *sum += value * value;
        }
    }
    sums.into_iter().chain(tail.iter().map(|value| value * value)).sum::<f32>().sqrt()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn idle_moments_reach_zero_without_becoming_subnormal() {
        let (mut parameter, mut first, mut second) = ([1.0], [1.0_f32], [1.0_f32]);
        let step = AdamStep { rate: 0.0, root_correction: 1.0, max_norm: f32::INFINITY };
        for _ in 0..100_000 {
            adam([&mut parameter, &mut first, &mut second], &[0.0], step);
            assert!(!first[0].is_subnormal() && !second[0].is_subnormal());
        }
        assert_eq!((first, second), ([0.0], [0.0]));
    }

    #[test]
    fn a_weight_moves_on_after_its_gradient_ends_and_its_idle_neighbours_stay() {
        let [mut parameters, mut first, mut second, mut gradient] = [[0.0; 3 * STRETCH]; 4];
        let step = AdamStep { rate: 1.0, root_correction: 1.0, max_norm: f32::INFINITY };
        for derivative in [1.0, 0.0] {
            gradient[STRETCH + 7] = derivative;
            adam([&mut parameters, &mut first, &mut second], &gradient, step);
        }
        // 0.1 / sqrt(0.001), and then 0.09 / sqrt(0.000999).
        assert!((std::mem::take(&mut parameters[STRETCH + 7]) + 6.009_75).abs() < 1e-3);
        assert_eq!(parameters, [0.0; 3 * STRETCH]);
    }
}
