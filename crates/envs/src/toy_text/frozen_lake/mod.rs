//! FrozenLake-v1 and FrozenLake8x8-v1: cross the ice to the goal without falling in.

mod map;
mod picture;
mod solver;
mod text;

pub use map::LakeMap;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::options::MAX_STEP_LIMIT;
use crate::{
    Env, EnvOptions, Grid, Model, Move, OptionError, Scenery, Shape, Space, Spec, Status, Step,
    Stream, Value,
};

const DIRECTIONS: usize = 4;
const SMALL: &str = "SFFF\nFHFH\nFFFH\nHFFG";
const LARGE: &str =
    "SFFFFFFF\nFFFFFFFF\nFFFHFFFF\nFFFFFHFF\nFFFHFFFF\nFHHFFFHF\nFHFFHFHF\nFFFHFFFG";
/// A slippery move gains a third of a cell at best, and detours round holes cost as much again.
const STEPS_PER_MOVE: u64 = 7;

/// A grid whose cells are numbered row by row. Actions 0 to 3 go left, down, right and up.
///
/// On slippery ice the agent goes the chosen way or to either side of it, a third of the time each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FrozenLake {
    map: LakeMap,
    slippery: bool,
    step_limit: u64,
    cell: usize,
}

impl FrozenLake {
    /// The 4x4 lake of FrozenLake-v1.
    pub fn small(slippery: bool) -> Self {
        Self::new(LakeMap::parse(SMALL).expect("the map is valid"), slippery, 100)
    }

    /// The 8x8 lake of FrozenLake8x8-v1.
    pub fn large(slippery: bool) -> Self {
        Self::new(LakeMap::parse(LARGE).expect("the map is valid"), slippery, 200)
    }

    /// A lake of any map, whose episodes are truncated after `step_limit` steps.
    pub fn new(map: LakeMap, slippery: bool, step_limit: u64) -> Self {
        Self { cell: map.starts()[0], map, slippery, step_limit }
    }

    /// This lake, or one of the map that `options` ask for with enough steps to cross it.
    pub(crate) fn remapped(self, options: &EnvOptions) -> Result<Self, OptionError> {
        let map = chosen_map(options)?.unwrap_or(self.map);
        let (path, limit) = (map.shortest_path(), options.step_limit);
        if (1..path).contains(&limit) {
            let problem = format!("is {limit}, but the goal is {path} moves from the start");
            return Err(OptionError::new("step_limit", problem));
        }
        let step_limit = (STEPS_PER_MOVE * path).clamp(self.step_limit, MAX_STEP_LIMIT);
        Ok(Self::new(map, self.slippery, step_limit))
    }

    /// Everything that `action` can lead to from `cell`. Holes and goals lead only to themselves.
    pub fn moves(&self, cell: usize, action: usize) -> impl ExactSizeIterator<Item = Move> {
        (0..self.move_count(cell)).map(move |choice| self.nth_move(cell, action, choice))
    }

    #[inline]
    fn is_ice(&self, cell: usize) -> bool {
        matches!(self.map.letters()[cell], b'S' | b'F')
    }

    #[inline]
    fn move_count(&self, cell: usize) -> usize {
        if self.slippery && self.is_ice(cell) { 3 } else { 1 }
    }

    #[inline(always)]
    fn nth_move(&self, cell: usize, action: usize, choice: usize) -> Move {
        let on_ice = self.is_ice(cell);
        let direction = if self.slippery { action + DIRECTIONS - 1 + choice } else { action };
        let next = if on_ice { self.map.neighbour(cell, direction % DIRECTIONS) } else { cell };
        let step = Step {
            reward: f64::from(on_ice && self.map.letters()[next] == b'G'),
            status: Status::terminated_if(!self.is_ice(next)),
        };
        Move { probability: 1.0 / self.move_count(cell) as f64, cell: next, step }
    }
}

fn chosen_map(options: &EnvOptions) -> Result<Option<LakeMap>, OptionError> {
    let usual = EnvOptions::default();
    let unread = |key| Err(OptionError::new(key, "has no effect without `env.map_size`"));
    match (options.map.as_str(), options.map_size) {
        (_, 0) if options.map_holes != usual.map_holes => unread("map_holes"),
        (_, 0) if options.map_seed != usual.map_seed => unread("map_seed"),
        ("", 0) => Ok(None),
        (text, 0) => LakeMap::parse(text).map(Some),
        ("", size) => LakeMap::random(size, options.map_holes, options.map_seed).map(Some),
        _ => Err(OptionError::new("map_size", "cannot be set together with `env.map`")),
    }
}

impl Env for FrozenLake {
    fn spec(&self) -> Spec {
        Spec {
            observations: Space::Discrete(self.map.letters().len()),
            actions: Space::Discrete(DIRECTIONS),
            step_limit: self.step_limit,
        }
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.cell = match self.map.starts() {
            // Stored runs repeat only while a single start draws nothing.
            [only] => *only,
            starts => starts[stream.random_range(0..starts.len())],
        };
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        let choice = stream.random_range(0..self.move_count(self.cell));
        let chosen = self.nth_move(self.cell, action.index(), choice);
        self.cell = chosen.cell;
        chosen.step
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(self.cell)
    }

    fn model(&self) -> Option<&dyn Model> {
        Some(self)
    }

    fn scenery(&self) -> Option<Scenery> {
        Some(picture::scenery(&self.map))
    }

    fn figures(&self) -> Vec<Shape> {
        picture::figures(&self.map, self.cell)
    }

    fn grid(&self) -> Option<Grid> {
        let letters = self.map.letters().to_vec();
        Some(Grid { width: self.map.width(), letters, arrows: ['←', '↓', '→', '↑'] })
    }
}

impl Model for FrozenLake {
    fn starts(&self) -> Vec<usize> {
        self.map.starts().to_vec()
    }

    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move)) {
        self.moves(state, action).for_each(visit);
    }

    fn score_is_success(&self) -> bool {
        true
    }

    fn best_score(&self, spec: &Spec) -> Option<f64> {
        if self.slippery {
            solver::best_on_slippery_ice(&self.map, spec.step_limit)
        } else {
            Some(solver::best_on_firm_ice(&self.map, spec.step_limit))
        }
    }
}
