//! Snake-v0: eat fruit and grow, seeing the board as a picture.

use rand::RngExt;

use crate::drawing::sketch::{Board, GRASS, GREEN, RED, walker};
use crate::{Env, Field, Record, Scenery, Shape, Space, Spec, Status, Step, Stream, Value};

const SIDE: usize = 10;
const CELLS: usize = SIDE * SIDE;
const FIRST_LENGTH: usize = 3;
/// Steps without a fruit. A tour of the whole board takes no more.
const MOST_HUNGER: usize = CELLS;
const STEP_LIMIT: u64 = 2_000;

const CHANNELS: usize = 4;
const HEAD: usize = 0;
const BODY: usize = 1;
const NECK: usize = 2;
const FRUIT: usize = 3;

/// Rows and columns, clockwise from up.
const HEADINGS: [[isize; 2]; 4] = [[-1, 0], [0, 1], [1, 0], [0, -1]];

const BOARD: Board = Board { columns: SIDE, cell_size: [44.0; 2] };

/// A snake on a 10x10 board. Actions 0 to 2 turn left, go straight on and turn right.
///
/// A fruit pays 1 and adds a cell. The picture's four channels, which come last, mark the head, the
/// rest of the body, the cell behind the head, and the fruit.
#[derive(Clone, Debug, PartialEq)]
pub struct Snake {
    seen: Record,
    /// For each cell of the body, the next one towards the head.
    ahead: [u8; CELLS],
    head: usize,
    neck: usize,
    tail: usize,
    length: usize,
    heading: usize,
    fruit: usize,
    hunger: usize,
}

impl Default for Snake {
    fn default() -> Self {
        let mut snake = Self {
            seen: Record::new(&fields()),
            ahead: [0; CELLS],
            head: 0,
            neck: 0,
            tail: 0,
            length: 0,
            heading: 0,
            fruit: 0,
            hunger: 0,
        };
        snake.hatch(4 * SIDE + 4, 1);
        snake.place_fruit(0);
        snake
    }
}

fn fields() -> Vec<Field> {
    vec![Field::bytes("", &[SIDE, SIDE, CHANNELS]).within(0.0, 1.0)]
}

/// `None` past a wall.
fn neighbour(cell: usize, heading: usize) -> Option<usize> {
    let moved = |place: usize, by| place.checked_add_signed(by).filter(|&place| place < SIDE);
    let [down, across] = HEADINGS[heading];
    Some(moved(cell / SIDE, down)? * SIDE + moved(cell % SIDE, across)?)
}

impl Snake {
    fn pixels(&mut self) -> &mut [[u8; CHANNELS]] {
        self.seen.bytes_mut("").as_chunks_mut().0
    }

    /// Clears the board, and lays a straight snake from `tail`.
    fn hatch(&mut self, tail: usize, heading: usize) {
        self.pixels().fill([0; CHANNELS]);
        (self.head, self.neck, self.tail) = (tail, tail, tail);
        (self.heading, self.length, self.hunger) = (heading, FIRST_LENGTH, 0);
        for _ in 1..FIRST_LENGTH {
            self.stretch(neighbour(self.head, heading).expect("it starts away from the walls"));
        }
    }

    fn stretch(&mut self, target: usize) {
        let (head, neck) = (self.head, self.neck);
        let pixels = self.pixels();
        pixels[neck][NECK] = 0;
        (pixels[head][HEAD], pixels[head][BODY], pixels[head][NECK]) = (0, 1, 1);
        (pixels[target][HEAD], pixels[target][FRUIT]) = (1, 0);
        self.ahead[head] = target as u8;
        (self.head, self.neck) = (target, head);
    }

    /// Puts the fruit on the free cell that has `skipped` free ones before it.
    fn place_fruit(&mut self, skipped: usize) {
        let pixels = self.pixels();
        let mut free = (0..CELLS).filter(|&cell| pixels[cell] == [0; CHANNELS]);
        let fruit = free.nth(skipped).expect("so many cells are free");
        pixels[fruit][FRUIT] = 1;
        self.fruit = fruit;
    }
}

impl Env for Snake {
    fn spec(&self) -> Spec {
        let (observations, actions) = (Space::Fields(fields()), Space::Discrete(3));
        Spec { observations, actions, step_limit: STEP_LIMIT }
    }

    fn reset(&mut self, stream: &mut Stream) {
        // The head then has at least one free cell before it.
        let [row, column] = [(); 2].map(|()| stream.random_range(3..SIDE - 3));
        self.hatch(row * SIDE + column, stream.random_range(0..HEADINGS.len()));
        self.place_fruit(stream.random_range(0..CELLS - self.length));
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        self.heading = (self.heading + HEADINGS.len() + action.index() - 1) % HEADINGS.len();
        let tail = self.tail;
        // The tail leaves its cell in the same step.
        let target = neighbour(self.head, self.heading)
            .filter(|&target| target == tail || self.pixels()[target][BODY] == 0);
        let Some(target) = target else { return Step { reward: 0.0, status: Status::Terminated } };
        if target == self.fruit {
            self.stretch(target);
            (self.length, self.hunger) = (self.length + 1, 0);
            if self.length < CELLS {
                self.place_fruit(stream.random_range(0..CELLS - self.length));
            }
            return Step { reward: 1.0, status: Status::terminated_if(self.length == CELLS) };
        }
        self.pixels()[tail][BODY] = 0;
        self.tail = self.ahead[tail].into();
        self.stretch(target);
        self.hunger += 1;
        // Hunger is not in the picture, so the state keeps its value.
        let status = if self.hunger < MOST_HUNGER { Status::Running } else { Status::Truncated };
        Step { reward: 0.0, status }
    }

    fn observation(&self) -> Value<'_> {
        self.seen.value()
    }

    fn scenery(&self) -> Option<Scenery> {
        let shapes = (0..CELLS).map(|cell| BOARD.tile(cell, [222, 239, 210])).collect();
        let size = BOARD.at(CELLS - 1, [1.0, 1.0]);
        Some(Scenery { size, seconds_per_step: 0.1, background: GRASS, shapes })
    }

    fn figures(&self) -> Vec<Shape> {
        // A shape for every cell, so that their number is fixed and few change in a step.
        let hidden = |cell| Shape::rectangle(BOARD.centre(cell), [0.0; 2], GREEN);
        let mut shapes = Vec::from_iter((0..CELLS).map(hidden));
        let mut cell = self.tail;
        while cell != self.head {
            let next = usize::from(self.ahead[cell]);
            let [left, top] = BOARD.at(cell.min(next), [0.16; 2]);
            let [right, bottom] = BOARD.at(cell.max(next), [0.84; 2]);
            shapes[cell] = Shape::rectangle([left, top], [right - left, bottom - top], GREEN);
            cell = next;
        }
        shapes.push(Shape::circle(BOARD.centre(self.fruit), 14.0, RED));
        shapes.extend(walker(BOARD.centre(self.head), 21.0, [28, 118, 70]));
        shapes
    }
}
