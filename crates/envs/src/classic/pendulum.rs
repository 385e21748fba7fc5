//! Pendulum-v1: swing a pendulum up and hold it there, with too weak a motor to lift it directly.

use std::f64::consts::{PI, TAU};

use rand::RngExt;

use crate::drawing::sketch::{BLUE, GREEN, INK, ORANGE, RED, SKY, WHITE, polygon};
use crate::{Env, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

/// The angular accelerations of a level rod of mass and length 1 in a gravity of 10, and per
/// torque.
const GRAVITY_GAIN: f64 = 15.0;
const TORQUE_GAIN: f32 = 3.0;
const TORQUE_LIMIT: f32 = 2.0;
const SPIN_LIMIT: f64 = 8.0;
const SECONDS_PER_STEP: f64 = 0.05;

const PICTURE_SIDE: f32 = 440.0;
const PIVOT: f32 = PICTURE_SIDE / 2.0;
const ROD_PIXELS: f32 = 160.0;

/// A rod on a pivot, at angle 0 when upright. The action is a torque, clipped to within 2.
///
/// Each step costs the squared angle, and a little for speed and torque.
#[derive(Clone, Debug, PartialEq)]
pub struct Pendulum {
    state: [f64; 2],
    /// Of the angle: the observation needs it, and so does the next step.
    sin: f64,
    observation: [f32; 3],
    latest_torque: f32,
}

impl Default for Pendulum {
    fn default() -> Self {
        Self::at([PI, 0.0])
    }
}

impl Pendulum {
    /// A rod with this angle and angular velocity.
    pub fn at(state @ [angle, spin]: [f64; 2]) -> Self {
        let (sin, cos) = libm::sincos(angle);
        Self { state, sin, observation: [cos as f32, sin as f32, spin as f32], latest_torque: 0.0 }
    }

    /// The angle, which counts whole turns, and the angular velocity, in full precision.
    pub fn state(&self) -> [f64; 2] {
        self.state
    }
}

impl Env for Pendulum {
    fn spec(&self) -> Spec {
        Spec {
            observations: Space::within(&[1.0, 1.0, SPIN_LIMIT]),
            actions: Space::within(&[TORQUE_LIMIT.into()]),
            step_limit: 200,
        }
    }

    fn reset(&mut self, stream: &mut Stream) {
        *self = Self::at([stream.random_range(-PI..PI), stream.random_range(-1.0..1.0)]);
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let [angle, spin] = self.state;
        // The torque's terms are in single precision, as NumPy has them for a float32 action.
        let torque = action.vector()[0].clamp(-TORQUE_LIMIT, TORQUE_LIMIT);
        let lean = angle - TAU * (angle / TAU).round();
        let cost = lean * lean + 0.1 * (spin * spin) + f64::from(0.001 * (torque * torque));

        let acceleration = GRAVITY_GAIN * self.sin + f64::from(TORQUE_GAIN * torque);
        let spin = (spin + acceleration * SECONDS_PER_STEP).clamp(-SPIN_LIMIT, SPIN_LIMIT);
        *self = Self { latest_torque: torque, ..Self::at([angle + spin * SECONDS_PER_STEP, spin]) };
        Step { reward: -cost, status: Status::Running }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.observation)
    }

    fn scenery(&self) -> Option<Scenery> {
        let shapes = vec![
            Shape::circle([PIVOT; 2], ROD_PIXELS, WHITE),
            polygon([[PIVOT - 18.0, 6.0], [PIVOT + 18.0, 6.0], [PIVOT, 32.0]], GREEN),
        ];
        let seconds_per_step = SECONDS_PER_STEP as f32;
        Some(Scenery { size: [PICTURE_SIDE; 2], seconds_per_step, background: SKY, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        let [cos, sin, _] = self.observation;
        let tip = [PIVOT - ROD_PIXELS * sin, PIVOT - ROD_PIXELS * cos];
        let gauge = -ROD_PIXELS * self.latest_torque / TORQUE_LIMIT;
        vec![
            Shape::rectangle([PIVOT, PICTURE_SIDE - 22.0], [gauge, 12.0], ORANGE),
            Shape::bar([PIVOT; 2], tip, 20.0, BLUE),
            Shape::circle(tip, 24.0, RED),
            Shape::circle([PIVOT; 2], 15.0, INK),
        ]
    }
}
