//! Stepping a collector one copy at a time.

use bellows_envs::{Batch, Collector, Episode, MakeEnv, Seed, SyncVecEnv, Transition, Value};

/// `count` copies, each at the start of its first episode.
pub fn start(make: MakeEnv<'_>, count: usize, seed: Seed) -> Collector<'_> {
    let mut collector = Collector::new(Box::new(SyncVecEnv::new(make, count)), seed);
    collector.start_episodes().unwrap();
    collector
}

/// Takes `action` in `copy`, after resetting the copies whose episodes have ended.
pub fn step<'a>(
    collector: &'a mut Collector<'_>,
    copy: usize,
    action: Value<'a>,
) -> (Transition<'a>, Option<Episode>) {
    let mut actions = Batch::zeros(&collector.spec().actions, copy + 1);
    actions.put(copy, action);
    collector.start_episodes().unwrap();
    collector.step(copy..copy + 1, &actions).unwrap();
    collector.take(copy, action).unwrap()
}
