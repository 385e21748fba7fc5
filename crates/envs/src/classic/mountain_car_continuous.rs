//! MountainCarContinuous-v0: rock a car out of a valley on as little fuel as possible.

use super::valley;
use crate::{Env, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const FULL_PUSH: f64 = 0.0015;
const GOAL: f64 = 0.45;
const PRIZE: f64 = 100.0;
const FUEL_PRICE: f64 = 0.1;

/// A car in a valley. The action is a throttle, clipped to within 1; reaching the flag pays 100.
///
/// Each step costs a tenth of the squared throttle, as it was before clipping.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MountainCarContinuous {
    /// Gymnasium, too, keeps this one in single precision.
    state: [f32; 2],
}

impl MountainCarContinuous {
    /// A car with this position and velocity.
    pub fn at(state: [f64; 2]) -> Self {
        Self { state: state.map(|value| value as f32) }
    }

    /// The position and velocity.
    pub fn state(&self) -> [f64; 2] {
        self.state.map(f64::from)
    }
}

impl Env for MountainCarContinuous {
    fn spec(&self) -> Spec {
        Spec {
            observations: valley::observations(),
            actions: Space::within(&[1.0]),
            step_limit: 999,
        }
    }

    fn reset(&mut self, stream: &mut Stream) {
        *self = Self::at(valley::start(stream));
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let throttle = f64::from(action.vector()[0]);
        let state = valley::drive(self.state(), throttle.clamp(-1.0, 1.0) * FULL_PUSH);
        *self = Self::at(state);
        let arrived = valley::has_arrived(state, GOAL);
        let reward = f64::from(arrived) * PRIZE - FUEL_PRICE * (throttle * throttle);
        Step { reward, status: Status::terminated_if(arrived) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.state)
    }

    fn scenery(&self) -> Option<Scenery> {
        Some(valley::scenery(GOAL))
    }

    fn figures(&self) -> Vec<Shape> {
        valley::car(self.state[0])
    }
}
