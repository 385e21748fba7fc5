//! CartPole-v1: the pole-balancing task of Barto, Sutton and Anderson (1983).

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{Env, Space, Spec, Status, Step, Stream, Value};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.0 + POLE_MASS;
const POLE_HALF_LENGTH: f64 = 0.5;
const PUSH: f64 = 10.0;
const SECONDS_PER_STEP: f64 = 0.02;
const POSITION_LIMIT: f64 = 2.4;
const ANGLE_LIMIT: f64 = 12_f64.to_radians();
const START_SPREAD: f64 = 0.05;

/// A pole hinged on a cart. Action 0 pushes the cart left and 1 right; every step pays 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CartPole {
    state: [f64; 4],
    observation: [f32; 4],
}

impl CartPole {
    /// A cart with this position, velocity, pole angle and angular velocity.
    pub fn at(state: [f64; 4]) -> Self {
        Self { state, observation: state.map(|value| value as f32) }
    }

    /// The position, velocity, pole angle and angular velocity, in full precision.
    pub fn state(&self) -> [f64; 4] {
        self.state
    }
}

impl Env for CartPole {
    fn spec(&self) -> Spec {
        let high = [2.0 * POSITION_LIMIT, f64::INFINITY, 2.0 * ANGLE_LIMIT, f64::INFINITY];
        Spec {
            observations: Space::Box {
                low: high.map(|bound| -bound as f32).into(),
                high: high.map(|bound| bound as f32).into(),
            },
            actions: Space::Discrete(2),
            step_limit: 500,
        }
    }

    fn reset(&mut self, stream: &mut Stream) {
        *self = Self::at([(); 4].map(|()| stream.random_range(-START_SPREAD..START_SPREAD)));
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let [_, velocity, angle, spin] = self.state;
        let push = if action.index() == 1 { PUSH } else { -PUSH };
        // The platform's own sine may differ in the last bit, and a falling pole magnifies that.
        let (sin, cos) = libm::sincos(angle);

        let pole_moment = POLE_MASS * POLE_HALF_LENGTH;
        let drive = (push + pole_moment * (spin * spin) * sin) / TOTAL_MASS;
        let inertia = POLE_HALF_LENGTH * (4.0 / 3.0 - POLE_MASS * (cos * cos) / TOTAL_MASS);
        let spin_change = (GRAVITY * sin - cos * drive) / inertia;
        let acceleration = drive - pole_moment * spin_change * cos / TOTAL_MASS;

        let rates = [velocity, acceleration, spin, spin_change];
        *self = Self::at(std::array::from_fn(|i| self.state[i] + SECONDS_PER_STEP * rates[i]));

        let [position, _, angle, _] = self.state;
        let failed = position.abs() > POSITION_LIMIT || angle.abs() > ANGLE_LIMIT;
        Step { reward: 1.0, status: Status::terminated_if(failed) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.observation)
    }
}
