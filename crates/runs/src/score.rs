//! The statistics of a set of test episodes.

use serde::{Deserialize, Serialize};

/// A summary of episode scores.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// The number of episodes.
    pub episodes: usize,
    /// Their mean.
    pub mean: f64,
    /// Their standard deviation, dividing by their number.
    pub std: f64,
    /// The square of that.
    pub variance: f64,
    /// The lowest.
    pub min: f64,
    /// The highest.
    pub max: f64,
}

impl Score {
    /// Summarises `scores`, unless there are none.
    pub fn of(scores: &[f64]) -> Option<Self> {
        let count = scores.len() as f64;
        let mean = scores.iter().sum::<f64>() / count;
        let variance = scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / count;
        Some(Self {
            episodes: scores.len(),
            mean,
            std: variance.sqrt(),
            variance,
            min: scores.iter().copied().reduce(f64::min)?,
            max: scores.iter().copied().reduce(f64::max)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_hand_worked_values() {
        let score = Score::of(&[2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0]);
        assert_eq!(
            score,
            Some(Score { episodes: 8, mean: 5.0, std: 2.0, variance: 4.0, min: 2.0, max: 9.0 })
        );
        assert_eq!(Score::of(&[]), None);
    }
}
