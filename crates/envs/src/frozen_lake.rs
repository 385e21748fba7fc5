//! FrozenLake-v1 and FrozenLake8x8-v1: cross the ice to the goal without falling in.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{Env, Space, Spec, Status, Step, Stream, Value};

const DIRECTIONS: usize = 4;
const SMALL: [&str; 4] = ["SFFF", "FHFH", "FFFH", "HFFG"];
const LARGE: [&str; 8] = [
    "SFFFFFFF", "FFFFFFFF", "FFFHFFFF", "FFFFFHFF", "FFFHFFFF", "FHHFFFHF", "FHFFHFHF", "FFFHFFFG",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Tile {
    Ice,
    Hole,
    Goal,
}

/// One way in which an action can turn out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// The chance of it.
    pub probability: f64,
    /// The cell that it ends in.
    pub cell: usize,
    /// Its reward, and whether it ends the episode.
    pub step: Step,
}

/// A grid whose cells are numbered row by row. Actions 0 to 3 go left, down, right and up.
///
/// On slippery ice the agent goes the chosen way or to either side of it, a third of the time each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrozenLake {
    tiles: Vec<Tile>,
    width: usize,
    slippery: bool,
    step_limit: u64,
    cell: usize,
}

impl FrozenLake {
    /// The 4x4 lake of FrozenLake-v1.
    pub fn small(slippery: bool) -> Self {
        Self::new(&SMALL, slippery, 100)
    }

    /// The 8x8 lake of FrozenLake8x8-v1.
    pub fn large(slippery: bool) -> Self {
        Self::new(&LARGE, slippery, 200)
    }

    fn new(rows: &[&str], slippery: bool, step_limit: u64) -> Self {
        let tiles = rows.iter().flat_map(|row| row.chars()).map(|letter| match letter {
            'H' => Tile::Hole,
            'G' => Tile::Goal,
            _ => Tile::Ice,
        });
        Self { tiles: tiles.collect(), width: rows[0].len(), slippery, step_limit, cell: 0 }
    }

    /// Everything that `action` can lead to from `cell`. Holes and the goal lead only to themselves.
    pub fn moves(&self, cell: usize, action: usize) -> impl ExactSizeIterator<Item = Move> {
        let on_ice = self.tiles[cell] == Tile::Ice;
        let (first, count) =
            if on_ice && self.slippery { (action + DIRECTIONS - 1, 3) } else { (action, 1) };
        (first..first + count).map(move |direction| {
            let next = if on_ice { self.neighbour(cell, direction % DIRECTIONS) } else { cell };
            let step = Step {
                reward: f64::from(on_ice && self.tiles[next] == Tile::Goal),
                status: Status::terminated_if(self.tiles[next] != Tile::Ice),
            };
            Move { probability: 1.0 / count as f64, cell: next, step }
        })
    }

    fn neighbour(&self, cell: usize, direction: usize) -> usize {
        let column = cell % self.width;
        match direction {
            0 if column > 0 => cell - 1,
            1 if cell + self.width < self.tiles.len() => cell + self.width,
            2 if column + 1 < self.width => cell + 1,
            3 if cell >= self.width => cell - self.width,
            _ => cell,
        }
    }
}

impl Env for FrozenLake {
    fn spec(&self) -> Spec {
        Spec {
            observations: Space::Discrete(self.tiles.len()),
            actions: Space::Discrete(DIRECTIONS),
            step_limit: self.step_limit,
        }
    }

    fn reset(&mut self, _: &mut Stream) {
        self.cell = 0;
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        let chosen = {
            let mut moves = self.moves(self.cell, action.index());
            let choice = stream.random_range(0..moves.len());
            moves.nth(choice).expect("the choice is below the count")
        };
        self.cell = chosen.cell;
        chosen.step
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(self.cell)
    }
}
