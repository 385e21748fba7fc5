//! What went wrong in a run, in plain words, and what to try next.

use bellows_algos::{History, buffers::Moments};
use serde::{Deserialize, Serialize};

use crate::text;

/// A difference counts from this many standard errors.
const CLEAR: f64 = 3.0;
/// Over random actions, a smaller lead will do.
const BETTER: f64 = 2.0;
/// Fewer episodes show no trend.
const FEWEST_EPISODES: f64 = 5.0;
/// No true value exceeds the largest reward for ever; entropy and noise may add a little.
const DIVERGED: f64 = 10.0;
/// A policy has stopped exploring below this share of the highest entropy, or this deviation.
const COLLAPSED: f64 = 0.02;

/// A kind of trouble.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    /// Every reward in training was 0.
    NoReward,
    /// The test is not shown to beat random actions.
    NoBetterThanRandom,
    /// The learned values are larger than any rewards could add up to.
    ValuesDiverging,
    /// A policy that has not solved its task has stopped exploring.
    EntropyCollapsed,
    /// The test is far below the last training episodes.
    TestBelowTraining,
    /// The budget ended while the scores were rising.
    StillImproving,
    /// The task has a known goal, and the policy is far below it.
    FarFromSolved,
}

/// Something that a run shows, and the command to try for it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Diagnosis {
    /// What it is.
    pub kind: Symptom,
    /// The same in a sentence, with its figures.
    pub text: String,
    /// A command or, outside the command line, what to change.
    pub next: String,
}

/// What a run that spent its budget has shown.
#[derive(Clone)]
pub struct Evidence {
    pub history: History,
    pub test: Moments,
    /// The test of random actions, if there was [reason](Evidence::needs_random_play) for one.
    pub random: Option<Moments>,
    /// How far the test fell short of the score that counts as solved, if there is one.
    pub shortfall: Option<f64>,
    /// The step of the kept policy, as a share of all.
    pub kept_at: f64,
    /// Whether training episodes are as long as the test's.
    pub is_comparable: bool,
    pub gamma: Option<f64>,
    pub mean_value: Option<f64>,
    /// The entropy as a share of the highest, or the deviation of a continuous action.
    pub exploration: Option<f64>,
}

/// How far the mean of `first` lies above that of `second`, if by more than so many standard errors.
fn lead(first: Moments, second: Moments, errors: f64) -> Option<f64> {
    let variance = |of: Moments| of.std().powi(2) / (of.count() - 1.0).max(1.0);
    let (lead, error) = (first.mean - second.mean, (variance(first) + variance(second)).sqrt());
    let is_known = !first.is_empty() && !second.is_empty();
    (is_known && lead > errors * error + 1e-9 * first.mean.abs()).then_some(lead)
}

impl Evidence {
    fn is_solved(&self) -> bool {
        self.shortfall.is_some_and(|shortfall| shortfall <= 0.0)
    }

    /// A policy that clearly beats its own untrained self costs no further episodes.
    pub fn needs_random_play(&self) -> bool {
        !self.is_solved()
            && self.history.largest_reward > 0.0
            && lead(self.test, self.history.first, CLEAR).is_none()
    }

    /// Each trouble that is due, with its sentence. The likeliest cause comes first.
    pub fn symptoms(&self) -> Vec<(Symptom, String)> {
        if self.is_solved() {
            return Vec::new();
        } else if self.history.largest_reward == 0.0 {
            let text = "no step of training had a reward, so there was nothing to learn from";
            return vec![(Symptom::NoReward, text.into())];
        }
        let (random, improving) = (self.no_better_than_random(), self.still_improving());
        let is_stuck = improving.is_none() && (random.is_some() || self.shortfall.is_some());
        let found = [
            (Symptom::ValuesDiverging, self.values_diverging()),
            (Symptom::EntropyCollapsed, self.entropy_collapsed().filter(|_| is_stuck)),
            (Symptom::TestBelowTraining, self.test_below_training()),
            (Symptom::StillImproving, improving),
            (Symptom::NoBetterThanRandom, random),
        ];
        let mut found =
            Vec::from_iter(found.into_iter().filter_map(|(kind, text)| Some((kind, text?))));
        if found.is_empty() {
            found.extend(self.far_from_solved().map(|text| (Symptom::FarFromSolved, text)));
        }
        found
    }

    fn far_from_solved(&self) -> Option<String> {
        let (shortfall, first) = (self.shortfall?, self.random.unwrap_or(self.history.first));
        // Where blunders cost most, merely avoiding them is most of the way from the first scores.
        (shortfall > (self.test.mean - first.mean).min((self.test.mean + shortfall).abs())).then(
            || {
                let [own, goal] = [self.test.mean, self.test.mean + shortfall].map(text::number);
                format!(
                    "the task is far from solved: the policy scores {own}, and the goal is {goal}"
                )
            },
        )
    }

    fn no_better_than_random(&self) -> Option<String> {
        // A few uneven episodes have a wide error, but may still lie beyond anything random.
        let is_beyond = |random: &Moments| self.test.mean - random.mean > CLEAR * random.std();
        let is_better =
            |random: &Moments| is_beyond(random) || lead(self.test, *random, BETTER).is_some();
        let random = self.random.filter(|random| !is_better(random))?;
        let [own, random] = [self.test.mean, random.mean].map(text::number);
        Some(format!(
            "the policy is no better than random: it scores {own}, and random actions {random}"
        ))
    }

    fn values_diverging(&self) -> Option<String> {
        let (value, most) = (self.mean_value?, self.history.largest_reward / (1.0 - self.gamma?));
        (value.abs() > DIVERGED * most).then(|| {
            let [value, most] = [value, most].map(text::number);
            format!("the values are diverging: they average {value}, where the rewards allow at most {most}")
        })
    }

    fn entropy_collapsed(&self) -> Option<String> {
        (self.exploration? < COLLAPSED).then(|| {
            "the entropy has collapsed: the policy stopped trying other actions before it was good".into()
        })
    }

    fn still_improving(&self) -> Option<String> {
        let [before, last] = [0.5..0.75, 0.75..1.0].map(|part| self.history.between(part));
        let (rise, gain) = (lead(last, before, CLEAR)?, last.mean - self.history.first.mean);
        // Training also rises as exploration fades, but then no later policy validates better.
        (last.count() >= FEWEST_EPISODES && rise > 0.1 * gain && self.kept_at >= 0.75).then(|| {
            let [before, last] = [before.mean, last.mean].map(text::number);
            format!("it was still improving: training scored {before} in its third quarter and {last} in its last")
        })
    }

    fn test_below_training(&self) -> Option<String> {
        let last = self.is_comparable.then(|| self.history.between(0.9..1.0))?;
        let (gap, gain) = (lead(last, self.test, CLEAR)?, last.mean - self.history.first.mean);
        (gap > 0.5 * gain.abs() && gap > 0.5 * last.std()).then(|| {
            let [last, test] = [last.mean, self.test.mean].map(text::number);
            format!("training and test are far apart: the last training episodes scored {last}, and the test {test}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::{Symptom::*, *};

    fn around(mean: f32) -> Moments {
        Moments::of(&[mean - 1.0, mean + 1.0].repeat(10))
    }

    /// A run whose training scores follow `curve` from 0 to 1, on a task with no known goal.
    fn run(curve: fn(f64) -> f64, test: f32) -> Evidence {
        let mut history = History::default();
        history.largest_reward = 1.0;
        (0..1000).for_each(|step| history.add(step, curve(step as f64 / 1e3) + (step % 3) as f64));
        let evidence = Evidence {
            history,
            test: around(test),
            random: None,
            shortfall: None,
            kept_at: 1.0,
            is_comparable: true,
            gamma: Some(0.99),
            mean_value: Some(90.0),
            exploration: Some(0.5),
        };
        Evidence { random: evidence.needs_random_play().then(|| around(1.0)), ..evidence }
    }

    #[test]
    fn each_trouble_is_named_in_any_case_but_a_healthy_one() {
        let healthy = run(|at| 100.0 * (4.0 * at).min(1.0), 101.0);
        let (flat, rising) = (run(|_| 0.0, 1.0), run(|at| 100.0 * at, 100.0));
        let mut unpaid = flat.clone();
        unpaid.history.largest_reward = 0.0;
        assert!(healthy.random.is_none());
        for (evidence, expected) in [
            (healthy.clone(), &[][..]),
            (Evidence { exploration: Some(0.0), ..healthy.clone() }, &[]),
            (Evidence { shortfall: Some(0.0), ..rising.clone() }, &[]),
            (Evidence { kept_at: 0.2, ..rising.clone() }, &[]),
            (Evidence { test: Moments::of(&[0.0, 900.0]), ..flat.clone() }, &[]),
            (Evidence { shortfall: Some(9.0), ..healthy.clone() }, &[]),
            (Evidence { shortfall: Some(300.0), ..healthy.clone() }, &[FarFromSolved]),
            (rising, &[StillImproving]),
            (unpaid, &[NoReward]),
            (flat.clone(), &[NoBetterThanRandom]),
            (Evidence { exploration: Some(0.0), ..flat }, &[EntropyCollapsed, NoBetterThanRandom]),
            (Evidence { mean_value: Some(-1e5), ..healthy.clone() }, &[ValuesDiverging]),
            (Evidence { test: around(30.0), ..healthy }, &[TestBelowTraining]),
        ] {
            let found = evidence.symptoms();
            assert!(found.iter().map(|(kind, _)| kind).eq(expected), "{found:?}, not {expected:?}");
        }
    }
}
