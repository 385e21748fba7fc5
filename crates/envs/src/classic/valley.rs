//! The valley that both mountain cars drive in: its physics (Moore, 1990) and its picture.

use rand::RngExt;

use crate::drawing::sketch::{GOLD, GRASS, GREY, INK, RED, SKY, flag, polygon};
use crate::{Point, Scenery, Shape, Space, Stream};

const LEFT_WALL: f64 = -1.2;
const RIGHT_WALL: f64 = 0.6;
const SPEED_LIMIT: f64 = 0.07;
const GRAVITY: f64 = 0.0025;

const PICTURE: Point = [600.0, 380.0];
const PIXELS_PER_UNIT: f32 = 290.0;
/// Room for the car beyond each wall.
const MARGIN: f32 = (PICTURE[0] - PIXELS_PER_UNIT * (RIGHT_WALL - LEFT_WALL) as f32) / 2.0;
const HILL_HEIGHT: f32 = 0.45;

pub fn observations() -> Space {
    Space::Box {
        low: vec![LEFT_WALL as f32, -SPEED_LIMIT as f32],
        high: vec![RIGHT_WALL as f32, SPEED_LIMIT as f32],
    }
}

/// At rest, near the bottom.
pub fn start(stream: &mut Stream) -> [f64; 2] {
    [stream.random_range(-0.6..-0.4), 0.0]
}

/// The position and velocity one step later, with the engine adding `push` to the velocity.
pub fn drive([position, velocity]: [f64; 2], push: f64) -> [f64; 2] {
    let change = push - GRAVITY * libm::cos(3.0 * position);
    let velocity = (velocity + change).clamp(-SPEED_LIMIT, SPEED_LIMIT);
    let position = (position + velocity).clamp(LEFT_WALL, RIGHT_WALL);
    [position, if position == LEFT_WALL { velocity.max(0.0) } else { velocity }]
}

pub fn has_arrived([position, velocity]: [f64; 2], goal: f64) -> bool {
    position >= goal && velocity >= 0.0
}

fn ground(position: f32) -> Point {
    let height = HILL_HEIGHT * libm::sinf(3.0 * position);
    [MARGIN + PIXELS_PER_UNIT * (position - LEFT_WALL as f32), 220.0 - PIXELS_PER_UNIT * height]
}

pub fn scenery(goal: f64) -> Scenery {
    let [width, height] = PICTURE;
    let positions = (0..=width as u16)
        .step_by(10)
        .map(|x| LEFT_WALL as f32 + (f32::from(x) - MARGIN) / PIXELS_PER_UNIT);
    let land = |depth: f32, colour| {
        let surface = positions.clone().map(ground).map(|[x, y]| [x, y + depth]);
        polygon(surface.chain([[width, height], [0.0, height]]), colour)
    };
    let mut shapes = vec![Shape::circle([210.0, 70.0], 30.0, GOLD)];
    shapes.extend(flag(ground(goal as f32), 64.0, RED));
    shapes.extend([land(0.0, [96, 160, 104]), land(12.0, GRASS)]);
    Scenery { size: PICTURE, seconds_per_step: 0.03, background: SKY, shapes }
}

pub fn car(position: f32) -> Vec<Shape> {
    let [x, y] = ground(position);
    let (sin, cos) = libm::sincosf(libm::atanf(3.0 * HILL_HEIGHT * libm::cosf(3.0 * position)));
    let place = |[ahead, up]: Point| [x + ahead * cos - up * sin, y - ahead * sin - up * cos];
    let body = [[-28.0, 9.0], [-28.0, 25.0], [28.0, 23.0], [28.0, 9.0]];
    let cabin = [[-20.0, 22.0], [-15.0, 38.0], [7.0, 38.0], [17.0, 22.0]];
    let window = [[-14.0, 25.0], [-11.0, 34.0], [5.0, 34.0], [10.0, 25.0]];
    let parts = [(body, RED), (cabin, RED), (window, SKY)];
    let mut shapes = Vec::from(parts.map(|(corners, colour)| polygon(corners.map(place), colour)));
    for wheel in [[-16.0, 8.0], [16.0, 8.0]].map(place) {
        shapes.extend([Shape::circle(wheel, 8.0, INK), Shape::circle(wheel, 3.0, GREY)]);
    }
    shapes
}
