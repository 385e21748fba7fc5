//! Saving a collector in the middle of its episodes, and restoring it.

mod stepping;

use std::sync::atomic::{AtomicUsize, Ordering};

use bellows_envs::{
    CATALOG, CartPole, Collector, CollectorState, Env, EnvError, EnvOptions, FrozenLake, MakeEnv,
    Purpose, Seed, Space, Spec, Status, Step, Stream, Value, random_action,
};
use rand::RngExt;

/// Steps the first `count` environments `steps` times each, and tells all that happened.
fn play(collector: &mut Collector, count: usize, steps: std::ops::Range<usize>) -> Vec<String> {
    let actions = collector.spec().actions.clone();
    let turns = steps.flat_map(|step| (0..count).map(move |env| (step, env)));
    let told = turns.map(|(step, env)| {
        collector.start_episodes().unwrap();
        let (mut dice, mut vector) = (Seed(step as u64).stream(Purpose::Exploration), Vec::new());
        let mask = collector.observations().get(env).mask();
        let action = random_action(&actions, mask, &mut dice, &mut vector);
        format!("{:?}", stepping::step(collector, env, action))
    });
    told.collect()
}

fn through_text(state: &CollectorState) -> CollectorState {
    serde_json::from_str(&serde_json::to_string(state).unwrap()).unwrap()
}

#[test]
fn every_built_in_environment_goes_on_as_if_unbroken() {
    for entry in CATALOG {
        let make = entry.factory(&EnvOptions { shaped: true, ..EnvOptions::default() }).unwrap();
        let start = |seed| {
            let mut collector = stepping::start(&make, 3, Seed(seed));
            collector.limit_episodes(50);
            collector
        };
        let (mut unbroken, mut broken) = (start(1), start(1));
        for steps in [0..0, 0..7, 7..50, 50..77, 77..200] {
            let state = through_text(&broken.save());
            broken = start(2);
            assert_eq!(broken.restore(state), Ok(true), "{}", entry.id);
            assert_eq!(play(&mut broken, 3, steps.clone()), play(&mut unbroken, 3, steps));
        }
    }
}

/// Shows a number drawn at its reset, plus `offset`.
#[derive(Default)]
struct Drawn {
    number: usize,
    offset: usize,
    unrepeatable: bool,
}

impl Env for Drawn {
    fn spec(&self) -> Spec {
        let observations = Space::Discrete(1_000_000);
        Spec { observations, actions: Space::Discrete(2), step_limit: 2 * Spec::ENDLESS }
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.number = stream.random_range(0..900_000);
    }

    fn step(&mut self, _: Value<'_>, _: &mut Stream) -> Step {
        Step { reward: 1.0, status: Status::Running }
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(self.number + self.offset)
    }

    fn is_repeatable(&self) -> bool {
        !self.unrepeatable
    }
}

/// Whether a restore after `steps` is exact. If not, checks that a new episode began.
fn restores_exactly(make: MakeEnv<'_>, steps: usize) -> bool {
    let mut collector = stepping::start(make, 1, Seed(0));
    for _ in 0..steps {
        stepping::step(&mut collector, 0, Value::Index(0));
    }
    let mut restored = stepping::start(make, 1, Seed(0));
    let first_start = restored.observations().clone();
    let exact = restored.restore(collector.save()).unwrap();
    if !exact {
        restored.start_episodes().unwrap();
        assert_ne!(restored.observations(), &first_start);
        restored.limit_episodes(1);
        assert_eq!(stepping::step(&mut restored, 0, Value::Index(0)).1.unwrap().length, 1);
    }
    exact
}

#[test]
fn an_episode_that_cannot_be_replayed_starts_afresh() {
    assert!(!restores_exactly(&|| Box::new(Drawn { unrepeatable: true, ..Drawn::default() }), 3));

    let copies = AtomicUsize::new(0);
    let offset = || copies.fetch_add(1, Ordering::Relaxed);
    assert!(!restores_exactly(&|| Box::new(Drawn { offset: offset(), ..Drawn::default() }), 3));
}

#[test]
fn a_million_steps_are_the_most_that_are_replayed() {
    assert!(restores_exactly(&|| Box::new(Drawn::default()), 1_000_000));
    assert!(!restores_exactly(&|| Box::new(Drawn::default()), 1_000_001));
}

#[test]
fn a_state_of_other_environments_is_refused() {
    let start = |make: MakeEnv<'static>, count| stepping::start(make, count, Seed(0));
    let lakes = |count| start(&|| Box::new(FrozenLake::small(true)), count);
    let refused = |state, problem: &str| {
        assert_eq!(lakes(1).restore(state), Err(EnvError::State(problem.into())));
    };
    refused(lakes(2).save(), "it is of 2 copies, not 1");
    let other_observations = "its observations are not one of 16";
    refused(start(&|| Box::new(CartPole::default()), 1).save(), other_observations);
    refused(start(&|| Box::new(FrozenLake::large(true)), 1).save(), other_observations);

    let with_actions = |actions| {
        let mut state = serde_json::to_value(lakes(1).save()).unwrap();
        state["envs"][0]["actions"] = actions;
        serde_json::from_value(state).unwrap()
    };
    let empty_vectors = serde_json::json!({"Vectors": {"size": 0, "values": []}});
    refused(with_actions(empty_vectors), "its actions are not one of 4");
    assert_eq!(lakes(1).restore(with_actions(serde_json::json!({"Indices": [9]}))), Ok(false));
}
