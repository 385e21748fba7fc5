//! PPO's clipped loss. Each stage covers the whole batch, so that its exponentials vectorise.

use std::ops::Range;

use libm::logf;

use crate::{
    HostBatch, Surrogate,
    distributions::{LOG_ROOT_TWO_PI, MASKED_BELOW},
    extension::{Evaluation, Partial},
    simd::{exp::exp_each, scratch::Scratch},
};

/// What the loss needs of each row's distribution.
struct Distributions {
    columns: usize,
    /// Of the entropy and of the log barrier.
    weights: [f32; 2],
    log_probs: Scratch,
    bonuses: Scratch,
    /// For each output, the derivatives of its row's log-probability and weighted bonuses.
    of_log_prob: Scratch,
    of_bonus: Scratch,
}

pub fn loss(outputs: &[f32], batch: &Surrogate<'_>) -> Evaluation<1> {
    let rows = batch.advantages.len();
    let (columns, share) = (outputs.len() / rows, (rows as f32).recip());
    let [log_probs, bonuses, of_log_prob, of_bonus] =
        [rows, rows, outputs.len(), outputs.len()].map(Scratch::new);
    let mut found = Distributions {
        columns,
        weights: [batch.entropy, batch.log_barrier],
        log_probs,
        bonuses,
        of_log_prob,
        of_bonus,
    };
    found.log_probs.fill(0.0);
    found.bonuses.fill(0.0);
    let (choices, size) = match batch.actions {
        HostBatch::Indices(_) => (&[columns][..], 1),
        HostBatch::Vectors(values) => (batch.choices, values.len() / rows),
    };
    found.exponentiate(outputs, choices);
    let mut start = 0;
    for (choice, count) in choices.iter().enumerate() {
        found.categorical(start..start + count, |row| match batch.actions {
            HostBatch::Indices(indices) => indices[row],
            HostBatch::Vectors(values) => values[row * size + choice] as usize,
        });
        start += count;
    }
    if let HostBatch::Vectors(values) = batch.actions {
        found.gaussian(outputs, start, &values[choices.len()..], size);
    }

    let ratios = &mut found.log_probs[..];
    ratios.iter_mut().zip(batch.old_log_probs.iter()).for_each(|(new, old)| *new -= old);
    exp_each(ratios);
    let mut total = 0.0;
    let rows = ratios.iter().zip(batch.advantages.iter()).zip(found.bonuses.iter());
    let pulls = Vec::from_iter(rows.map(|((ratio, advantage), bonus)| {
        let free = ratio * advantage;
        let clipped = ratio.clamp(1.0 - batch.clip, 1.0 + batch.clip) * advantage;
        let (gain, pull) = if clipped < free { (clipped, 0.0) } else { (free, free) };
        total -= gain + bonus;
        pull
    }));

    let mut partials = Vec::with_capacity(outputs.len());
    let [of_log_prob, of_bonus] = [&found.of_log_prob[..], &found.of_bonus[..]];
    for column in 0..columns {
        partials.extend(pulls.iter().enumerate().map(|(row, pull)| {
            let at = row * columns + column;
            Partial::new(at, -(pull * of_log_prob[at] + of_bonus[at]) * share)
        }));
    }
    Evaluation { values: vec![total * share], partials: [partials] }
}

impl Distributions {
    /// Until they get their derivatives, `of_bonus` holds each logit less the highest of its
    /// choice, and each other output negated. `of_log_prob` holds the exponentials of those.
    fn exponentiate(&mut self, outputs: &[f32], choices: &[usize]) {
        let shifted = &mut self.of_bonus[..];
        shifted.iter_mut().zip(outputs).for_each(|(place, output)| *place = -output);
        let mut start = 0;
        for &count in choices {
            for at in (start..outputs.len()).step_by(self.columns) {
                let (logits, shifted) = (&outputs[at..][..count], &mut shifted[at..][..count]);
                let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
                shifted
                    .iter_mut()
                    .zip(logits)
                    .for_each(|(shifted, logit)| *shifted = logit - highest);
            }
            start += count;
        }
        self.of_log_prob.copy_from_slice(shifted);
        exp_each(&mut self.of_log_prob);
    }

    /// Adds the choice whose logits lie in `columns`.
    fn categorical(&mut self, columns: Range<usize>, taken: impl Fn(usize) -> usize) {
        let [odds, shifted] = [&mut self.of_log_prob, &mut self.of_bonus]
            .map(|all| all.chunks_exact_mut(self.columns));
        for (row, (odds, shifted)) in odds.zip(shifted).enumerate() {
            let (odds, shifted) = (&mut odds[columns.clone()], &mut shifted[columns.clone()]);
            let (sum, action): (f32, _) = (odds.iter().sum(), taken(row));
            let (log_sum, mut entropy, mut barrier, mut allowed) = (logf(sum), 0.0, 0.0, 0.0);
            for (odds, shifted) in odds.iter_mut().zip(shifted.iter_mut()) {
                (*odds, *shifted) = (*odds / sum, *shifted - log_sum);
                entropy -= *odds * *shifted;
                if *shifted >= MASKED_BELOW {
                    (barrier, allowed) = (barrier + *shifted, allowed + 1.0);
                }
            }
            self.log_probs[row] += shifted[action];
            let [of_entropy, of_barrier] = self.weights;
            self.bonuses[row] += of_entropy * entropy + of_barrier * barrier / allowed;
            for (index, (of_log_prob, of_bonus)) in odds.iter_mut().zip(shifted).enumerate() {
                let (chance, log_chance) = (*of_log_prob, *of_bonus);
                *of_log_prob = f32::from(index == action) - chance;
                let even = f32::from(log_chance >= MASKED_BELOW) / allowed;
                *of_bonus =
                    of_entropy * (-chance * (log_chance + entropy)) + of_barrier * (even - chance);
            }
        }
    }

    /// Adds the numbers whose means lie from the column `start`. A row of `actions` has `stride` floats.
    fn gaussian(&mut self, outputs: &[f32], start: usize, actions: &[f32], stride: usize) {
        let (columns, size, weight) = (self.columns, (self.columns - start) / 2, self.weights[0]);
        let [log_probs, bonuses, of_log_prob, of_bonus] =
            [&mut self.log_probs, &mut self.bonuses, &mut self.of_log_prob, &mut self.of_bonus]
                .map(|part| &mut part[..]);
        for index in 0..size {
            for (row, (log_prob, bonus)) in log_probs.iter_mut().zip(&mut *bonuses).enumerate() {
                let mean = columns * row + start + index;
                let spread = mean + size;
                let (log_scale, precision) =
                    (outputs[spread] + LOG_ROOT_TWO_PI, of_log_prob[spread]);
                let distance = (actions[stride * row + index] - outputs[mean]) * precision;
                *log_prob -= 0.5 * distance * distance + log_scale;
                *bonus += weight * (0.5 + log_scale);
                (of_log_prob[mean], of_bonus[mean]) = (distance * precision, 0.0);
                (of_log_prob[spread], of_bonus[spread]) = (distance * distance - 1.0, weight);
            }
        }
    }
}
