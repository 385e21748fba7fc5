//! Temporal-difference targets and losses.

use crate::{
    Penalty,
    extension::{Evaluation, Partial},
};

/// Values each next state at the action that `choices` puts highest.
pub fn target(values: &[f32], choices: &[f32], rewards: &[f32], discounts: &[f32]) -> Vec<f32> {
    let columns = values.len() / rewards.len();
    let rows = values.chunks_exact(columns).zip(choices.chunks_exact(columns));
    rows.zip(rewards.iter().zip(discounts))
        .map(|((values, choices), (&reward, &discount))| {
            let (mut best, mut highest) = (values[0], choices[0]);
            for (&value, &choice) in values.iter().zip(choices).skip(1) {
                // A NaN wins, or it would hide a network that has diverged.
                if choice > highest || choice.is_nan() {
                    (best, highest) = (value, choice);
                }
            }
            if discount == 0.0 { reward } else { reward + discount * best }
        })
        .collect()
}

pub fn loss(
    values: &[f32],
    actions: &[usize],
    targets: &[f32],
    weights: Option<&[f32]>,
    penalty: Penalty,
) -> Evaluation<1> {
    let (columns, share) = (values.len() / actions.len(), (actions.len() as f32).recip());
    let mut total = 0.0;
    let partials = actions.iter().zip(targets).enumerate().map(|(row, (action, target))| {
        let error = values[row * columns + action] - target;
        let (cost, derivative) = match penalty {
            Penalty::Squared => (error * error, 2.0 * error),
            Penalty::Huber => {
                let derivative = error.clamp(-1.0, 1.0);
                (derivative * (error - derivative * 0.5), derivative)
            }
        };
        let weight = weights.map_or(1.0, |weights| weights[row]);
        total += cost * weight;
        Partial::new(row * columns + action, derivative * weight * share)
    });
    let partials = [partials.collect()];
    Evaluation { values: vec![total * share], partials }
}
