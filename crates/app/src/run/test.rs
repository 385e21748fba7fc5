//! The test of a policy: whole episodes and, where it can be had, the exact expectation.

use std::{collections::BTreeMap, fmt::Write, ops::ControlFlow};

use bellows_algos::{Allowance, Fault, Played, Policy, Snapshot, Softmax, Stage};
use bellows_envs::{Batch, Env, EnvError, Purpose, Seed, Spec, exact};
use bellows_runs::Score;
use serde::{Deserialize, Serialize};

use crate::{config::Config, control::Control, error::Error, heartbeat::Heartbeat, text};

/// States are scored this many at a time, which bounds the memory on a large map.
const STATES_AT_ONCE: usize = 1024;
/// What a test that is bounded by its work may play, however short the training was.
const FEWEST_STEPS: u64 = 10_000;

/// The scores of a policy on starts that neither training nor validation saw.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Test {
    /// The mean and the spread over its episodes.
    #[serde(flatten)]
    pub score: Score,
    /// The steps of all its episodes.
    pub steps: u64,
    /// Whether its last episode was cut for never ending.
    pub endless: bool,
    /// Whether it had fewer episodes than asked, because of their length.
    pub shortened: bool,
    /// Whether the policy drew its actions.
    pub sampled: bool,
    /// The mean of each number that the last steps reported.
    pub info: BTreeMap<String, f64>,
    /// The exact chance to reach the goal, if the task has a model and a goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact_success: Option<f64>,
    /// The highest that any policy has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optimal_success: Option<f64>,
    /// The exact expected return, if the task has a model and no goal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact_return: Option<f64>,
    /// The highest that any policy has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optimal_return: Option<f64>,
    /// Each episode. A test that is read from a folder has none.
    #[serde(skip)]
    pub played: Vec<Played>,
}

/// How far a test goes.
#[derive(Clone, Copy)]
pub struct Extent {
    episodes: u64,
    /// No episode starts after this many steps.
    steps: u64,
    /// An episode is cut after this many.
    horizon: u64,
}

impl Extent {
    /// After `steps` of training.
    pub fn of(config: &Config, steps: u64) -> Self {
        let eval = &config.common.eval;
        let steps = (eval.test_share * steps.max(1) as f64) as u64;
        Self { episodes: eval.episodes, steps: steps.max(FEWEST_STEPS), horizon: u64::MAX }
    }

    /// About as much work as `test` was.
    pub fn within(test: &Test) -> Self {
        Self {
            episodes: test.score.episodes as u64,
            steps: test.steps,
            horizon: test.steps.max(FEWEST_STEPS),
        }
    }
}

impl Test {
    /// Plays starts that neither training nor validation saw. `None` if it was stopped, or for no
    /// episodes. With `is_told`, a long test tells its progress.
    pub(crate) fn run(
        snapshot: &mut Snapshot,
        stage: &mut Stage<'_>,
        extent: Extent,
        seed: Seed,
        control: &Control,
        is_told: bool,
    ) -> Result<Option<Self>, Error> {
        match Self::play(snapshot, stage, extent, seed, control, is_told) {
            Err(Fault::Env(EnvError::Interrupted)) => Ok(None),
            test => test.map_err(|fault| Error::failed(format_args!("in the test, {fault}"))),
        }
    }

    fn play(
        Snapshot { policy, statistics, .. }: &mut Snapshot,
        stage: &mut Stage<'_>,
        extent: Extent,
        seed: Seed,
        control: &Control,
        is_told: bool,
    ) -> Result<Option<Self>, Fault> {
        let streams = (0..extent.episodes).map(|index| seed.stream(Purpose::Test(index)));
        let allowance = Allowance {
            steps: extent.steps,
            horizon: Allowance::whole(stage.envs.spec()).horizon.min(extent.horizon),
        };
        let mut heartbeat = Heartbeat::default();
        let mut watcher = |steps| {
            if control.is_stopped() {
                return ControlFlow::Break(());
            }
            if is_told && heartbeat.beats() {
                control.note(format!("testing, {} steps so far", text::count(steps)));
            }
            ControlFlow::Continue(())
        };
        let played = stage.under(statistics.as_ref(), |stage| {
            stage.evaluate(policy, streams, allowance, &mut watcher)
        })?;
        let played = played.unwrap_or_default();
        let Some(score) =
            Score::of(&Vec::from_iter(played.iter().map(|played| played.episode.score)))
        else {
            return Ok(None);
        };
        let env = stage.envs.scalar(stage.copies.start);
        let exact = env.map_or(Ok([None; 2]), |env| exact_scores(policy, env))?;
        let ([exact_success, optimal_success], [exact_return, optimal_return]) =
            if env.is_some_and(exact::score_is_success) {
                (exact, [None; 2])
            } else {
                ([None; 2], exact)
            };
        Ok(Some(Self {
            score,
            steps: played.iter().map(|played| played.episode.length).sum(),
            endless: played.iter().any(|played| played.is_unfinished),
            shortened: (played.len() as u64) < extent.episodes,
            sampled: policy.samples(),
            info: mean_info(&played),
            exact_success,
            optimal_success,
            exact_return,
            optimal_return,
            played,
        }))
    }

    /// The exact expected score where there is one, or else the mean.
    pub fn best_estimate(&self) -> f64 {
        self.exact_success.or(self.exact_return).unwrap_or(self.score.mean)
    }

    /// `test.csv`.
    pub(crate) fn csv(&self) -> String {
        let mut rows = String::from("episode,return,length\n");
        for (number, Played { episode, .. }) in (1..).zip(&self.played) {
            writeln!(rows, "{number},{:?},{}", episode.score, episode.length)
                .expect("a string grows");
        }
        rows
    }

    /// What a reader must know of how far the test went, if anything.
    pub(crate) fn caveat(&self) -> Option<String> {
        if self.endless {
            return Some(format!(
                "an episode had not ended after {} steps, so its score is over those; `env.step_limit` sets another length",
                text::count(Spec::ENDLESS)
            ));
        }
        self.shortened.then(|| {
            format!(
                "the test stopped at {} steps; `eval.episodes` asks for a number of episodes",
                text::count(self.steps)
            )
        })
    }

    /// Headings and sentences.
    pub(crate) fn lines(&self) -> Vec<(&'static str, String)> {
        let exact = match (
            self.exact_success.zip(self.optimal_success),
            self.exact_return.zip(self.optimal_return),
        ) {
            (Some((own, best)), _) => Some(format!(
                "reaches the goal with probability {}; the best possible is {}",
                text::digits(own, 4),
                text::digits(best, 4)
            )),
            (_, Some((own, best))) => Some(format!(
                "expects a return of {}; the best possible is {}",
                text::digits(own, 3),
                text::digits(best, 3)
            )),
            _ => None,
        };
        let info = self
            .info
            .iter()
            .map(|(name, mean)| format!("{} {}", text::plain(name), text::number(*mean)));
        let lines = [
            ("Score", Some(text::score(&self.score))),
            ("Steps", self.caveat()),
            ("Exact", exact),
            ("Play", self.sampled.then(|| "the policy samples its actions".into())),
            ("Info", (!self.info.is_empty()).then(|| Vec::from_iter(info).join(", "))),
        ];
        lines.into_iter().filter_map(|(heading, line)| Some((heading, line?))).collect()
    }
}

/// Each number's mean over the episodes that reported it.
fn mean_info(played: &[Played]) -> BTreeMap<String, f64> {
    let mut sums = BTreeMap::<&str, [f64; 2]>::new();
    for (name, value) in
        played.iter().flat_map(|played| &played.info).filter(|(_, value)| value.is_finite())
    {
        let [sum, count] = sums.entry(name).or_default();
        (*sum, *count) = (*sum + value, *count + 1.0);
    }
    sums.into_iter().map(|(name, [sum, count])| (name.into(), sum / count)).collect()
}

/// Every one of `observations`, a batch at a time.
pub fn in_batches(observations: &Batch) -> impl Iterator<Item = Batch> {
    (0..observations.len()).step_by(STATES_AT_ONCE).map(|start| {
        let mut batch = Batch::from(observations.get(start));
        let rest = start + 1..observations.len().min(start + STATES_AT_ONCE);
        rest.for_each(|row| batch.push(observations.get(row)));
        batch
    })
}

/// The policy's expected score, and the highest that any policy has.
fn exact_scores(policy: &mut Policy, env: &dyn Env) -> Result<[Option<f64>; 2], Fault> {
    let Some(states) = exact::observations(env).filter(|_| !policy.has_state()) else {
        return Ok([None; 2]);
    };
    let (mut actions, mut chances, mut chosen) =
        (Vec::new(), Vec::new(), Batch::Indices(Vec::new()));
    for batch in in_batches(&states) {
        if policy.samples() {
            for softmax in policy.scores(&batch)?.map(Softmax::of) {
                let sum: f64 = softmax.odds().map(f64::from).sum();
                chances.extend(softmax.odds().map(|odds| f64::from(odds) / sum));
            }
        } else {
            policy.act(&batch, &mut chosen)?;
            actions.extend(chosen.iter().map(|action| action.index()));
        }
    }
    let own = match policy.samples() {
        true => exact::expected_sampled_score(env, &chances),
        false => exact::expected_score(env, &actions),
    };
    Ok([own, exact::best_score(env)])
}
