//! The hot operations as plain Burn code.
//!
//! This is what a GPU runs, and what the fused CPU kernels are tested against.

mod policy;
mod soft;

use std::ops::Range;

use burn::tensor::{Tensor, activation::relu};
use serde::{Deserialize, Serialize};

pub use self::{
    policy::{LOG_ROOT_TWO_PI, Surrogate, log_prob_and_entropy, surrogate_loss},
    soft::{LOG_STD_RANGE, Soft, soft_loss, soft_target},
};
use crate::{Activation, Input, Layer, Numbers, Samples, Widths};

/// Each layer's weights and biases.
pub type Parts = Vec<[Tensor<2>; 2]>;

/// The flat parameters as matrices.
pub fn split(parameters: &Tensor<1>, widths: &Widths) -> Parts {
    let part = |range, layer: Layer| {
        parameters.clone().slice::<Range<usize>>(range).reshape([-1, layer.outputs as i32])
    };
    widths
        .layers()
        .map(|layer| [part(layer.weights(), layer), part(layer.biases(), layer)])
        .collect()
}

/// A multilayer perceptron, which maps a batch to `[batch, outputs]`.
pub fn mlp<'a>(parameters: Tensor<1>, input: impl Into<Input<'a>>, widths: &Widths) -> Tensor<2> {
    layers(split(&parameters, widths), input.into(), widths)
}

/// [`mlp`] on parameters that are already [`split`].
pub fn layers(parts: Parts, input: Input<'_>, widths: &Widths) -> Tensor<2> {
    let apply = |input: Input<'_>, (layer, [mut weights, biases]): (Layer, [Tensor<2>; 2])| {
        if layer.activation.is_none() && !widths.constant_outputs().is_empty() {
            let constant = [0..layer.inputs, widths.constant_outputs()];
            weights = weights.clone() * weights.ones_like().slice_fill(constant, 0.0);
        }
        let mut output = match input {
            Input::Tensor(input) => input.matmul(weights),
            Input::Samples(Samples::Vectors(values)) => {
                values.matrix(layer.inputs, &biases.device()).matmul(weights)
            }
            Input::Samples(Samples::Indices(hot)) => {
                weights.select(0, hot.tensor(&biases.device()))
            }
        };
        if widths.is_biased() {
            output = output + biases;
        }
        match layer.activation {
            Some(Activation::Relu) => relu(output),
            Some(Activation::Tanh) => output.tanh(),
            None => output,
        }
    };
    let mut layers = widths.layers().zip(parts);
    let first = apply(input, layers.next().expect("a network has a layer"));
    layers.fold(first, |units, layer| apply(units.into(), layer))
}

/// From each row, the element in the given column.
pub fn pick(values: Tensor<2>, columns: &Numbers<usize>) -> Tensor<1> {
    let columns = columns.tensor(&values.device()).reshape([-1, 1]);
    values.gather(1, columns).reshape([-1])
}

/// The Q-learning target `reward + discount * max_a next_values[a]` (Watkins, 1989).
///
/// A discount of 0 marks a terminal state, whose values are ignored even if they are not numbers.
/// No gradient flows through a target.
pub fn td_target(next_values: Tensor<2>, rewards: &Numbers, discounts: &Numbers) -> Tensor<1> {
    let device = next_values.device();
    let rewards = rewards.tensor(&device);
    let discounts = discounts.tensor(&device);
    let best = next_values.detach().max_dim(1).reshape([-1]);
    rewards + discounts.clone() * best.mask_fill(discounts.equal_elem(0.0), 0.0)
}

/// [`td_target`] for the action that `choices` puts highest (van Hasselt et al., 2016).
pub fn double_td_target(
    next_values: Tensor<2>,
    choices: Tensor<2>,
    rewards: &Numbers,
    discounts: &Numbers,
) -> Tensor<1> {
    td_target(next_values.detach().gather(1, choices.detach().argmax(1)), rewards, discounts)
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

/// The mean of `weight * penalty(values[action] - target)`. Targets are constants.
pub fn td_loss(
    values: Tensor<2>,
    actions: &Numbers<usize>,
    targets: Tensor<1>,
    weights: Option<&Numbers>,
    penalty: Penalty,
) -> Tensor<1> {
    let error = pick(values, actions) - targets.detach();
    let costs = match penalty {
        Penalty::Squared => error.square(),
        Penalty::Huber => {
            let slope = error.clone().detach().clamp(-1.0, 1.0);
            slope.clone() * (error - slope * 0.5)
        }
    };
    match weights {
        Some(weights) => (weights.tensor(&costs.device()) * costs).mean(),
        None => costs.mean(),
    }
}

/// The mean squared error of a column of values. Targets are constants.
pub fn squared_error(values: Tensor<2>, targets: Tensor<1>) -> Tensor<1> {
    (values.reshape([-1]) - targets.detach()).square().mean()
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

/// A weighted sum: both Polyak averaging and a step of plain gradient descent.
pub fn blend(target: Tensor<1>, source: Tensor<1>, [kept, added]: [f32; 2]) -> Tensor<1> {
    target * kept + source * added
}
