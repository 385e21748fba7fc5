//! The hot operations as plain Burn code.
//!
//! This is what a GPU runs, and what the fused CPU kernels are tested against.

use burn::tensor::{Int, Tensor, TensorData, activation::relu};
use serde::{Deserialize, Serialize};

use crate::Widths;

/// A multilayer perceptron with ReLU between its layers, on `[batch, inputs]`.
pub fn mlp(parameters: Tensor<1>, input: Tensor<2>, widths: &Widths) -> Tensor<2> {
    widths.layers().fold(input, |input, layer| {
        let weights =
            parameters.clone().slice(layer.weights()).reshape([layer.inputs, layer.outputs]);
        let biases = parameters.clone().slice(layer.biases()).reshape([1, layer.outputs]);
        let output = input.matmul(weights) + biases;
        if layer.rectified { relu(output) } else { output }
    })
}

/// The Q-learning target `reward + discount * max_a next_values[a]` (Watkins, 1989).
///
/// A discount of 0 marks a terminal state, whose values are ignored even if they are not numbers.
/// No gradient flows through a target.
pub fn td_target(next_values: Tensor<2>, rewards: &[f32], discounts: &[f32]) -> Tensor<1> {
    let device = next_values.device();
    let rewards = Tensor::<1>::from_data(rewards, &device);
    let discounts = Tensor::<1>::from_data(discounts, &device);
    let best = next_values.detach().max_dim(1).reshape([-1]);
    rewards + discounts.clone() * best.mask_fill(discounts.equal_elem(0.0), 0.0)
}

/// How a loss grows with the error `e`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Penalty {
    /// `e² / 2` up to `|e| = 1`, and `|e| - 1/2` beyond (Huber, 1964).
    Huber,
    /// `e²`.
    Squared,
}

/// The mean penalty on `values[action] - target`. Targets are constants.
pub fn td_loss(
    values: Tensor<2>,
    actions: &[usize],
    targets: Tensor<1>,
    penalty: Penalty,
) -> Tensor<1> {
    let indices = actions.iter().map(|&action| action as i32).collect();
    let actions =
        Tensor::<2, Int>::from_data(TensorData::new(indices, [actions.len(), 1]), &values.device());
    let error = values.gather(1, actions).reshape([-1]) - targets.detach();
    match penalty {
        Penalty::Squared => error.square().mean(),
        Penalty::Huber => {
            let slope = error.clone().detach().clamp(-1.0, 1.0);
            (slope.clone() * (error - slope * 0.5)).mean()
        }
    }
}

/// The numbers of one Adam step.
#[derive(Clone, Copy, Debug)]
pub struct AdamStep {
    /// The learning rate, divided by the first moment's bias correction.
    pub rate: f32,
    /// One over the root of the second moment's bias correction.
    pub root_correction: f32,
    /// A longer gradient is scaled down to this Euclidean norm. May be infinite.
    pub max_norm: f32,
}

impl AdamStep {
    /// The decay of the first moment.
    pub const BETA_1: f32 = 0.9;
    /// The decay of the second moment.
    pub const BETA_2: f32 = 0.999;
    /// Keeps the divisor above zero.
    pub const EPSILON: f32 = 1e-8;
}

/// One step of Adam (Kingma and Ba, 2015) on the parameters and their two moments.
pub fn adam(
    [parameters, first, second]: [Tensor<1>; 3],
    mut gradient: Tensor<1>,
    step: AdamStep,
) -> [Tensor<1>; 3] {
    if step.max_norm.is_finite() {
        let norm = gradient.clone().square().sum().sqrt();
        gradient = gradient / (norm / step.max_norm).clamp_min(1.0);
    }
    let first = first * AdamStep::BETA_1 + gradient.clone() * (1.0 - AdamStep::BETA_1);
    let second = second * AdamStep::BETA_2 + gradient.square() * (1.0 - AdamStep::BETA_2);
    let divisor = second.clone().sqrt() * step.root_correction + AdamStep::EPSILON;
    [parameters - first.clone() * step.rate / divisor, first, second]
}

/// Moves `target` the share `tau` of the way to `source` (Polyak averaging).
pub fn blend(target: Tensor<1>, source: Tensor<1>, tau: f32) -> Tensor<1> {
    target * (1.0 - tau) + source * tau
}
