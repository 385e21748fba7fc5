//! The course of training in a few numbers, from which a run can be diagnosed.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::buffers::Moments;

const MOST_SPANS: usize = 64;
const FIRST_EPISODES: f64 = 10.0;

/// The scores of the training episodes by when they ended, in the same room however long the run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// Of the first few, which an untrained policy played.
    pub first: Moments,
    /// The size of the largest reward of any step.
    pub largest_reward: f64,
    /// Each lasts two to the power of `doublings` steps.
    spans: Vec<Moments>,
    doublings: u32,
}

impl History {
    /// Counts an episode that ended at `step`.
    pub fn add(&mut self, step: u64, score: f64) {
        while step >> self.doublings >= MOST_SPANS as u64 {
            self.spans = self.spans.chunks(2).map(merged).collect();
            self.doublings += 1;
        }
        let span = (step >> self.doublings) as usize;
        self.spans.resize(self.spans.len().max(span + 1), Moments::default());
        self.spans[span].add([score].into_iter());
        if self.first.count() < FIRST_EPISODES {
            self.first.add([score].into_iter());
        }
    }

    /// Of the episodes that ended between these shares of the training so far.
    pub fn between(&self, shares: Range<f64>) -> Moments {
        let span = |share: f64| (share * self.spans.len() as f64) as usize;
        merged(&self.spans[span(shares.start)..span(shares.end)])
    }
}

fn merged(spans: &[Moments]) -> Moments {
    let mut all = Moments::default();
    spans.iter().for_each(|&span| all.merge(span));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_run_keeps_every_episode_in_its_quarter() {
        let mut history = History::default();
        (0..4096).for_each(|step| history.add(step, step as f64));
        let last = history.between(0.75..1.0);
        assert_eq!((last.count(), last.mean.round()), (1024.0, 3584.0));
        assert_eq!((history.between(0.0..1.0).count(), history.first.mean), (4096.0, 4.5));
        assert_eq!(history.spans.len(), MOST_SPANS);
    }
}
