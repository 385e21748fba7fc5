//! PPO's clipped loss. Each stage covers the whole batch, so that its exponentials vectorise.

use libm::logf;

use crate::{
    HostBatch, Surrogate,
    distributions::LOG_ROOT_TWO_PI,
    extension::{Evaluation, Partial},
    simd::{exp::exp_each, scratch::Scratch},
};

/// What the loss needs of each row's distribution.
struct Distributions {
    columns: usize,
    log_probs: Scratch,
    entropies: Scratch,
    /// For each output, the derivatives of its row's log-probability and entropy.
    of_log_prob: Scratch,
    of_entropy: Scratch,
}

pub fn loss(outputs: &[f32], batch: &Surrogate<'_>) -> Evaluation<1> {
    let rows = batch.advantages.len();
    let (columns, share) = (outputs.len() / rows, (rows as f32).recip());
    let [log_probs, entropies, of_log_prob, of_entropy] =
        [rows, rows, outputs.len(), outputs.len()].map(Scratch::new);
    let mut found = Distributions { columns, log_probs, entropies, of_log_prob, of_entropy };
    match batch.actions {
        HostBatch::Indices(indices) => found.categorical(outputs, indices),
        HostBatch::Vectors(values) => found.gaussian(outputs, values),
    }

    let ratios = &mut found.log_probs[..];
    ratios.iter_mut().zip(batch.old_log_probs.iter()).for_each(|(new, old)| *new -= old);
    exp_each(ratios);
    let mut total = 0.0;
    let rows = ratios.iter().zip(batch.advantages.iter()).zip(found.entropies.iter());
    let pulls = Vec::from_iter(rows.map(|((ratio, advantage), entropy)| {
        let free = ratio * advantage;
        let clipped = ratio.clamp(1.0 - batch.clip, 1.0 + batch.clip) * advantage;
        let (gain, pull) = if clipped < free { (clipped, 0.0) } else { (free, free) };
        total -= gain + batch.entropy * entropy;
        pull
    }));

    let mut partials = Vec::with_capacity(outputs.len());
    let [of_log_prob, of_entropy] = [&found.of_log_prob[..], &found.of_entropy[..]];
    for column in 0..columns {
        partials.extend(pulls.iter().enumerate().map(|(row, pull)| {
            let at = row * columns + column;
            Partial::new(at, -(pull * of_log_prob[at] + batch.entropy * of_entropy[at]) * share)
        }));
    }
    Evaluation { values: vec![total * share], partials: [partials] }
}

impl Distributions {
    fn categorical(&mut self, logits: &[f32], actions: &[usize]) {
        let columns = self.columns;
        // The logits less their highest, and then the exponentials of those, wait for their partials.
        let [odds, shifted] = [&mut self.of_log_prob[..], &mut self.of_entropy[..]];
        for (shifted, logits) in shifted.chunks_exact_mut(columns).zip(logits.chunks_exact(columns))
        {
            let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
            shifted.iter_mut().zip(logits).for_each(|(shifted, logit)| *shifted = logit - highest);
        }
        odds.copy_from_slice(shifted);
        exp_each(odds);
        let rows = odds.chunks_exact_mut(columns).zip(shifted.chunks_exact_mut(columns));
        for (row, ((odds, shifted), &action)) in rows.zip(actions).enumerate() {
            let sum: f32 = odds.iter().sum();
            let (log_sum, mut entropy) = (logf(sum), 0.0);
            for (odds, shifted) in odds.iter_mut().zip(shifted.iter_mut()) {
                (*odds, *shifted) = (*odds / sum, *shifted - log_sum);
                entropy -= *odds * *shifted;
            }
            (self.log_probs[row], self.entropies[row]) = (shifted[action], entropy);
            for (index, (of_log_prob, of_entropy)) in odds.iter_mut().zip(shifted).enumerate() {
                let (chance, log_chance) = (*of_log_prob, *of_entropy);
                *of_log_prob = f32::from(index == action) - chance;
                *of_entropy = -chance * (log_chance + entropy);
            }
        }
    }

    fn gaussian(&mut self, outputs: &[f32], actions: &[f32]) {
        let size = self.columns / 2;
        let [log_probs, entropies, of_log_prob, of_entropy] =
            [&mut self.log_probs, &mut self.entropies, &mut self.of_log_prob, &mut self.of_entropy]
                .map(|part| &mut part[..]);
        // Each log deviation's place holds the inverse of the deviation, until it gets its derivative.
        of_log_prob.iter_mut().zip(outputs).for_each(|(place, output)| *place = -output);
        exp_each(of_log_prob);
        log_probs.fill(0.0);
        entropies.fill(0.0);
        for index in 0..size {
            for (row, (log_prob, entropy)) in log_probs.iter_mut().zip(&mut *entropies).enumerate()
            {
                let (mean, spread) = (2 * size * row + index, 2 * size * row + size + index);
                let (log_scale, precision) =
                    (outputs[spread] + LOG_ROOT_TWO_PI, of_log_prob[spread]);
                let distance = (actions[size * row + index] - outputs[mean]) * precision;
                *log_prob -= 0.5 * distance * distance + log_scale;
                *entropy += 0.5 + log_scale;
                (of_log_prob[mean], of_entropy[mean]) = (distance * precision, 0.0);
                (of_log_prob[spread], of_entropy[spread]) = (distance * distance - 1.0, 1.0);
            }
        }
    }
}
