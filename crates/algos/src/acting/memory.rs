//! The states of a recurrent network on both sides of some steps.

use serde::{Deserialize, Serialize};

/// A row for each environment while acting, or for each step of a rollout. For a network without
/// memory, every row is empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    width: usize,
    before: Vec<f32>,
    after: Vec<f32>,
}

impl Memory {
    /// With no rows.
    pub fn new(width: usize) -> Self {
        Self { width, ..Self::default() }
    }

    /// Whether there is anything to remember.
    pub fn is_used(&self) -> bool {
        self.width > 0
    }

    /// Starts a step in so many environments, and gives the states for the network to move on.
    #[inline]
    pub fn advance(&mut self, envs: usize) -> &mut [f32] {
        self.after.resize(envs * self.width, 0.0);
        self.before.clone_from(&self.after);
        &mut self.after
    }

    /// Appends the latest step of `env` to `rollout`. If that `has_ended` its episode, the next
    /// one starts from zeros.
    #[inline]
    pub fn record(&mut self, env: usize, has_ended: bool, rollout: &mut Self) {
        if !self.is_used() {
            return;
        }
        let row = env * self.width..(env + 1) * self.width;
        rollout.before.extend(&self.before[row.clone()]);
        rollout.after.extend(&self.after[row.clone()]);
        if has_ended {
            self.after[row].fill(0.0);
        }
    }

    /// Drops every row.
    pub fn clear(&mut self) {
        self.before.clear();
        self.after.clear();
    }

    /// The states that these steps started from.
    pub fn before(&self, rows: impl IntoIterator<Item = usize>) -> Vec<f32> {
        self.select(&self.before, rows)
    }

    /// The states that these steps led to.
    pub fn after(&self, rows: impl IntoIterator<Item = usize>) -> Vec<f32> {
        self.select(&self.after, rows)
    }

    fn select(&self, all: &[f32], rows: impl IntoIterator<Item = usize>) -> Vec<f32> {
        let rows = rows.into_iter().take_while(|_| self.is_used());
        rows.flat_map(|row| &all[row * self.width..][..self.width]).copied().collect()
    }
}
