//! SAC's squashed Gaussian and its soft value.

use std::f32::consts::LN_2;

use pulp::Arch;

use super::{
    evaluation::{Evaluation, Slope},
    exp::{exp, ln_1p},
    mlp::{self, Tape},
    scratch::Scratch,
    tanh::tanh,
};
use crate::{
    Rows,
    definition::{LOG_ROOT_TWO_PI, LOG_STD_RANGE, Soft},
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
pub fn side_by_side(parts: [&[f32]; 2], rows: usize) -> Vec<f32> {
    let mut values = vec![0.0; parts[0].len() + parts[1].len()];
    let (columns, mut start) = (values.len() / rows, 0);
    for part in parts {
        let width = part.len() / rows;
        copy_columns(width, (part, width), (&mut values[start..], columns));
        start += width;
    }
    values
}

/// Between matrices with these strides. A row is often too short to be worth a call that copies it.
fn copy_columns(count: usize, from: (&[f32], usize), to: (&mut [f32], usize)) {
    for column in 0..count {
        for (to, from) in to.0.chunks_mut(to.1).zip(from.0.chunks(from.1)) {
            to[column] = from[column];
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
    /// For each component of each action, the squashed value and [`Draw::offset`].
    actions: Scratch,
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
        let mut guesses = [(); 2].map(|()| Scratch::new(rows));
        let units = [0, 1].map(|critic| {
            let widths = soft.critics[critic].widths();
            mlp::infer(parameters[critic], Rows::Dense(&input), widths, &mut guesses[critic])
        });
        let guesses = guesses.each_ref().map(|guesses| &guesses[..]);
        // A NaN is lower, or it would hide a critic that has diverged.
        let lower = guesses[0].iter().zip(guesses[1]);
        let lower = Vec::from_iter(lower.map(|(a, b)| usize::from((b < a) | b.is_nan())));
        let mut total = 0.0;
        let values = log_probs.chunks_exact(size).enumerate().map(|(row, terms)| {
            let log_prob: f32 = terms.iter().sum();
            total += log_prob;
            guesses[lower[row]][row] - soft.temperature * log_prob
        });
        let (values, entropy) = (values.collect(), -total / rows as f32);
        Self { soft, parameters, outputs, size, actions, offsets, units, lower, values, entropy }
    }

    /// `-mean(values)`, with its derivatives by the actor's outputs.
    pub fn loss(&self) -> Evaluation<1> {
        let (size, temperature) = (self.size, self.soft.temperature);
        let share = -(self.values.len() as f32).recip();
        let mut slopes = Vec::with_capacity(self.outputs.len());
        for critic in 0..2 {
            // The gradient of a minimum goes through the lower critic alone.
            let (rows, widths) = (self.rows_of(critic), self.soft.critics[critic].widths());
            if rows.is_empty() {
                continue;
            }
            let (ones, mut of_input) =
                (vec![1.0; rows.len()], vec![0.0; rows.len() * widths.inputs()]);
            let tape = Tape::of_rows(widths, &self.units[critic], &rows);
            tape.backward(self.parameters[critic], &ones, None, Some(&mut of_input));
            for (row, of_input) in rows.iter().zip(of_input.chunks_exact(widths.inputs())) {
                for (index, of_action) in of_input[of_input.len() - size..].iter().enumerate() {
                    let (at, mean) = (row * size + index, 2 * row * size + index);
                    let (action, log_std) = (self.actions[at], self.outputs[mean + size]);
                    let of_mean = of_action * (1.0 - action * action) - temperature * 2.0 * action;
                    let is_free = (LOG_STD_RANGE[0]..=LOG_STD_RANGE[1]).contains(&log_std);
                    let of_log_std =
                        f32::from(is_free) * (of_mean * self.offsets[at] + temperature);
                    slopes.push(Slope::new(mean, 0, of_mean * share));
                    slopes.push(Slope::new(mean + size, 0, of_log_std * share));
                }
            }
        }
        let values = vec![self.values.iter().sum::<f32>() * share];
        Evaluation { values, slopes: [slopes] }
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
    // The inputs are first laid where the results will be, so that the loop over them vectorises.
    let [means, log_stds, log_probs] = found.each_mut().map(|part| &mut part[..]);
    copy_columns(size, (outputs, 2 * size), (means, size));
    copy_columns(size, (&outputs[size..], 2 * size), (log_stds, size));
    Arch::new().dispatch(
        #[inline(always)]
        move || {
            let inputs = means.iter_mut().zip(log_stds).zip(noise);
            for (log_prob, ((mean, unclamped), &noise)) in log_probs.iter_mut().zip(inputs) {
                let Draw { log_std, offset } = Draw::new(*unclamped, noise);
                let distance = (*mean + offset).abs();
                let log_squeeze = 2.0 * (LN_2 - distance - ln_1p(exp(-2.0 * distance)));
                *log_prob = -(0.5 * noise * noise + log_std + LOG_ROOT_TWO_PI + log_squeeze);
                (*mean, *unclamped) = (tanh(*mean + offset), offset);
            }
        },
    );
    found
}
