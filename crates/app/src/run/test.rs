//! The test of a policy: whole greedy episodes and, where it can be had, the exact expectation.

use std::sync::atomic::AtomicBool;

use bellows_algos::{Fault, Policy, evaluate};
use bellows_envs::{Batch, Env, Episode, MakeEnv, Purpose, Seed, Space, exact};
use bellows_runs::Score;
use serde::{Deserialize, Serialize};

use crate::{display::text, error::Error};

/// States are scored this many at a time, which bounds the memory on a large map.
const STATES_AT_ONCE: usize = 1024;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Test {
    #[serde(flatten)]
    pub score: Score,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact_success: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optimal_success: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exact_return: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub optimal_return: Option<f64>,
}

impl Test {
    /// Plays starts that neither training nor validation saw. `None` if `stop` cut it short, or for
    /// no episodes.
    pub fn run(
        policy: &mut Policy,
        make: MakeEnv<'_>,
        episodes: u64,
        seed: Seed,
        stop: &AtomicBool,
    ) -> Result<Option<(Self, Vec<Episode>)>, Error> {
        let failed = |fault| Error::failed(format_args!("in the test, {fault}"));
        let streams = (0..episodes).map(|index| seed.stream(Purpose::Test(index)));
        let played = evaluate(policy, make, streams, stop).map_err(failed)?.unwrap_or_default();
        let Some(score) = Score::of(&Vec::from_iter(played.iter().map(|episode| episode.score)))
        else {
            return Ok(None);
        };
        let env = make();
        let exact = exact_scores(policy, env.as_ref()).map_err(failed)?;
        let ([exact_success, optimal_success], [exact_return, optimal_return]) =
            if exact::score_is_success(env.as_ref()) {
                (exact, [None; 2])
            } else {
                ([None; 2], exact)
            };
        Ok(Some((
            Self { score, exact_success, optimal_success, exact_return, optimal_return },
            played,
        )))
    }

    /// The exact expected score where there is one, or else the mean.
    pub fn best_estimate(&self) -> f64 {
        self.exact_success.or(self.exact_return).unwrap_or(self.score.mean)
    }

    /// Headings and sentences.
    pub fn lines(&self) -> Vec<(&'static str, String)> {
        let exact = match (
            self.exact_success.zip(self.optimal_success),
            self.exact_return.zip(self.optimal_return),
        ) {
            (Some((own, best)), _) => Some(format!(
                "reaches the goal with probability {own:.4}; the best possible is {best:.4}"
            )),
            (_, Some((own, best))) => {
                Some(format!("expects a return of {own:.3}; the best possible is {best:.3}"))
            }
            _ => None,
        };
        [("Score", text::score(&self.score))]
            .into_iter()
            .chain(exact.map(|exact| ("Exact", exact)))
            .collect()
    }
}

/// Every discrete observation, a batch at a time.
pub fn all_states(count: usize) -> impl Iterator<Item = Batch> {
    let starts = (0..count).step_by(STATES_AT_ONCE);
    starts.map(move |start| Batch::Indices((start..count.min(start + STATES_AT_ONCE)).collect()))
}

/// The policy's expected score, and the highest that any policy has.
fn exact_scores(policy: &mut Policy, env: &dyn Env) -> Result<[Option<f64>; 2], Fault> {
    let spec = env.spec();
    let (Some(_), Space::Discrete(states), Space::Discrete(_)) =
        (env.model(), spec.observations, spec.actions)
    else {
        return Ok([None; 2]);
    };
    let (mut actions, mut chosen) = (Vec::with_capacity(states), Batch::Indices(Vec::new()));
    for batch in all_states(states) {
        policy.act(&batch, &mut chosen)?;
        actions.extend(chosen.iter().map(|action| action.index()));
    }
    Ok([exact::expected_score(env, &actions), exact::best_score(env)])
}
