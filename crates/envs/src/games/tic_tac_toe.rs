//! TicTacToe-v0: move first against an opponent who plays at random.

use rand::RngExt;

use crate::drawing::sketch::{BLUE, Board, INK, RED, SKY, polygon};
use crate::{
    Env, Field, Model, Move, Record, Scenery, Shape, Space, Spec, Status, Step, Stream, Value,
};

const CELLS: usize = 9;
const EMPTY: u8 = 0;
const AGENT: u8 = 1;
const OPPONENT: u8 = 2;
const MARKS: usize = 3;
const LINES: [[usize; 3]; 8] =
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];

const BOARD: Board = Board { columns: 3, cell_size: [130.0; 2] };

/// Noughts and crosses. An action marks that cell, counted row by row, and the opponent answers in
/// the same step, on any free cell with equal chance.
///
/// The field `board` has 0 for a free cell, 1 for the agent's and 2 for the opponent's, and the mask
/// allows the free ones. A win pays 1, a draw 0 and a loss -1.
#[derive(Clone, Debug, PartialEq)]
pub struct TicTacToe {
    position: Position,
    seen: Record,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Position([u8; CELLS]);

impl Position {
    fn from_index(mut index: usize) -> Self {
        let mut marks = [EMPTY; CELLS];
        for mark in marks.iter_mut().rev() {
            (*mark, index) = ((index % MARKS) as u8, index / MARKS);
        }
        Self(marks)
    }

    fn index(self) -> usize {
        self.0.iter().fold(0, |index, &mark| index * MARKS + usize::from(mark))
    }

    fn free_cells(self) -> impl Iterator<Item = usize> {
        (0..CELLS).filter(move |&cell| self.0[cell] == EMPTY)
    }

    /// The position after `player` has marked `cell`, and what that means for the agent.
    fn marked(mut self, cell: usize, player: u8) -> (Self, Step) {
        self.0[cell] = player;
        let has_won = LINES.iter().any(|line| line.iter().all(|&cell| self.0[cell] == player));
        let reward = match (has_won, player) {
            (false, _) => 0.0,
            (true, AGENT) => 1.0,
            (true, _) => -1.0,
        };
        (self, Step { reward, status: Status::terminated_if(has_won || !self.0.contains(&EMPTY)) })
    }
}

fn fields() -> Vec<Field> {
    vec![Field::categories("board", &[MARKS; CELLS]), Field::mask(CELLS)]
}

impl Default for TicTacToe {
    fn default() -> Self {
        let mut game = Self { position: Position::default(), seen: Record::new(&fields()) };
        game.show(Position::default());
        game
    }
}

impl TicTacToe {
    fn show(&mut self, position: Position) {
        self.position = position;
        self.seen.integers_mut("board").copy_from_slice(&position.0.map(i64::from));
        let free = position.0.map(|mark| u8::from(mark == EMPTY));
        self.seen.bytes_mut(Field::MASK).copy_from_slice(&free);
    }
}

impl Env for TicTacToe {
    fn spec(&self) -> Spec {
        let (observations, actions) = (Space::Fields(fields()), Space::Discrete(CELLS));
        Spec { observations, actions, step_limit: CELLS.div_ceil(2) as u64 }
    }

    fn reset(&mut self, _: &mut Stream) {
        self.show(Position::default());
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        let (mut position, mut step) = self.position.marked(action.index(), AGENT);
        if step.status == Status::Running {
            let skipped = stream.random_range(0..position.free_cells().count());
            let answer = position.free_cells().nth(skipped).expect("so many cells are free");
            (position, step) = position.marked(answer, OPPONENT);
        }
        self.show(position);
        step
    }

    fn observation(&self) -> Value<'_> {
        self.seen.value()
    }

    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }

    fn scenery(&self) -> Option<Scenery> {
        let shapes = (0..CELLS).map(|cell| BOARD.tile(cell, SKY)).collect();
        let size = BOARD.at(CELLS - 1, [1.0, 1.0]);
        Some(Scenery { size, seconds_per_step: 0.8, background: INK, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        const STROKE: [[f32; 2]; 4] = [[-42.0, -30.0], [-30.0, -42.0], [42.0, 30.0], [30.0, 42.0]];
        // Every cell has a nought and a cross, of no size until they are played.
        let marks = self.position.0.into_iter().enumerate().flat_map(|(cell, mark)| {
            let centre @ [x, y] = BOARD.centre(cell);
            let [cross, nought] = [AGENT, OPPONENT].map(|player| f32::from(mark == player));
            let stroke = |slant: f32| {
                polygon(STROKE.map(|[dx, dy]| [x + cross * slant * dx, y + cross * dy]), BLUE)
            };
            let disc = |radius: f32, colour| Shape::circle(centre, nought * radius, colour);
            [disc(43.0, RED), disc(27.0, SKY), stroke(1.0), stroke(-1.0)]
        });
        marks.collect()
    }
}

impl Model for TicTacToe {
    fn starts(&self) -> Vec<usize> {
        vec![Position::default().index()]
    }

    fn allows(&self, state: usize, action: usize) -> bool {
        Position::from_index(state).0[action] == EMPTY
    }

    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move)) {
        let (position, step) = Position::from_index(state).marked(action, AGENT);
        if step.status != Status::Running {
            return visit(Move { probability: 1.0, cell: position.index(), step });
        }
        let probability = 1.0 / position.free_cells().count() as f64;
        for answer in position.free_cells() {
            let (next, step) = position.marked(answer, OPPONENT);
            visit(Move { probability, cell: next.index(), step });
        }
    }
}
