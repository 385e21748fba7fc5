//! Prioritised replay (Schaul et al., 2016), in its proportional form.

use bellows_envs::Stream;
use rand::RngExt;
use serde::{Deserialize, Serialize};

/// Added to each error, so that every experience keeps a chance.
const FLOOR: f32 = 1e-4;

/// How strongly errors decide what is replayed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Priority {
    /// An experience is drawn in proportion to its latest error to this power.
    pub alpha: f64,
    /// Its loss is weighted by its chance to minus this power: 1 undoes the bias in full.
    pub beta: f64,
}

/// A priority for each row of a replay, under a tree of sums that grows with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Priorities {
    settings: Priority,
    /// The children of node `n` are `2n` and `2n + 1`. The second half is the rows.
    sums: Vec<f32>,
    highest: f32,
}

impl Priorities {
    /// With no rows yet.
    pub fn new(settings: Priority) -> Self {
        Self { settings, sums: vec![0.0; 2], highest: 1.0 }
    }

    /// Gives a new experience the highest priority so far, so that it is replayed soon.
    pub fn admit(&mut self, row: usize) {
        let rows = self.sums.len() / 2;
        if row >= rows {
            let mut sums = vec![0.0; 4 * rows];
            sums[2 * rows..3 * rows].copy_from_slice(&self.sums[rows..]);
            (1..2 * rows).rev().for_each(|node| sums[node] = sums[2 * node] + sums[2 * node + 1]);
            self.sums = sums;
        }
        self.set(row, self.highest);
    }

    /// Gives `row` the priority that follows from its latest `error`.
    pub fn reconsider(&mut self, row: usize, error: f32) {
        let priority = libm::powf(error.abs() + FLOOR, self.settings.alpha as f32);
        self.highest = self.highest.max(priority);
        self.set(row, priority);
    }

    fn set(&mut self, row: usize, priority: f32) {
        let mut node = self.sums.len() / 2 + row;
        self.sums[node] = priority;
        while node > 1 {
            node /= 2;
            self.sums[node] = self.sums[2 * node] + self.sums[2 * node + 1];
        }
    }

    /// `count` rows, one from each equal share of the total, and weights of which the largest is 1.
    pub fn sample(&self, count: usize, stream: &mut Stream) -> (Vec<usize>, Vec<f32>) {
        let first = self.sums.len() / 2;
        let draw = |share: usize| {
            let mut rest = (share as f32 + stream.random::<f32>()) / count as f32 * self.sums[1];
            let mut node = 1;
            while node < first {
                node *= 2;
                // Rounding must not lead into the rows that are still empty.
                if rest >= self.sums[node] && self.sums[node + 1] > 0.0 {
                    rest -= self.sums[node];
                    node += 1;
                }
            }
            node - first
        };
        let rows: Vec<usize> = (0..count).map(draw).collect();
        let priorities = rows.iter().map(|row| self.sums[first + row]);
        let lowest = priorities.clone().fold(f32::INFINITY, f32::min);
        let weights =
            priorities.map(|priority| libm::powf(lowest / priority, self.settings.beta as f32));
        let weights = weights.collect();
        (rows, weights)
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{Purpose, Seed};

    use super::*;

    #[test]
    fn rows_are_drawn_by_the_root_of_their_error_and_weighted_against_it() {
        let mut priorities = Priorities::new(Priority { alpha: 0.5, beta: 1.0 });
        (0..4).for_each(|row| priorities.admit(row));
        for (row, error) in [1.0, -4.0, 16.0, 1.0].into_iter().enumerate() {
            priorities.reconsider(row, error);
        }
        priorities.admit(4);

        let (rows, weights) = priorities.sample(1200, &mut Seed(0).stream(Purpose::Replay));
        for (row, priority) in [1, 2, 4, 1, 4].into_iter().enumerate() {
            let count = rows.iter().filter(|&&drawn| drawn == row).count();
            assert!(count.abs_diff(100 * priority) <= 1, "{row}: {count}");
            let weight = weights[rows.iter().position(|&drawn| drawn == row).unwrap()];
            assert!((weight - 1.0 / priority as f32).abs() < 1e-3);
        }
        assert_eq!(rows.iter().max(), Some(&4));
    }
}
