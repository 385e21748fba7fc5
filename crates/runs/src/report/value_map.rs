//! A value for every action in every state, and its rendering as text.

use bellows_envs::Grid;

use super::Table;
use crate::text::{counted, grouped, plain};

/// The most states that a table lists.
const LISTED_STATES: usize = 64;

/// The most columns or rows of a map in a terminal.
const PRINTED_SIDE: usize = 40;

/// What a policy thinks of each action in each state.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ValueMap {
    /// The map whose cells the states are, if they are.
    pub grid: Option<Grid>,
    /// The number of actions.
    pub actions: usize,
    /// The values of state 0's actions, then state 1's, and so on. The greedy action is the first
    /// largest.
    pub values: Vec<f32>,
    /// What the values are, such as "Action values".
    pub title: String,
}

impl ValueMap {
    /// For a terminal: the map beside the policy as arrows, then the table of values. A line says
    /// so where either is too large to print. Every line ends in a line break.
    pub fn text(&self) -> String {
        let table = match self.table() {
            Some(table) => format!("{}\n{}", plain(&self.title), table.text()),
            None => format!(
                "The table of {} is too long to print; the limit is {LISTED_STATES}.\n",
                counted(self.states(), "state")
            ),
        };
        match self.map() {
            Some(grid) => format!("{}\n{table}", self.map_beside_policy(grid)),
            None => table,
        }
    }

    fn map_beside_policy(&self, grid: &Grid) -> String {
        let (width, height) = (grid.width, grid.letters.len() / grid.width);
        if width.max(height) > PRINTED_SIDE {
            return format!(
                "The map of {} by {} is too large to print; the limit is {PRINTED_SIDE} a side.\n",
                grouped(width as u64),
                grouped(height as u64)
            );
        }
        // Spaces make the cells about square, where 80 columns have room for them.
        let gap = if width <= 19 { " " } else { "" };
        let letter = |state: usize| char::from(grid.letters[state]);
        let arrow = |state: usize| match letter(state) {
            ending @ ('H' | 'G') => ending,
            _ => grid.arrows[self.greedy(state).0],
        };
        let line = |row: usize, symbol: &dyn Fn(usize) -> char| {
            let symbols = (row * width..(row + 1) * width).map(|state| symbol(state).to_string());
            symbols.collect::<Vec<_>>().join(gap) + gap + gap
        };
        let rows = (0..height).map(|row| vec![line(row, &letter), line(row, &arrow)]).collect();
        Table { header: vec!["Map".into(), "Policy".into()], rows, ..Table::default() }.text()
    }

    pub(super) fn states(&self) -> usize {
        self.values.len().checked_div(self.actions).unwrap_or(0)
    }

    /// The grid, if it has a cell for each state and an arrow for each action.
    pub(super) fn map(&self) -> Option<&Grid> {
        self.grid.as_ref().filter(|grid| {
            let cells = grid.letters.len();
            let whole_rows = cells > 0 && cells.is_multiple_of(grid.width);
            whole_rows && cells == self.states() && self.actions <= grid.arrows.len()
        })
    }

    /// The greedy action and its value.
    pub(super) fn greedy(&self, state: usize) -> (usize, f32) {
        let row = self.row(state).iter().copied().enumerate();
        row.reduce(|best, next| if next.1 > best.1 { next } else { best }).unwrap_or_default()
    }

    fn row(&self, state: usize) -> &[f32] {
        &self.values[state * self.actions..][..self.actions]
    }

    /// A row for each state, whose last cells are its actions' values, unless there are too many.
    pub(super) fn table(&self) -> Option<Table> {
        if self.states() > LISTED_STATES {
            return None;
        }
        let map = self.map();
        let name = |action: usize| map.map_or(action.to_string(), |map| map.arrows[action].into());
        let header = ["state".into()].into_iter().chain(map.map(|_| "cell".into()));
        let largest = self.values.iter().fold(0.0, |largest: f32, value| largest.max(value.abs()));
        let row = |state: usize| {
            let letter = map.map(|map| char::from(map.letters[state]).to_string());
            // No action is taken in a hole or at the goal, so those values are never learned or read.
            let is_ending = matches!(letter.as_deref(), Some("H" | "G"));
            let values = self
                .row(state)
                .iter()
                .map(|value| if is_ending { "-".into() } else { written(*value, largest) });
            [state.to_string()].into_iter().chain(letter).chain(values).collect()
        };
        Some(Table {
            caption: self.title.clone(),
            header: header.chain((0..self.actions).map(name)).collect(),
            rows: (0..self.states()).map(row).collect(),
        })
    }
}

/// `value` with the decimals that suit a table whose values reach `largest`, or with more where
/// those would leave it fewer than three significant digits.
fn written(value: f32, largest: f32) -> String {
    let shared = match largest {
        0.0 | 0.001..10.0 => 4,
        10.0..1e6 => 2,
        _ => return format!("{value:.2e}"),
    };
    let needed = match value.abs() {
        0.0 | 1.0.. => 2,
        0.1.. => 3,
        0.01.. => 4,
        0.001.. => 5,
        _ => return format!("{value:.2e}"),
    };
    format!("{value:.*}", usize::max(shared, needed))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lake(width: usize, letters: Vec<u8>, values: Vec<f32>) -> ValueMap {
        let grid = Some(Grid { width, letters, arrows: ['←', '↓', '→', '↑'] });
        ValueMap { grid, actions: 4, values, title: "Action values".into() }
    }

    #[test]
    fn a_small_lake_prints_whole() {
        let values = [[0.1, 0.2, 0.5, 0.5], [0.0, 1.0, 0.0, -0.25], [0.0; 4], [0.0; 4]];
        let expected = "\
Map    Policy
S F    → ↓
H G    H G

Action values
state  cell       ←       ↓       →        ↑
    0  S     0.1000  0.2000  0.5000   0.5000
    1  F     0.0000  1.0000  0.0000  -0.2500
    2  H          -       -       -        -
    3  G          -       -       -        -
";
        assert_eq!(lake(2, b"SFHG".into(), values.concat()).text(), expected);
    }

    #[test]
    fn small_values_keep_three_digits_beside_large_ones() {
        let values = [0.0, 0.5, 0.00123, 3.2e-5, -4e-9];
        let texts = ["0.0000", "0.5000", "0.00123", "3.20e-5", "-4.00e-9"];
        assert_eq!(values.map(|value| written(value, 1.0)), texts);
        let texts = ["0.00", "0.500", "0.00123", "3.20e-5", "-4.00e-9"];
        assert_eq!(values.map(|value| written(value, 20.0)), texts);
    }

    #[test]
    fn what_is_too_large_is_left_out_and_says_so() {
        let text =
            |side: usize| lake(side, vec![b'F'; side * side], vec![0.0; 4 * side * side]).text();
        assert!(!text(8).contains("too"));
        assert!(text(40).contains("Policy") && text(40).contains("1,600 states is too long"));
        assert!(text(41).starts_with("The map of 41 by 41 is too large"));
    }

    #[test]
    fn without_a_fitting_map_actions_are_numbered() {
        let values = ValueMap { actions: 2, ..lake(0, vec![], vec![1.0, 20.0]) };
        assert_eq!(values.text(), "Action values\nstate     0      1\n    0  1.00  20.00\n");
    }
}
