//! TMaze-v0: remember a cue along a corridor, after the task of Bakker (2001).

use rand::RngExt;

use crate::drawing::sketch::{BLUE, GOLD, GREEN, GREY, INK, SKY, flag, polygon, walker};
use crate::{Env, OptionError, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const MOST_LENGTH: usize = 100_000;

/// The side of the start, the junction and each arm in the picture.
const ROOM: f32 = 70.0;
const START: f32 = 60.0;
const JUNCTION: f32 = 580.0;
const MIDDLE: f32 = 130.0;

/// A corridor that ends in two arms. The walker moves along it whatever the action, and at the
/// junction action 0 takes the upper arm and 1 the lower.
///
/// The observation is three flags: the goal is up, the goal is down, this is the junction. The first
/// two show only at the start. The goal's arm pays 1 and the other -1, so no memory scores 0.
#[derive(Clone, Debug, PartialEq)]
pub struct TMaze {
    length: usize,
    walked: usize,
    goal: usize,
    taken: Option<usize>,
    seen: [f32; 3],
}

impl TMaze {
    /// With `length` steps from the cue to the junction, from 1 to 100,000.
    pub fn new(length: usize) -> Result<Self, OptionError> {
        if !(1..=MOST_LENGTH).contains(&length) {
            let problem = format!("is {length}, but must be from 1 to {MOST_LENGTH}");
            return Err(OptionError::new("length", problem));
        }
        Ok(Self { length, walked: 0, goal: 0, taken: None, seen: [1.0, 0.0, 0.0] })
    }
}

/// Which way an arm lies, as a sign of the picture's second coordinate.
fn side(arm: usize) -> f32 {
    [-1.0, 1.0][arm]
}

impl Env for TMaze {
    fn spec(&self) -> Spec {
        let observations = Space::Box { low: vec![0.0; 3], high: vec![1.0; 3] };
        Spec { observations, actions: Space::Discrete(2), step_limit: self.length as u64 + 1 }
    }

    fn reset(&mut self, stream: &mut Stream) {
        (self.walked, self.goal, self.taken) = (0, stream.random_range(0..2), None);
        self.seen = [0.0; 3];
        self.seen[self.goal] = 1.0;
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        self.seen = [0.0; 3];
        if self.walked < self.length {
            self.walked += 1;
            self.seen[2] = f32::from(self.walked == self.length);
            return Step { reward: 0.0, status: Status::Running };
        }
        self.taken = Some(action.index());
        let reward = if action.index() == self.goal { 1.0 } else { -1.0 };
        Step { reward, status: Status::Terminated }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.seen)
    }

    fn scenery(&self) -> Option<Scenery> {
        let half = ROOM / 2.0;
        let shapes = vec![
            Shape::bar([START, MIDDLE], [JUNCTION, MIDDLE], ROOM, SKY),
            Shape::rectangle([JUNCTION - half, MIDDLE - 3.0 * half], [ROOM, 3.0 * ROOM], SKY),
            Shape::rectangle([START - half, MIDDLE - half], [ROOM; 2], GOLD),
        ];
        let seconds_per_step = (3.0 / self.length as f32).clamp(0.02, 0.3);
        let size = [JUNCTION + START, 2.0 * MIDDLE];
        Some(Scenery { size, seconds_per_step, background: GREY, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        let towards = side(self.goal);
        // The sign shrinks to nothing once the walker can no longer see it.
        let reach = if self.walked == 0 { 20.0 } else { 0.0 };
        let sign = [[-1.0, -towards], [1.0, -towards], [0.0, towards]]
            .map(|[x, y]| [START + reach * x, MIDDLE - ROOM + reach * y]);
        let mut shapes = vec![polygon(sign, INK)];
        shapes.extend(flag([JUNCTION - 12.0, MIDDLE + towards * ROOM + 24.0], 48.0, GREEN));
        let x = START + (JUNCTION - START) * self.walked as f32 / self.length as f32;
        shapes.extend(walker([x, MIDDLE + ROOM * self.taken.map_or(0.0, side)], 22.0, BLUE));
        shapes
    }
}
