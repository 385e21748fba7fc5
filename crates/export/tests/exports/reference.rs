//! What a policy means, written plainly: doubles, the real functions and a real one-hot vector.

use bellows_export::{Activation, Body, Cells, Head, Input, Policy, Value};
use statrs::distribution::{ContinuousCDF, Normal};

pub fn scores(policy: &Policy, observation: &Value) -> Vec<f64> {
    match &policy.body {
        Body::Table { cells, actions, values } => {
            let row = &values[row(cells, observation) * actions..][..*actions];
            row.iter().map(|&value| value.into()).collect()
        }
        Body::Network { input, layers, activation } => {
            let mut units = inputs(input, observation);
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

pub fn action(head: &Head, scores: &[f64], noise: &[f32]) -> Value {
    nudged_action(head, scores, noise, 0.0)
}

/// The action if rounding errors moved the threshold of a sampled index by `nudge` of the total, or
/// a number by `nudge` before it is made whole.
pub fn nudged_action(head: &Head, scores: &[f64], noise: &[f32], nudge: f64) -> Value {
    let highest = scores.iter().copied().fold(f64::MIN, f64::max);
    match head {
        Head::Argmax => Value::Index(scores.iter().position(|&score| score == highest).unwrap()),
        Head::Softmax => {
            let odds: Vec<f64> = scores.iter().map(|score| (score - highest).exp()).collect();
            let threshold = (f64::from(noise[0]) + nudge) * odds.iter().sum::<f64>();
            let exceeds = |&action: &usize| odds[..=action].iter().sum::<f64>() > threshold;
            Value::Index((0..odds.len()).find(exceeds).unwrap_or(odds.len() - 1))
        }
        Head::Continuous { squash, components, deviations, integer } => {
            let number = |index: usize| {
                let (part, mut unit) = (components[index], scores[index]);
                if let Some(deviations) = deviations {
                    unit += f64::from(deviations[index]) * normal_quantile(noise[index].into());
                }
                let unit = if *squash { unit.tanh() } else { unit };
                let placed = (part.centre + part.reach * unit as f32).clamp(part.low, part.high);
                if *integer { (placed + nudge as f32).round_ties_even() } else { placed }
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

fn inputs(input: &Input, observation: &Value) -> Vec<f64> {
    match (input, observation) {
        (Input::OneHot(count), Value::Index(hot)) => {
            (0..*count).map(|i| (i == *hot).into()).collect()
        }
        (Input::Scaled { mean, std }, Value::Vector(vector)) => {
            let scale = |i: usize| (f64::from(vector[i]) - f64::from(mean[i])) / f64::from(std[i]);
            (0..vector.len()).map(scale).collect()
        }
        _ => panic!("the observation is of another kind"),
    }
}
