//! The map of a frozen lake: a rectangle of cells in which every start has a way to a goal.

use std::collections::VecDeque;
use std::sync::Arc;

use rand::{RngExt, SeedableRng};
use serde::{Deserialize, Serialize};

use super::text::{MAX_CELLS, Rows};
use crate::{OptionError, Stream};

const MAX_SIDE: usize = MAX_CELLS.isqrt();

/// A rectangle of `S` (start), `F` (frozen), `H` (hole) and `G` (goal). Clones share their cells.
///
/// It displays, and serialises, as one line of capitals for each row.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct LakeMap(Arc<Layout>);

#[derive(Debug, PartialEq, Eq)]
struct Layout {
    width: usize,
    letters: Vec<u8>,
    /// For each cell, where left, down, right and up lead: a step then needs no division.
    neighbours: Vec<[u32; 4]>,
    starts: Vec<usize>,
    /// For each start, the fewest moves to a goal.
    paths: Vec<u64>,
    longest_path: u64,
}

impl LakeMap {
    /// Reads a map of up to 250,000 cells, one row to a line.
    ///
    /// Letter case, spaces, blank lines and the kind of line ending do not matter, and the rows may
    /// be written as a Python list or as CSV.
    pub fn parse(text: &str) -> Result<Self, OptionError> {
        Rows::read(text).and_then(Self::survey).map_err(|problem| OptionError::new("map", problem))
    }

    /// A square map from the top left to the bottom right, each cell a hole with the chance
    /// `holes`.
    ///
    /// If the holes leave no way through, the fewest that open one are frozen over.
    pub fn random(size: usize, holes: f64, seed: u64) -> Result<Self, OptionError> {
        if !(2..=MAX_SIDE).contains(&size) {
            let problem = format!("is {size}, but must be from 2 to {MAX_SIDE}");
            return Err(OptionError::new("map_size", problem));
        }
        if !(0.0..1.0).contains(&holes) {
            let problem = format!("is {holes}, but must be at least 0 and below 1");
            return Err(OptionError::new("map_holes", problem));
        }
        let mut stream = Stream::seed_from_u64(seed);
        let draw = |_| if stream.random::<f64>() < holes { b'H' } else { b'F' };
        let mut letters: Vec<u8> = (0..size * size).map(draw).collect();
        (letters[0], letters[size * size - 1]) = (b'S', b'G');
        freeze_a_way(&mut letters, size);
        let rows = Rows { width: size, letters, lines: (1..=size).collect() };
        Ok(Self::survey(rows).expect("a way was frozen"))
    }

    fn survey(Rows { width, letters, lines }: Rows) -> Result<Self, String> {
        let cells_of = |letter| -> Vec<usize> {
            (0..letters.len()).filter(|&cell| letters[cell] == letter).collect()
        };
        let (starts, goals) = (cells_of(b'S'), cells_of(b'G'));
        if starts.is_empty() {
            return Err("the map has no start (S)".into());
        }
        if goals.is_empty() {
            return Err("the map has no goal (G)".into());
        }
        let neighbours = neighbour_table(width, letters.len());
        let distances = distances_to(&goals, &letters, &neighbours);
        let blocked = |start: usize| {
            let from = format!("be reached from the start on line {}", lines[start / width]);
            match goals[..] {
                [goal] => format!("the goal on line {} cannot {from}", lines[goal / width]),
                _ => format!("no goal can {from}"),
            }
        };
        let paths = starts.iter().map(|&start| distances[start].ok_or_else(|| blocked(start)));
        let paths = paths.collect::<Result<Vec<_>, _>>()?;
        let longest_path = paths.iter().copied().fold(0, u64::max);
        Ok(Self(Arc::new(Layout { width, letters, neighbours, starts, paths, longest_path })))
    }

    /// The number of columns.
    pub fn width(&self) -> usize {
        self.0.width
    }

    /// The letter of each cell, row by row.
    #[inline]
    pub fn letters(&self) -> &[u8] {
        &self.0.letters
    }

    /// The fewest moves that reach a goal; with several starts, from the farthest.
    pub fn shortest_path(&self) -> u64 {
        self.0.longest_path
    }

    pub(crate) fn starts(&self) -> &[usize] {
        &self.0.starts
    }

    pub(crate) fn paths(&self) -> &[u64] {
        &self.0.paths
    }

    #[inline]
    pub(crate) fn neighbour(&self, cell: usize, direction: usize) -> usize {
        self.0.neighbours[cell][direction] as usize
    }

    /// Where left, down, right and up lead from `cell`. A move off the map stays in place.
    #[inline]
    pub(crate) fn neighbours(&self, cell: usize) -> [usize; 4] {
        self.0.neighbours[cell].map(|neighbour| neighbour as usize)
    }
}

fn neighbour_table(width: usize, cells: usize) -> Vec<[u32; 4]> {
    let around = |cell: usize| {
        let column = cell % width;
        let left = if column > 0 { cell - 1 } else { cell };
        let down = if cell + width < cells { cell + width } else { cell };
        let right = if column + 1 < width { cell + 1 } else { cell };
        let up = cell.checked_sub(width).unwrap_or(cell);
        [left, down, right, up].map(|neighbour| neighbour as u32)
    };
    (0..cells).map(around).collect()
}

/// For each cell, the fewest moves to one of `goals` that avoid the holes.
fn distances_to(goals: &[usize], letters: &[u8], neighbours: &[[u32; 4]]) -> Vec<Option<u64>> {
    let mut distances = vec![None; letters.len()];
    let mut queue: VecDeque<_> = goals.iter().map(|&goal| (goal, 0)).collect();
    while let Some((cell, distance)) = queue.pop_front() {
        if letters[cell] != b'H' && distances[cell].is_none() {
            distances[cell] = Some(distance);
            queue.extend(neighbours[cell].map(|next| (next as usize, distance + 1)));
        }
    }
    distances
}

/// Turns to ice the fewest holes that join the first cell to the last.
fn freeze_a_way(letters: &mut [u8], width: usize) {
    let neighbours = neighbour_table(width, letters.len());
    let mut came_from = vec![None; letters.len()];
    // Ice goes to the front of the queue, so cells are reached in order of the holes crossed.
    let mut queue = VecDeque::from([0]);
    while let Some(cell) = queue.pop_front() {
        for next in neighbours[cell].map(|next| next as usize) {
            if next != 0 && came_from[next].is_none() {
                came_from[next] = Some(cell);
                if letters[next] == b'H' { queue.push_back(next) } else { queue.push_front(next) }
            }
        }
    }
    for cell in std::iter::successors(Some(letters.len() - 1), |&cell| came_from[cell]) {
        if letters[cell] == b'H' {
            letters[cell] = b'F';
        }
    }
}

impl std::fmt::Display for LakeMap {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mut rows = self.letters().chunks(self.width());
        rows.try_for_each(|row| writeln!(f, "{}", row.escape_ascii()))
    }
}

impl From<LakeMap> for String {
    fn from(map: LakeMap) -> Self {
        map.to_string()
    }
}

impl TryFrom<String> for LakeMap {
    type Error = OptionError;

    fn try_from(text: String) -> Result<Self, OptionError> {
        Self::parse(&text)
    }
}
