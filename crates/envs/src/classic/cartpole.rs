//! CartPole-v1: the pole-balancing task of Barto, Sutton and Anderson (1983).

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::drawing::sketch::{BLUE, GRASS, GREY, INK, ORANGE, RED, SKY};
use crate::{Env, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const GRAVITY: f64 = 9.8;
const POLE_MASS: f64 = 0.1;
const TOTAL_MASS: f64 = 1.0 + POLE_MASS;
const POLE_HALF_LENGTH: f64 = 0.5;
const PUSH: f64 = 10.0;
const SECONDS_PER_STEP: f64 = 0.02;
const POSITION_LIMIT: f64 = 2.4;
const ANGLE_LIMIT: f64 = 12_f64.to_radians();
const START_SPREAD: f64 = 0.05;

const PICTURE: [f32; 2] = [600.0, 340.0];
const GROUND: f32 = 290.0;
const PIXELS_PER_METRE: f32 = 105.0;

/// A pole hinged on a cart. Action 0 pushes the cart left and 1 right; every step pays 1.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CartPole {
    state: [f64; 4],
    observation: [f32; 4],
    #[serde(default)]
    shaped: bool,
}

impl CartPole {
    /// A cart with this position, velocity, pole angle and angular velocity.
    pub fn at(state: [f64; 4]) -> Self {
        Self { state, observation: state.map(|value| value as f32), shaped: false }
    }

    /// The same cart, with or without a [shaped reward](Env::shaped_reward) for keeping it central
    /// and its pole upright.
    pub fn shaped(self, shaped: bool) -> Self {
        Self { shaped, ..self }
    }

    /// The position, velocity, pole angle and angular velocity, in full precision.
    pub fn state(&self) -> [f64; 4] {
        self.state
    }
}

impl Env for CartPole {
    fn spec(&self) -> Spec {
        let high = [2.0 * POSITION_LIMIT, f64::INFINITY, 2.0 * ANGLE_LIMIT, f64::INFINITY];
        Spec { observations: Space::within(&high), actions: Space::Discrete(2), step_limit: 500 }
    }

    fn reset(&mut self, stream: &mut Stream) {
        *self = Self::at([(); 4].map(|()| stream.random_range(-START_SPREAD..START_SPREAD)))
            .shaped(self.shaped);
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
        let state = std::array::from_fn(|i| self.state[i] + SECONDS_PER_STEP * rates[i]);
        *self = Self::at(state).shaped(self.shaped);

        let [position, _, angle, _] = self.state;
        let failed = position.abs() > POSITION_LIMIT || angle.abs() > ANGLE_LIMIT;
        Step { reward: 1.0, status: Status::terminated_if(failed) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.observation)
    }

    fn shaped_reward(&self) -> Option<f64> {
        self.shaped.then(|| {
            let [position, _, angle, _] = self.state;
            let central = (POSITION_LIMIT - position.abs()) / POSITION_LIMIT - 0.8;
            let upright = (ANGLE_LIMIT - angle.abs()) / ANGLE_LIMIT - 0.5;
            central + upright
        })
    }

    fn scenery(&self) -> Option<Scenery> {
        let [width, height] = PICTURE;
        let mark = |position: f64, colour| {
            let x = width / 2.0 + PIXELS_PER_METRE * position as f32;
            Shape::bar([x, GROUND], [x, GROUND + 28.0], 8.0, colour)
        };
        let shapes = vec![
            Shape::rectangle([0.0, GROUND], [width, height - GROUND], GRASS),
            mark(-POSITION_LIMIT, RED),
            mark(0.0, INK),
            mark(POSITION_LIMIT, RED),
            Shape::rectangle([0.0, GROUND], [width, 6.0], INK),
        ];
        let seconds_per_step = SECONDS_PER_STEP as f32;
        Some(Scenery { size: PICTURE, seconds_per_step, background: SKY, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        // Longer than to scale, so that a lean of a few degrees shows.
        const POLE: f32 = 180.0;
        let [position, _, angle, _] = self.observation;
        let hinge @ [x, y] = [PICTURE[0] / 2.0 + PIXELS_PER_METRE * position, GROUND - 50.0];
        let (sin, cos) = libm::sincosf(angle);
        let tip = [x + POLE * sin, y - POLE * cos];
        let mut shapes = vec![
            Shape::rectangle([x - 46.0, y], [92.0, 36.0], BLUE),
            Shape::bar(hinge, tip, 14.0, ORANGE),
            Shape::circle(tip, 7.0, ORANGE),
            Shape::circle(hinge, 9.0, INK),
        ];
        for wheel in [[x - 27.0, GROUND - 13.0], [x + 27.0, GROUND - 13.0]] {
            shapes.extend([Shape::circle(wheel, 13.0, INK), Shape::circle(wheel, 5.0, GREY)]);
        }
        shapes
    }
}
