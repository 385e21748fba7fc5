//! Plain gradient descent.

use serde::{Deserialize, Serialize};

use crate::{Gradient, Model, ops::update::blend};

/// Gradient descent with no momentum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Sgd {
    /// The step size.
    pub learning_rate: f64,
}

impl Sgd {
    /// Moves `model` against `gradient`.
    pub fn step(&self, model: &mut Model, gradient: Gradient) {
        model.descend(gradient, |own, gradient| {
            blend(own, gradient, [1.0, -self.learning_rate as f32])
        });
    }
}
