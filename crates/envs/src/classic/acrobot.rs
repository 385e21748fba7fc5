//! Acrobot-v1: the two-link swing-up task of Sutton and Barto's book.

use std::f64::consts::{PI, TAU};

use rand::RngExt;

use crate::drawing::sketch::{BLUE, GREEN, INK, ORANGE, SKY};
use crate::{Env, Point, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const GRAVITY: f64 = 9.8;
const SECONDS_PER_STEP: f64 = 0.2;
const SPIN_LIMITS: [f64; 2] = [4.0 * PI, 9.0 * PI];
const START_SPREAD: f32 = 0.1;
/// How far above the shoulder the tip must swing, in links.
const GOAL_HEIGHT: f64 = 1.0;

const PICTURE_SIDE: f32 = 460.0;
const LINK_PIXELS: f32 = 104.0;

/// Two links that hang from a shoulder, with a motor at the elbow only.
///
/// Actions 0, 1 and 2 apply the torques -1, 0 and 1. Each step costs 1 until the tip is high
/// enough.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Acrobot {
    state: [f64; 4],
    observation: [f32; 6],
}

impl Acrobot {
    /// Links with these shoulder and elbow angles, and then their angular velocities.
    pub fn at(state: [f64; 4]) -> Self {
        let [shoulder, elbow] = [state[0], state[1]].map(libm::sincos);
        let seen = [shoulder.1, shoulder.0, elbow.1, elbow.0, state[2], state[3]];
        Self { state, observation: seen.map(|value| value as f32) }
    }

    /// The shoulder and elbow angles and their angular velocities, in full precision.
    pub fn state(&self) -> [f64; 4] {
        self.state
    }
}

/// How fast each part of the state changes.
///
/// The numbers follow from links of length, mass and moment of inertia 1, balanced at their
/// middles.
fn rates([shoulder, elbow, shoulder_spin, elbow_spin]: [f64; 4], torque: f64) -> [f64; 4] {
    const ELBOW_INERTIA: f64 = 1.25;
    let (sin, cos) = libm::sincos(elbow);
    let shoulder_inertia = 3.5 + cos;
    let coupling = ELBOW_INERTIA + 0.5 * cos;

    let lower_weight = 0.5 * GRAVITY * libm::sin(shoulder + elbow);
    let weight = 1.5 * GRAVITY * libm::sin(shoulder) + lower_weight;
    let on_shoulder = sin * elbow_spin * (0.5 * elbow_spin + shoulder_spin) - weight;
    let on_elbow = torque - 0.5 * sin * shoulder_spin * shoulder_spin - lower_weight;

    let determinant = shoulder_inertia * ELBOW_INERTIA - coupling * coupling;
    [
        shoulder_spin,
        elbow_spin,
        (ELBOW_INERTIA * on_shoulder - coupling * on_elbow) / determinant,
        (shoulder_inertia * on_elbow - coupling * on_shoulder) / determinant,
    ]
}

/// One step of the fourth-order Runge-Kutta method.
fn integrate(state: [f64; 4], torque: f64) -> [f64; 4] {
    let ahead = |slope: [f64; 4], share: f64| -> [f64; 4] {
        std::array::from_fn(|i| state[i] + share * SECONDS_PER_STEP * slope[i])
    };
    let first = rates(state, torque);
    let second = rates(ahead(first, 0.5), torque);
    let third = rates(ahead(second, 0.5), torque);
    let fourth = rates(ahead(third, 1.0), torque);
    ahead(std::array::from_fn(|i| first[i] + 2.0 * (second[i] + third[i]) + fourth[i]), 1.0 / 6.0)
}

impl Env for Acrobot {
    fn spec(&self) -> Spec {
        let high = [1.0, 1.0, 1.0, 1.0, SPIN_LIMITS[0], SPIN_LIMITS[1]];
        Spec { observations: Space::within(&high), actions: Space::Discrete(3), step_limit: 500 }
    }

    fn reset(&mut self, stream: &mut Stream) {
        *self = Self::at([(); 4].map(|()| stream.random_range(-START_SPREAD..START_SPREAD).into()));
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let state = integrate(self.state, action.index() as f64 - 1.0);
        let [shoulder, elbow] = [0, 1].map(|joint| libm::remainder(state[joint], TAU));
        let [shoulder_spin, elbow_spin] =
            [0, 1].map(|joint| state[2 + joint].clamp(-SPIN_LIMITS[joint], SPIN_LIMITS[joint]));
        *self = Self::at([shoulder, elbow, shoulder_spin, elbow_spin]);

        let high_enough = -libm::cos(shoulder) - libm::cos(shoulder + elbow) > GOAL_HEIGHT;
        let reward = if high_enough { 0.0 } else { -1.0 };
        Step { reward, status: Status::terminated_if(high_enough) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.observation)
    }

    fn scenery(&self) -> Option<Scenery> {
        let line = PICTURE_SIDE / 2.0 - LINK_PIXELS * GOAL_HEIGHT as f32;
        let shapes = vec![
            Shape::rectangle([0.0, 0.0], [PICTURE_SIDE, line], [212, 238, 218]),
            Shape::bar([0.0, line], [PICTURE_SIDE, line], 6.0, GREEN),
        ];
        Some(Scenery { size: [PICTURE_SIDE; 2], seconds_per_step: 0.08, background: SKY, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        let link_end = |[x, y]: Point, angle: f64| {
            let (sin, cos) = libm::sincosf(angle as f32);
            [x + LINK_PIXELS * sin, y + LINK_PIXELS * cos]
        };
        let shoulder = [PICTURE_SIDE / 2.0; 2];
        let elbow = link_end(shoulder, self.state[0]);
        let tip = link_end(elbow, self.state[0] + self.state[1]);
        vec![
            Shape::bar(shoulder, elbow, 22.0, BLUE),
            Shape::bar(elbow, tip, 22.0, ORANGE),
            Shape::circle(tip, 11.0, ORANGE),
            Shape::circle(shoulder, 14.0, INK),
            Shape::circle(elbow, 14.0, INK),
        ]
    }
}
