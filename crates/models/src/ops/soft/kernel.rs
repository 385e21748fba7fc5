//! SAC's squashed Gaussian and its soft value.

use std::f32::consts::LN_2;

use crate::simd::{
    exp::{exp, ln_1p},
    scratch::Scratch,
    tanh::tanh,
    vectors::with_widest,
};
use crate::{
    Rows, Soft,
    distributions::{LOG_ROOT_TWO_PI, LOG_STD_RANGE},
    extension::{Evaluation, Partial},
    ops::mlp::kernel::{self as mlp, Tape},
};

/// One component of a sample, before it is squashed.
struct Draw {
    log_std: f32,
    /// From the mean.
    offset: f32,
}

impl Draw {
    #[inline(always)]
    fn new(unclamped: f32, noise: f32) -> Self {
        let log_std = unclamped.clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]);
        Self { log_std, offset: exp(log_std) * noise }
    }
}

/// One component of the action `tanh(mean + std * noise)`, as SAC's losses draw it.
pub fn squash(mean: f32, log_std: f32, noise: f32) -> f32 {
    tanh(mean + Draw::new(log_std, noise).offset)
}

/// Two matrices of `rows` rows as one: each row of the first, followed by that of the second.
///
/// # Panics
/// Unless both have that many rows, and there is one at least.
pub fn side_by_side(parts: [&[f32]; 2], rows: usize) -> Vec<f32> {
    let fits = parts.iter().all(|part| part.len().is_multiple_of(rows));
    assert!(rows > 0 && fits, "each part must fill its rows");
    let mut values = vec![0.0; parts[0].len() + parts[1].len()];
    let (columns, mut start) = (values.len() / rows, 0);
    for part in parts {
        let width = part.len() / rows;
        copy_columns(width, (part, width), (&mut values[start..], columns));
        start += width;
    }
    values
}

/// Copies the first `count` columns between matrices, each given as its values and its stride.
/// A row is often too short to be worth a call that copies it.
fn copy_columns(count: usize, from: (&[f32], usize), to: (&mut [f32], usize)) {
    for column in 0..count {
        for row in 0..from.0.len().div_ceil(from.1) {
            to.0[row * to.1 + column] = from.0[row * from.1 + column];
        }
    }
}

/// A sample of the actor's action in each state, and what the critics make of it.
pub struct Sample<'a> {
    soft: &'a Soft<'a>,
    /// The critics' parameters.
    parameters: [&'a [f32]; 2],
    outputs: &'a [f32],
    /// The components of an action.
    size: usize,
    /// Squashed, component by component.
    actions: Scratch,
    /// The [`Draw::offset`] of each of those.
    offsets: Scratch,
    /// Each critic's activations.
    units: [Scratch; 2],
    /// For each state, the critic that thinks less of the action.
    lower: Vec<usize>,
    pub values: Vec<f32>,
    pub entropy: f32,
}

impl<'a> Sample<'a> {
    pub fn new(
        outputs: &'a [f32],
        rows: usize,
        soft: &'a Soft<'a>,
        parameters: [&'a [f32]; 2],
    ) -> Self {
        let size = soft.noise.len() / rows;
        let [actions, offsets, log_probs] = draw(outputs, soft.noise, size);
        let input = side_by_side([soft.observations, &actions], rows);
        let mut q_values = [(); 2].map(|()| Scratch::new(rows));
        let units = [0, 1].map(|critic| {
            let config = soft.critics[critic].head().config();
            mlp::infer(parameters[critic], Rows::Dense(&input), config, &mut q_values[critic])
        });
        let q_values = q_values.each_ref().map(|q_values| &q_values[..]);
        // A NaN is lower, or it would hide a critic that has diverged.
        let lower = q_values[0].iter().zip(q_values[1]);
        let lower = Vec::from_iter(lower.map(|(a, b)| usize::from((b < a) | b.is_nan())));
        let mut total = 0.0;
        let values = log_probs.chunks_exact(size).enumerate().map(|(row, terms)| {
            let log_prob: f32 = terms.iter().sum();
            total += log_prob;
            q_values[lower[row]][row] - soft.temperature * log_prob
        });
        let (values, entropy) = (values.collect(), -total / rows as f32);
        Self { soft, parameters, outputs, size, actions, offsets, units, lower, values, entropy }
    }

    /// `-mean(values)`, with its derivatives by the actor's outputs.
    pub fn loss(&self) -> Evaluation<1> {
        let (size, temperature) = (self.size, self.soft.temperature);
        let share = -(self.values.len() as f32).recip();
        let mut partials = Vec::with_capacity(self.outputs.len());
        for critic in 0..2 {
            // The gradient of a minimum goes through the lower critic alone.
            let (rows, config) = (self.rows_of(critic), self.soft.critics[critic].head().config());
            if rows.is_empty() {
                continue;
            }
            let (ones, mut of_input) =
                (vec![1.0; rows.len()], vec![0.0; rows.len() * config.inputs()]);
            let tape = Tape::of_rows(config, &self.units[critic], &rows);
            tape.backward(self.parameters[critic], &ones, None, Some(&mut of_input));
            for (row, of_input) in rows.iter().zip(of_input.chunks_exact(config.inputs())) {
                for (index, of_action) in of_input[of_input.len() - size..].iter().enumerate() {
                    let (at, mean) = (row * size + index, 2 * row * size + index);
                    let (action, log_std) = (self.actions[at], self.outputs[mean + size]);
                    let of_mean = of_action * (1.0 - action * action) - temperature * 2.0 * action;
                    let is_free = (LOG_STD_RANGE[0]..=LOG_STD_RANGE[1]).contains(&log_std);
                    let of_log_std =
                        f32::from(is_free) * (of_mean * self.offsets[at] + temperature);
                    partials.push(Partial::new(mean, of_mean * share));
                    partials.push(Partial::new(mean + size, of_log_std * share));
                }
            }
        }
        let values = vec![self.values.iter().sum::<f32>() * share];
        Evaluation { values, partials: [partials] }
    }

    /// The states in which `critic` is the lower. A branch would be mispredicted for half of them.
    fn rows_of(&self, critic: usize) -> Vec<usize> {
        let (mut rows, mut count) = (vec![0; self.lower.len()], 0);
        for (row, &lower) in self.lower.iter().enumerate() {
            rows[count] = row;
            count += usize::from(lower == critic);
        }
        rows.truncate(count);
        rows
    }
}

/// For each component of each action: its value, its [`Draw::offset`] and its log-density.
fn draw(outputs: &[f32], noise: &[f32], size: usize) -> [Scratch; 3] {
    let mut found = [(); 3].map(|()| Scratch::new(noise.len()));
    // The means and log deviations are laid where the results will be, so that the loop vectorises.
    let [first, second, third] = found.each_mut().map(|part| &mut part[..]);
    copy_columns(size, (outputs, 2 * size), (first, size));
    copy_columns(size, (&outputs[size..], 2 * size), (second, size));
    with_widest(
        #[inline(always)]
        move || {
            let places = first.iter_mut().zip(second).zip(third);
            for (((first, second), third), &noise) in places.zip(noise) {
                let (mean, Draw { log_std, offset }) = (*first, Draw::new(*second, noise));
                let distance = (mean + offset).abs();
                let log_squeeze = 2.0 * (LN_2 - distance - ln_1p(exp(-2.0 * distance)));
                let log_prob = -(0.5 * noise * noise + log_std + LOG_ROOT_TWO_PI + log_squeeze);
                [*first, *second, *third] = [tanh(mean + offset), offset, log_prob];
            }
        },
    );
    found
}
