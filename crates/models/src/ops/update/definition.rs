//! Changing parameters, as plain Burn code.

use burn::tensor::Tensor;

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
        gradient = gradient.clone() / (norm(gradient) / step.max_norm).clamp_min(1.0);
    }
    let first = first * AdamStep::BETA_1 + gradient.clone() * (1.0 - AdamStep::BETA_1);
    let second = second * AdamStep::BETA_2 + gradient.square() * (1.0 - AdamStep::BETA_2);
    let divisor = second.clone().sqrt() * step.root_correction + AdamStep::EPSILON;
    [parameters - first.clone() * step.rate / divisor, first, second]
}

/// The Euclidean norm.
pub fn norm(values: Tensor<1>) -> Tensor<1> {
    values.square().sum().sqrt()
}

/// A weighted sum: both Polyak averaging and a step of plain gradient descent.
pub fn blend(target: Tensor<1>, source: Tensor<1>, [kept, added]: [f32; 2]) -> Tensor<1> {
    target * kept + source * added
}
