//! SAC's squashed Gaussian and its soft value.

use std::f32::consts::LN_2;

use libm::{expf, logf};

use super::{
    evaluation::{Evaluation, Slope},
    tanh::tanh,
};
use crate::definition::{LOG_ROOT_TWO_PI, LOG_STD_RANGE};

/// One component of a sample, before it is squashed.
struct Draw {
    value: f32,
    log_std: f32,
    /// The derivatives of `value` and of `log_std` by the network's unclamped log deviation.
    slopes: [f32; 2],
}

impl Draw {
    #[inline]
    fn new(mean: f32, unclamped: f32, noise: f32) -> Self {
        let log_std = unclamped.clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]);
        let (offset, free) = (expf(log_std) * noise, f32::from(log_std == unclamped));
        Self { value: mean + offset, log_std, slopes: [free * offset, free] }
    }
}

/// One component of the action that [`squashed_action`](crate::squashed_action) gives.
pub fn squash(mean: f32, log_std: f32, noise: f32) -> f32 {
    tanh(Draw::new(mean, log_std, noise).value)
}

pub fn squashed_action(
    observations: &[f32],
    outputs: &[f32],
    noise: &[f32],
    rows: usize,
) -> Evaluation<1> {
    let (seen, size) = (observations.len() / rows, noise.len() / rows);
    let mut values = Vec::with_capacity(observations.len() + noise.len());
    let mut slopes = Vec::with_capacity(outputs.len());
    for row in 0..rows {
        observations[row * seen..][..seen].iter().for_each(|&value| values.push(value));
        for (mean, &noise) in (2 * row * size..).zip(&noise[row * size..][..size]) {
            let draw = Draw::new(outputs[mean], outputs[mean + size], noise);
            let action = tanh(draw.value);
            let slope = 1.0 - action * action;
            slopes.push(Slope::new(mean, values.len(), slope));
            slopes.push(Slope::new(mean + size, values.len(), slope * draw.slopes[0]));
            values.push(action);
        }
    }
    Evaluation { values, columns: Some(seen + size), slopes: [slopes] }
}

pub fn squashed_log_prob(outputs: &[f32], noise: &[f32], rows: usize) -> Evaluation<1> {
    let size = noise.len() / rows;
    let (mut values, mut slopes) = (vec![0.0; rows], Vec::with_capacity(outputs.len()));
    for (row, log_prob) in values.iter_mut().enumerate() {
        for (mean, &noise) in (2 * row * size..).zip(&noise[row * size..][..size]) {
            let draw = Draw::new(outputs[mean], outputs[mean + size], noise);
            let distance = draw.value.abs();
            let log_squeeze = 2.0 * (LN_2 - distance - logf(1.0 + expf(-2.0 * distance)));
            *log_prob -= 0.5 * noise * noise + draw.log_std + LOG_ROOT_TWO_PI + log_squeeze;
            let slope = 2.0 * tanh(draw.value);
            slopes.push(Slope::new(mean, row, slope));
            slopes.push(Slope::new(mean + size, row, slope * draw.slopes[0] - draw.slopes[1]));
        }
    }
    Evaluation { values, columns: Some(1), slopes: [slopes] }
}

pub fn soft_value([first, second, log_probs]: [&[f32]; 3], temperature: f32) -> Evaluation<3> {
    let rows = log_probs.len();
    let mut slopes = [(); 3].map(|()| Vec::with_capacity(rows));
    let values = (0..rows).map(|row| {
        let lower = usize::from(second[row] < first[row] || second[row].is_nan());
        slopes[lower].push(Slope::new(row, row, 1.0));
        slopes[2].push(Slope::new(row, row, -temperature));
        [first, second][lower][row] - temperature * log_probs[row]
    });
    Evaluation { values: values.collect(), columns: Some(1), slopes }
}

pub fn negative_mean(values: &[f32]) -> Evaluation<1> {
    let share = -(values.len() as f32).recip();
    let slopes = (0..values.len()).map(|index| Slope::new(index, 0, share)).collect();
    Evaluation { values: vec![values.iter().sum::<f32>() * share], columns: None, slopes: [slopes] }
}
