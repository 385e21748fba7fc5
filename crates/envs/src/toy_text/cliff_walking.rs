//! CliffWalking-v1: example 6.6 of Sutton and Barto's book.

use crate::drawing::sketch::{Board, GRASS, INK, RED, polygon, walker};
use crate::{Env, Grid, Model, Move, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const WIDTH: usize = 12;
const CELLS: usize = 4 * WIDTH;
const START: usize = CELLS - WIDTH;
const GOAL: usize = CELLS - 1;
/// Gymnasium has none, but a greedy policy that walks in circles must still be scored.
const STEP_LIMIT: u64 = 200;

const BOARD: Board = Board { columns: WIDTH, cell_size: [50.0; 2] };

/// A 4x12 grid with a cliff between its bottom corners. Actions 0 to 3 go up, right, down and left.
///
/// Each step costs 1. A step off the cliff costs 100 and leads back to the start.
#[derive(Clone, Debug, PartialEq)]
pub struct CliffWalking {
    cell: usize,
}

impl Default for CliffWalking {
    fn default() -> Self {
        Self { cell: START }
    }
}

fn letter(cell: usize) -> u8 {
    match cell {
        ..START => b'F',
        START => b'S',
        GOAL => b'G',
        _ => b'H',
    }
}

fn walk(cell: usize, action: usize) -> Move {
    let target = match action {
        0 if cell >= WIDTH => cell - WIDTH,
        1 if cell % WIDTH + 1 < WIDTH => cell + 1,
        2 if cell + WIDTH < CELLS => cell + WIDTH,
        3 if !cell.is_multiple_of(WIDTH) => cell - 1,
        _ => cell,
    };
    let (cell, reward) = if letter(target) == b'H' { (START, -100.0) } else { (target, -1.0) };
    Move {
        probability: 1.0,
        cell,
        step: Step { reward, status: Status::terminated_if(cell == GOAL) },
    }
}

impl Env for CliffWalking {
    fn spec(&self) -> Spec {
        let (observations, actions) = (Space::Discrete(CELLS), Space::Discrete(4));
        Spec { observations, actions, step_limit: STEP_LIMIT }
    }

    fn reset(&mut self, _: &mut Stream) {
        self.cell = START;
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let Move { cell, step, .. } = walk(self.cell, action.index());
        self.cell = cell;
        step
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(self.cell)
    }

    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }

    fn scenery(&self) -> Option<Scenery> {
        let mut shapes: Vec<_> =
            (0..=START).map(|cell| BOARD.tile(cell, [206, 232, 190])).collect();
        let chasm = BOARD.at(0, [(GOAL - START - 1) as f32, 1.0]);
        shapes.push(Shape::rectangle(BOARD.at(START + 1, [0.0, 0.0]), chasm, INK));
        for cell in START + 1..GOAL {
            let crag = [[0.0, 0.0], [1.0, 0.0], [1.0, 0.2], [0.6, 0.5], [0.3, 0.3], [0.0, 0.2]];
            shapes.push(polygon(crag.map(|corner| BOARD.at(cell, corner)), [150, 112, 84]));
        }
        shapes.extend(BOARD.goal(GOAL));
        let size = BOARD.at(GOAL, [1.0, 1.0]);
        Some(Scenery { size, seconds_per_step: 0.25, background: GRASS, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        walker(BOARD.centre(self.cell), 19.0, RED)
    }

    fn grid(&self) -> Option<Grid> {
        let letters = (0..CELLS).map(letter).collect();
        Some(Grid { width: WIDTH, letters, arrows: ['↑', '→', '↓', '←'] })
    }
}

impl Model for CliffWalking {
    fn starts(&self) -> Vec<usize> {
        vec![START]
    }

    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move)) {
        visit(walk(state, action));
    }
}
