//! Taxi-v4: fetch a passenger and deliver them, the task of Dietterich (2000).

use rand::RngExt;

use crate::drawing::sketch::{
    BLUE, Board, GOLD, GREEN, GREY, INK, ORANGE, RED, SKY, flag, polygon, walker,
};
use crate::{Colour, Env, Model, Move, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const SIDE: usize = 5;
const CELLS: usize = SIDE * SIDE;
/// The cells of the red, green, yellow and blue stands.
const STANDS: [usize; 4] = [0, 4, 20, 23];
/// The passenger's place when it is not one of the stands.
const ABOARD: usize = STANDS.len();
const PLACES: usize = ABOARD + 1;
const STATES: usize = CELLS * PLACES * STANDS.len();
/// The cells that have a wall on their east side.
const WALLED: [usize; 6] = [1, 6, 15, 17, 20, 22];

const BOARD: Board = Board { columns: SIDE, cell_size: [92.0; 2] };
const STAND_COLOURS: [Colour; 4] = [RED, GREEN, ORANGE, BLUE];

/// A taxi in a 5x5 town. Actions 0 to 5 go south, north, east and west, pick up and drop off.
///
/// A delivery pays 20, a misplaced pick-up or drop-off costs 10, and any other step costs 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Taxi {
    cell: usize,
    /// A stand, or `ABOARD`.
    passenger: usize,
    /// A stand.
    destination: usize,
}

impl Taxi {
    fn from_index(index: usize) -> Self {
        let (rest, destination) = (index / STANDS.len(), index % STANDS.len());
        Self { cell: rest / PLACES, passenger: rest % PLACES, destination }
    }

    fn index(self) -> usize {
        (self.cell * PLACES + self.passenger) * STANDS.len() + self.destination
    }

    fn is_waiting(self) -> bool {
        self.passenger != ABOARD && self.passenger != self.destination
    }

    fn act(&mut self, action: usize) -> Step {
        let open_to_east = |cell: usize| cell % SIDE + 1 < SIDE && !WALLED.contains(&cell);
        let stand = STANDS.iter().position(|&stand| stand == self.cell);
        match (action, stand) {
            (0, _) if self.cell + SIDE < CELLS => self.cell += SIDE,
            (1, _) if self.cell >= SIDE => self.cell -= SIDE,
            (2, _) if open_to_east(self.cell) => self.cell += 1,
            (3, _) if self.cell > 0 && open_to_east(self.cell - 1) => self.cell -= 1,
            (0..=3, _) => {}
            (4, Some(stand)) if self.passenger == stand => self.passenger = ABOARD,
            (5, Some(stand)) if self.passenger == ABOARD => {
                self.passenger = stand;
                if stand == self.destination {
                    return Step { reward: 20.0, status: Status::Terminated };
                }
            }
            _ => return Step { reward: -10.0, status: Status::Running },
        }
        Step { reward: -1.0, status: Status::Running }
    }
}

impl Env for Taxi {
    fn spec(&self) -> Spec {
        Spec { observations: Space::Discrete(STATES), actions: Space::Discrete(6), step_limit: 200 }
    }

    fn reset(&mut self, stream: &mut Stream) {
        let (cell, passenger) = (stream.random_range(0..CELLS), stream.random_range(0..ABOARD));
        let destination = (passenger + stream.random_range(1..STANDS.len())) % STANDS.len();
        *self = Self { cell, passenger, destination };
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        self.act(action.index())
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(self.index())
    }

    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }

    fn scenery(&self) -> Option<Scenery> {
        let mut shapes: Vec<_> = (0..CELLS).map(|cell| BOARD.tile(cell, [226, 231, 237])).collect();
        for (stand, colour) in STANDS.into_iter().zip(STAND_COLOURS) {
            shapes.push(BOARD.tile(stand, colour.map(|channel| 153 + channel / 5 * 2)));
        }
        let wall =
            |cell| Shape::bar(BOARD.at(cell, [1.0, 0.0]), BOARD.at(cell, [1.0; 2]), 12.0, INK);
        shapes.extend(WALLED.map(wall));
        let size = BOARD.at(CELLS - 1, [1.0, 1.0]);
        Some(Scenery { size, seconds_per_step: 0.3, background: GREY, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        let at = |place| BOARD.at(self.cell, place);
        let part = |corners: [_; 4], colour| polygon(corners.map(at), colour);
        let foot = BOARD.at(STANDS[self.destination], [0.2, 0.66]);
        let mut shapes = Vec::from(flag(foot, 54.0, STAND_COLOURS[self.destination]));
        shapes.extend([
            part([[0.2, 0.56], [0.3, 0.28], [0.7, 0.28], [0.8, 0.56]], GOLD),
            part([[0.29, 0.54], [0.35, 0.34], [0.65, 0.34], [0.71, 0.54]], SKY),
            part([[0.1, 0.54], [0.9, 0.54], [0.9, 0.8], [0.1, 0.8]], GOLD),
            part([[0.1, 0.62], [0.9, 0.62], [0.9, 0.66], [0.1, 0.66]], INK),
            Shape::circle(at([0.28, 0.8]), 9.0, INK),
            Shape::circle(at([0.72, 0.8]), 9.0, INK),
        ]);
        let passenger = match STANDS.get(self.passenger) {
            Some(&stand) => BOARD.at(stand, [0.74, 0.26]),
            None => at([0.5, 0.42]),
        };
        shapes.extend(walker(passenger, 17.0, [140, 84, 190]));
        shapes
    }
}

impl Model for Taxi {
    fn starts(&self) -> Vec<usize> {
        (0..STATES).filter(|&index| Self::from_index(index).is_waiting()).collect()
    }

    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move)) {
        let mut taxi = Self::from_index(state);
        let step = taxi.act(action);
        visit(Move { probability: 1.0, cell: taxi.index(), step });
    }
}
