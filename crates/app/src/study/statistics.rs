//! What one arm's seeds show, and whether they tell two arms apart.

use bellows_runs::statistics::{self, Estimate};

use super::{Arm, arm::Label};
use crate::{
    run::{Outcome, Summary},
    text,
};

/// An arm, with a summary for each seed that is done.
pub struct Tally<'a> {
    pub label: &'a Label,
    pub arm: &'a Arm,
    pub seeds: Vec<(u64, Option<Summary>)>,
    /// What a failed seed counts as if it has no policy to score.
    pub floor: Option<f64>,
}

impl Tally<'_> {
    pub fn done(&self) -> impl Iterator<Item = &Summary> {
        self.seeds.iter().filter_map(|(_, summary)| summary.as_ref())
    }

    pub fn failed(&self) -> impl Iterator<Item = &Summary> {
        self.done().filter(|summary| summary.ending == Outcome::Failed)
    }

    /// One value for each seed that has one.
    pub fn each(&self, value: impl Fn(&Summary) -> Option<f64>) -> Vec<f64> {
        self.done().filter_map(value).collect()
    }

    /// The test mean of each seed that is done, failed ones too.
    pub fn scores(&self) -> Vec<f64> {
        self.each(|summary| {
            summary
                .eval
                .as_ref()
                .map(|test| test.score.mean)
                .or(self.floor.filter(|_| summary.error.is_some()))
        })
    }

    fn has_solved(&self, summary: &Summary) -> bool {
        let solved = self.arm.config.common.eval.validation.solved;
        summary.ending != Outcome::Failed
            && summary.eval.as_ref().is_some_and(|test| test.best_estimate() >= solved)
    }

    /// The step at which this seed solved the task, if its test shows that and validation saw when.
    pub fn solved_at(&self, summary: &Summary) -> Option<u64> {
        let is_known = self.arm.config.common.eval.validation.keeps() && self.has_solved(summary);
        summary.solved_step.or(summary.kept_step).filter(|_| is_known)
    }

    /// `None` where no score counts as solved.
    pub fn solved(&self) -> Option<usize> {
        let eval = &self.arm.config.common.eval;
        (eval.validation.solved.is_finite() && eval.episodes > 0)
            .then(|| self.done().filter(|summary| self.has_solved(summary)).count())
    }

    /// The median over all seeds, in which an unsolved one counts as never.
    pub fn steps_to_solve(&self) -> Option<f64> {
        let steps = self.each(|summary| {
            Some(self.solved_at(summary).map_or(f64::INFINITY, |step| step as f64))
        });
        statistics::median(&steps).filter(|median| median.is_finite())
    }

    /// Whether its scores are of the same task as `other`'s.
    pub fn is_comparable(&self, other: &Self) -> bool {
        let [ours, its] = [self, other].map(|tally| &tally.arm.config.common.env);
        let arguments = [self, other].map(|tally| tally.arm.config.evaluation_kwargs());
        let unshaped = |options: &bellows_envs::EnvOptions| bellows_envs::EnvOptions {
            shaped: false,
            ..options.clone()
        };
        ours.id == its.id
            && unshaped(&ours.options) == unshaped(&its.options)
            && arguments[0] == arguments[1]
    }
}

/// Such as `0.55 (0.41 to 0.69)`.
pub fn with_interval(estimate: Option<Estimate>, show: impl Fn(f64) -> String) -> String {
    match estimate {
        Some(Estimate { value, interval: Some([low, high]) }) => {
            format!("{} ({} to {})", show(value), show(low), show(high))
        }
        Some(Estimate { value, .. }) => show(value),
        None => "-".into(),
    }
}

/// How often a seed of the first arm beats one of the second on `measure`, and that in plain words.
pub fn compare(
    [first, second]: [&str; 2],
    values: [&[f64]; 2],
    measure: &str,
) -> Option<(Estimate, String)> {
    let chance = statistics::improvement(values[0], values[1])?;
    let [first, second] = [first, second].map(text::plain);
    let verdict = match chance.interval {
        Some([low, _]) if low > 0.5 => format!("{first} is better than {second}"),
        Some([_, high]) if high < 0.5 => format!("{first} is worse than {second}"),
        _ => format!("These seeds cannot tell {first} from {second}"),
    };
    let figure = with_interval(Some(chance), |value| format!("{value:.2}"));
    Some((chance, format!("{verdict} in {measure}: the probability of improvement is {figure}.")))
}
