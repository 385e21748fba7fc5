//! PPO's clipped loss.

use libm::logf;

use super::{
    evaluation::{Evaluation, Slope},
    exp::exp,
};
use crate::{
    Samples,
    definition::{LOG_ROOT_TWO_PI, Surrogate},
};

pub fn loss(outputs: &[f32], batch: &Surrogate<'_>) -> Evaluation<1> {
    let rows = batch.advantages.len();
    let (columns, share) = (outputs.len() / rows, (rows as f32).recip());
    let (mut total, mut slopes) = (0.0, Vec::with_capacity(outputs.len()));
    // For each output of a row, the derivatives of the log-probability and of the entropy.
    let mut partials = vec![[0.0; 2]; columns];

    for (row, outputs) in outputs.chunks_exact(columns).enumerate() {
        let [log_prob, entropy] = match batch.actions {
            Samples::Indices(indices) => categorical(outputs, indices[row], &mut partials),
            Samples::Vectors(values) => {
                gaussian(outputs, &values[row * columns / 2..][..columns / 2], &mut partials)
            }
        };
        let (ratio, advantage) = (exp(log_prob - batch.old_log_probs[row]), batch.advantages[row]);
        let free = ratio * advantage;
        let clipped = ratio.clamp(1.0 - batch.clip, 1.0 + batch.clip) * advantage;
        let (gain, pull) = if clipped < free { (clipped, 0.0) } else { (free, free) };
        total -= gain + batch.entropy * entropy;
        slopes.extend(partials.iter().enumerate().map(|(column, [of_log_prob, of_entropy])| {
            let slope = pull * of_log_prob + batch.entropy * of_entropy;
            Slope::new(row * columns + column, 0, -slope * share)
        }));
    }
    Evaluation { values: vec![total * share], slopes: [slopes] }
}

fn categorical(logits: &[f32], action: usize, partials: &mut [[f32; 2]]) -> [f32; 2] {
    let highest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let mut sum = 0.0;
    for ([odds, _], logit) in partials.iter_mut().zip(logits) {
        *odds = exp(logit - highest);
        sum += *odds;
    }
    let (shift, mut entropy) = (highest + logf(sum), 0.0);
    for ([chance, _], logit) in partials.iter_mut().zip(logits) {
        *chance /= sum;
        entropy -= *chance * (logit - shift);
    }
    for (index, (partial, logit)) in partials.iter_mut().zip(logits).enumerate() {
        let chance = partial[0];
        *partial = [f32::from(index == action) - chance, -chance * (logit - shift + entropy)];
    }
    [logits[action] - shift, entropy]
}

fn gaussian(outputs: &[f32], action: &[f32], partials: &mut [[f32; 2]]) -> [f32; 2] {
    let (size, mut log_prob, mut entropy) = (action.len(), 0.0, 0.0);
    for (index, action) in action.iter().enumerate() {
        let (mean, log_std) = (outputs[index], outputs[size + index]);
        let precision = exp(-log_std);
        let distance = (action - mean) * precision;
        log_prob -= 0.5 * distance * distance + log_std + LOG_ROOT_TWO_PI;
        entropy += 0.5 + log_std + LOG_ROOT_TWO_PI;
        partials[index] = [distance * precision, 0.0];
        partials[size + index] = [distance * distance - 1.0, 1.0];
    }
    [log_prob, entropy]
}
