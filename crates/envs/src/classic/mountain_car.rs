//! MountainCar-v0: rock an underpowered car out of a valley.

use super::valley;
use crate::{Env, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const PUSH: f64 = 0.001;
const GOAL: f64 = 0.5;

/// A car in a valley. Action 0 pushes it left, 1 not at all and 2 right; every step costs 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MountainCar {
    state: [f64; 2],
    observation: [f32; 2],
}

impl MountainCar {
    /// A car with this position and velocity.
    pub fn at(state: [f64; 2]) -> Self {
        Self { state, observation: state.map(|value| value as f32) }
    }

    /// The position and velocity, in full precision.
    pub fn state(&self) -> [f64; 2] {
        self.state
    }
}

impl Env for MountainCar {
    fn spec(&self) -> Spec {
        Spec { observations: valley::observations(), actions: Space::Discrete(3), step_limit: 200 }
    }

    fn reset(&mut self, stream: &mut Stream) {
        *self = Self::at(valley::start(stream));
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        *self = Self::at(valley::drive(self.state, (action.index() as f64 - 1.0) * PUSH));
        Step { reward: -1.0, status: Status::terminated_if(valley::has_arrived(self.state, GOAL)) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.observation)
    }

    fn scenery(&self) -> Option<Scenery> {
        Some(valley::scenery(GOAL))
    }

    fn figures(&self) -> Vec<Shape> {
        valley::car(self.observation[0])
    }
}
