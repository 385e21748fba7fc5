//! What a policy means, written plainly: doubles, the real functions and a real one-hot vector.

use bellows_envs::{Elements, FieldKind};
use bellows_policy::{
    Activation, Body, Cells, Description, Distribution, Encoding, Head, Table, export::Value,
};
use statrs::distribution::{ContinuousCDF, Normal};

pub fn scores(policy: &Description, observation: &Value) -> Vec<f64> {
    match &policy.body {
        Body::Table(Table { cells, actions, values }) => {
            let row = &values[row(cells, observation) * actions..][..*actions];
            row.iter().map(|&value| value.into()).collect()
        }
        Body::Network { encoding, layers, activation, .. } => {
            let mut units = inputs(encoding, observation);
            for (index, layer) in layers.iter().enumerate() {
                let unit = |output: usize| {
                    let mut sum = f64::from(layer.biases[output]);
                    for (input, value) in units.iter().enumerate() {
                        sum += value * layer.weights[input * layer.outputs + output] as f64;
                    }
                    match activation {
                        _ if index + 1 == layers.len() => sum,
                        Activation::Relu => sum.max(0.0),
                        Activation::Tanh => sum.tanh(),
                    }
                };
                units = (0..layer.outputs).map(unit).collect();
            }
            units
        }
    }
}

pub fn action(policy: &Description, scores: &[f64], noise: &[f32]) -> Value {
    nudged_action(policy, scores, noise, 0.0)
}

/// The action if rounding errors moved the threshold of a sampled index by `nudge` of the total, or
/// a number by `nudge` before it is made whole.
pub fn nudged_action(policy: &Description, scores: &[f64], noise: &[f32], nudge: f64) -> Value {
    let highest = scores.iter().copied().fold(f64::MIN, f64::max);
    match &policy.head {
        Head::Argmax if !policy.samples => {
            Value::Index(scores.iter().position(|&score| score == highest).unwrap())
        }
        Head::Argmax => {
            let odds: Vec<f64> = scores.iter().map(|score| (score - highest).exp()).collect();
            let threshold = (f64::from(noise[0]) + nudge) * odds.iter().sum::<f64>();
            let exceeds = |&action: &usize| odds[..=action].iter().sum::<f64>() > threshold;
            Value::Index((0..odds.len()).find(exceeds).unwrap_or(odds.len() - 1))
        }
        Head::Clip(bounds) | Head::Squash(bounds) => {
            let number = |index: usize| {
                let (low, high, mut unit) = (bounds.low[index], bounds.high[index], scores[index]);
                if let (true, Some(Distribution::Gaussian { std })) =
                    (policy.samples, &policy.distribution)
                {
                    unit += f64::from(std[index]) * normal_quantile(noise[index].into());
                }
                if let Head::Squash(_) = policy.head {
                    unit = unit.tanh();
                }
                if low.is_finite() && high.is_finite() {
                    unit = f64::from(low) + (unit + 1.0) / 2.0 * f64::from(high - low);
                }
                let placed = (unit as f32).clamp(low, high);
                if policy.rounds { (placed + nudge as f32).round_ties_even() } else { placed }
            };
            Value::Vector((0..scores.len()).map(number).collect())
        }
    }
}

pub fn normal_quantile(noise: f64) -> f64 {
    Normal::standard().inverse_cdf(noise.clamp(1e-7, 1.0 - 1e-7))
}

/// Single precision is part of the meaning here: it decides the bin at an edge.
fn row(cells: &Cells, observation: &Value) -> usize {
    match (cells, observation) {
        (Cells::Index(_), Value::Index(index)) => *index,
        (Cells::Grid(axes), Value::Vector(vector)) => {
            axes.iter().zip(vector).fold(0, |row, (axis, value)| {
                let position = (value - axis.low) / axis.width;
                row * axis.bins + (1..axis.bins).filter(|&edge| position >= edge as f32).count()
            })
        }
        _ => panic!("the observation is of another kind"),
    }
}

fn inputs(encoding: &Encoding, observation: &Value) -> Vec<f64> {
    match (encoding, observation) {
        (Encoding::OneHot(count), Value::Index(hot)) => {
            (0..*count).map(|i| (i == *hot).into()).collect()
        }
        (Encoding::Scaled { mean, std, clip }, Value::Vector(vector)) => {
            let scale = |i: usize| (f64::from(vector[i]) - f64::from(mean[i])) / f64::from(std[i]);
            let clip = clip.map_or(f64::INFINITY, f64::from);
            (0..vector.len()).map(|i| scale(i).clamp(-clip, clip)).collect()
        }
        (Encoding::Fields { fields, mean, std, clip }, Value::Fields(record)) => {
            let mut flat = Vec::new();
            for field in fields {
                match (&field.kind, record.row().get(&field.name).unwrap()) {
                    (FieldKind::Categories(counts), Elements::Integers(hot)) => {
                        for (&count, &hot) in counts.iter().zip(hot) {
                            flat.extend((0..count as i64).map(|i| f32::from(i == hot)));
                        }
                    }
                    (_, Elements::Bytes(bytes)) => flat.extend(bytes.iter().map(|&x| x as f32)),
                    (_, Elements::Integers(whole)) => flat.extend(whole.iter().map(|&x| x as f32)),
                    (_, Elements::Floats(floats)) => flat.extend(floats),
                }
            }
            let scaled = Encoding::Scaled { mean: mean.clone(), std: std.clone(), clip: *clip };
            inputs(&scaled, &Value::Vector(flat))
        }
        _ => panic!("the observation is of another kind"),
    }
}
