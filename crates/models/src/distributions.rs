//! Distributions over actions, each made of a batch of a network's outputs.

use std::f32::consts::LN_2;

use burn::tensor::{Tensor, activation::log_softmax};

use crate::{HostBatch, HostVec, definition::pick};

/// `ln(sqrt(2 pi))`.
pub const LOG_ROOT_TWO_PI: f32 = 0.918_938_5;
/// A squashed Gaussian's log deviation is clamped to these bounds.
pub const LOG_STD_RANGE: [f32; 2] = [-20.0, 2.0];

/// A logit this far below the highest is that of a masked action.
pub const MASKED_BELOW: f32 = -1e20;

/// One of several actions, by the softmax of their logits.
#[derive(Clone, Debug)]
pub struct Categorical {
    log_probs: Tensor<2>,
}

/// A vector whose components are normal and independent.
#[derive(Clone, Debug)]
pub struct Gaussian {
    mean: Tensor<2>,
    log_std: Tensor<2>,
}

/// The hyperbolic tangent of a [`Gaussian`].
#[derive(Clone, Debug)]
pub struct SquashedGaussian(Gaussian);

fn per_row(terms: Tensor<2>) -> Tensor<1> {
    terms.sum_dim(1).reshape([-1])
}

impl Categorical {
    /// From a row of logits for each state.
    pub fn from_logits(logits: Tensor<2>) -> Self {
        Self { log_probs: log_softmax(logits, 1) }
    }

    /// Of one action in each state.
    pub fn log_prob(&self, actions: &HostVec<usize>) -> Tensor<1> {
        pick(self.log_probs.clone(), actions)
    }

    /// In each state.
    pub fn entropy(&self) -> Tensor<1> {
        -per_row(self.log_probs.clone().exp() * self.log_probs.clone())
    }

    /// In each state, the mean log-probability of the actions that are not masked. Unlike the
    /// entropy, its gradient does not vanish with an action's probability (Agarwal et al., 2021).
    pub fn log_barrier(&self) -> Tensor<1> {
        let is_masked = self.log_probs.clone().lower_elem(MASKED_BELOW);
        let allowed = per_row(self.log_probs.ones_like().mask_fill(is_masked.clone(), 0.0));
        per_row(self.log_probs.clone().mask_fill(is_masked, 0.0)) / allowed
    }
}

impl Gaussian {
    /// From a row for each state, of the means and then the log deviations.
    pub fn from_outputs(outputs: Tensor<2>) -> Self {
        let size = outputs.dims()[1] / 2;
        let [mean, log_std] = [0, size].map(|start| outputs.clone().narrow(1, start, size));
        Self { mean, log_std }
    }

    /// The actions for standard normal `noise`, through which the gradient flows.
    pub fn sample(&self, noise: Tensor<2>) -> Tensor<2> {
        self.mean.clone() + self.log_std.clone().exp() * noise
    }

    /// Of one action in each state.
    pub fn log_prob(&self, actions: Tensor<2>) -> Tensor<1> {
        let distance = (actions - self.mean.clone()) * (-self.log_std.clone()).exp();
        -per_row(distance.square() * 0.5 + (self.log_std.clone() + LOG_ROOT_TWO_PI))
    }

    /// In each state.
    pub fn entropy(&self) -> Tensor<1> {
        per_row(self.log_std.clone() + LOG_ROOT_TWO_PI + 0.5)
    }
}

impl SquashedGaussian {
    /// As [`Gaussian::from_outputs`], with the log deviations clamped to [`LOG_STD_RANGE`].
    pub fn from_outputs(outputs: Tensor<2>) -> Self {
        let Gaussian { mean, log_std } = Gaussian::from_outputs(outputs);
        Self(Gaussian { mean, log_std: log_std.clamp(LOG_STD_RANGE[0], LOG_STD_RANGE[1]) })
    }

    /// The actions for standard normal `noise`, and a column of their log-probabilities.
    pub fn sample(&self, noise: Tensor<2>) -> [Tensor<2>; 2] {
        let draw = self.0.sample(noise.clone());
        // ln(1 - tanh²), in a form that stays finite where tanh rounds to 1.
        let distance = draw.clone().abs();
        let log_squeeze = (distance.clone() + (distance * -2.0).exp().log1p() - LN_2) * -2.0;
        let terms = noise.square() * 0.5 + self.0.log_std.clone() + LOG_ROOT_TWO_PI + log_squeeze;
        [draw.tanh(), -terms.sum_dim(1)]
    }
}

/// For each row, the log-probability of its action and the entropy. An index is of a [`Categorical`].
/// A vector starts with the index of each of the `choices`, given by their numbers of options, and
/// the rest of it is of a [`Gaussian`]. The outputs lie in the same order.
pub fn log_prob_and_entropy(
    outputs: Tensor<2>,
    actions: &HostBatch,
    choices: &[usize],
) -> [Tensor<1>; 2] {
    let of_choice = |logits, taken: &HostVec<usize>| {
        let distribution = Categorical::from_logits(logits);
        [distribution.log_prob(taken), distribution.entropy()]
    };
    let values = match actions {
        HostBatch::Indices(indices) => return of_choice(outputs, indices),
        HostBatch::Vectors(values) => values,
    };
    let ([rows, columns], mut start) = (outputs.dims(), 0);
    let size = values.len() / rows;
    let mut parts = Vec::from_iter(choices.iter().enumerate().map(|(choice, &count)| {
        let taken = values[choice..].iter().step_by(size).map(|&index| index as usize);
        start += count;
        of_choice(outputs.clone().narrow(1, start - count, count), &taken.collect())
    }));
    if start < columns {
        let numbers =
            values.matrix(size, &outputs.device()).narrow(1, choices.len(), size - choices.len());
        let distribution = Gaussian::from_outputs(outputs.narrow(1, start, columns - start));
        parts.push([distribution.log_prob(numbers), distribution.entropy()]);
    }
    let sum = |[a, b]: [Tensor<1>; 2], [c, d]: [Tensor<1>; 2]| [a + c, b + d];
    parts.into_iter().reduce(sum).expect("an action has a part")
}
