//! Temporal-difference targets and losses.

use crate::Penalty;

pub fn target(next_values: &[f32], rewards: &[f32], discounts: &[f32]) -> Vec<f32> {
    let rows = next_values.chunks_exact(next_values.len() / rewards.len());
    rows.zip(rewards.iter().zip(discounts))
        .map(|(values, (&reward, &discount))| {
            // `f32::max` would drop a NaN, and so hide a network that has diverged.
            let best = values.iter().fold(f32::NEG_INFINITY, |best, &value| best.max(value));
            let best = if values.iter().any(|value| value.is_nan()) { f32::NAN } else { best };
            if discount == 0.0 { reward } else { reward + discount * best }
        })
        .collect()
}

/// The mean penalty, and its gradient with respect to `values`.
pub fn loss(
    values: &[f32],
    actions: &[usize],
    targets: &[f32],
    penalty: Penalty,
) -> (f32, Vec<f32>) {
    let (columns, share) = (values.len() / actions.len(), (actions.len() as f32).recip());
    let (mut total, mut gradient) = (0.0, vec![0.0; values.len()]);
    for (row, (action, target)) in actions.iter().zip(targets).enumerate() {
        let error = values[row * columns + action] - target;
        let (cost, slope) = match penalty {
            Penalty::Squared => (error * error, 2.0 * error),
            Penalty::Huber => {
                let slope = error.clamp(-1.0, 1.0);
                (slope * (error - slope * 0.5), slope)
            }
        };
        total += cost;
        gradient[row * columns + action] = slope * share;
    }
    (total * share, gradient)
}
