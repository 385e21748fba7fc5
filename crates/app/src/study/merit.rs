//! What makes one trial of a search better than another.

use bellows_runs::statistics::{self, Estimate};

use super::Replicate;

/// Higher is better, field by field.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Merit {
    /// The test score, up to what solves the task.
    pub score: f64,
    /// Minus the steps that solving took, where validation saw that.
    pub negative_steps: f64,
    whole_score: f64,
}

impl Merit {
    fn of(run: Replicate<'_>) -> Self {
        let validation = run.arm.config.common.eval.validation;
        let summary = run.result().filter(|summary| summary.error.is_none());
        let tested = summary.as_ref().and_then(|summary| summary.eval.as_ref());
        let whole_score = tested.map_or(f64::NEG_INFINITY, |test| test.best_estimate());
        let steps =
            summary.filter(|_| validation.keeps()).map(|run| run.solved_step.unwrap_or(run.steps));
        Self {
            score: whole_score.min(validation.solved),
            negative_steps: 0.0 - steps.unwrap_or(0) as f64,
            whole_score,
        }
    }

    pub fn mean<'a>(runs: impl Iterator<Item = Replicate<'a>>) -> Self {
        let merits = Vec::from_iter(runs.map(Self::of));
        let mean =
            |part: fn(&Self) -> f64| merits.iter().map(part).sum::<f64>() / merits.len() as f64;
        Self {
            score: mean(|merit| merit.score),
            negative_steps: mean(|merit| merit.negative_steps),
            whole_score: mean(|merit| merit.whole_score),
        }
    }

    /// The probability that one of the first runs has more merit than one of the second.
    pub fn improvement<'a>(arms: [impl Iterator<Item = Replicate<'a>>; 2]) -> Option<Estimate> {
        let merits = arms.map(|runs| Vec::from_iter(runs.map(Self::of)));
        let rank = |own: &Self| merits.iter().flatten().filter(|other| *other < own).count() as f64;
        let [first, second] =
            merits.each_ref().map(|merits| Vec::from_iter(merits.iter().map(rank)));
        statistics::improvement(&first, &second)
    }
}
