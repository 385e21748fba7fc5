//! Scoring a policy on whole greedy episodes.

use std::sync::atomic::{AtomicBool, Ordering};

use bellows_envs::{Batch, Episode, MakeEnv, Runner, Status, Stream};

use crate::{Fault, Policy};

/// Episodes played side by side, so that one pass of the network serves them all.
const SIDE_BY_SIDE: usize = 128;

/// Plays one episode on each stream, each to its end, and returns them in that order.
///
/// Returns `None` once `stop` is set: the episodes that had ended by then would be the short ones.
pub fn evaluate(
    policy: &mut Policy,
    make: MakeEnv<'_>,
    mut streams: impl Iterator<Item = Stream>,
    stop: &AtomicBool,
) -> Result<Option<Vec<Episode>>, Fault> {
    let mut episodes = Vec::new();
    loop {
        let wave = streams.by_ref().take(SIDE_BY_SIDE).map(|stream| Runner::start(make(), stream));
        let mut runners = wave.collect::<Result<Vec<_>, _>>()?;
        let Some(spec) = runners.first().map(Runner::spec) else { return Ok(Some(episodes)) };
        let (mut observations, mut actions) =
            (Batch::new(&spec.observations), Batch::new(&spec.actions));

        let mut running: Vec<&mut Runner> = runners.iter_mut().collect();
        while !running.is_empty() {
            if stop.load(Ordering::Relaxed) {
                return Ok(None);
            }
            observations.clear();
            for runner in &running {
                observations.push(runner.observation());
            }
            policy.act(&observations, &mut actions)?;
            for (runner, action) in running.iter_mut().zip(actions.iter()) {
                runner.step(action)?;
            }
            running.retain(|runner| runner.status() == Status::Running);
        }
        episodes.extend(runners.iter().map(Runner::episode));
    }
}
