//! Adam (Kingma and Ba, 2015).

use burn::tensor::TensorReadError;
use serde::{Deserialize, Serialize};

use crate::{
    Gradient, Model, Stored,
    definition::AdamStep,
    ops::update::{adam, norm},
};

/// The norm costs a pass over the gradient, and logs ask for it no more often than this.
const NORM_EVERY: u8 = 10;

/// Adam for one network, with clipping by the norm of the whole gradient.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Adam {
    /// The step size, which may be changed between steps.
    pub learning_rate: f64,
    max_norm: f64,
    /// Each decay rate to the power of the number of steps so far.
    decayed: [f64; 2],
    moments: Option<[Stored; 2]>,
    /// A recent gradient's norm, and the steps since.
    norm: Option<(Stored, u8)>,
}

impl Adam {
    /// An optimiser that has taken no step. An infinite `max_norm` turns clipping off.
    pub fn new(learning_rate: f64, max_norm: f64) -> Self {
        Self { learning_rate, max_norm, decayed: [1.0; 2], moments: None, norm: None }
    }

    /// The length of one of the latest ten gradients, before any clipping.
    pub fn gradient_norm(&self) -> Result<Option<f64>, TensorReadError> {
        self.norm
            .clone()
            .map(|(norm, _)| norm.0.try_into_scalar::<f32>().map(f64::from))
            .transpose()
    }

    /// Moves `model` against `gradient`, in place where nothing else shares its parameters.
    pub fn step(&mut self, model: &mut Model, gradient: Gradient) {
        // Below this floor a power changes nothing, and would go on to be slow and subnormal.
        let decay = |power: f64, beta: f32| (power * f64::from(beta)).max(1e-30);
        self.decayed =
            [decay(self.decayed[0], AdamStep::BETA_1), decay(self.decayed[1], AdamStep::BETA_2)];
        let step = AdamStep {
            rate: (self.learning_rate / (1.0 - self.decayed[0])) as f32,
            root_correction: (1.0 - self.decayed[1]).sqrt().recip() as f32,
            max_norm: self.max_norm as f32,
        };
        model.descend(gradient, |parameters, gradient| {
            let [Stored(first), Stored(second)] = self
                .moments
                .take()
                .unwrap_or_else(|| [(); 2].map(|()| Stored(gradient.zeros_like())));
            match &mut self.norm {
                Some((_, age)) if *age + 1 < NORM_EVERY => *age += 1,
                stale => *stale = Some((Stored(norm(gradient.clone())), 0)),
            }
            let [parameters, moments @ ..] = adam([parameters, first, second], gradient, step);
            self.moments = Some(moments.map(Stored));
            parameters
        });
    }
}
