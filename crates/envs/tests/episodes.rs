//! Endings, resets and seeds.

mod stepping;

use std::collections::HashSet;

use bellows_envs::{
    CartPole, Env, EnvEntry, EnvError, EnvOptions, Episode, FrozenLake, MakeEnv, Purpose, Runner,
    Seed, Space, Spec, Status, Step, Stream, Value,
};
use serde::{Serialize, de::DeserializeOwned};

/// Shows how many steps it has taken, and is limited to three.
struct Counter {
    steps: usize,
    terminal: usize,
}

impl Env for Counter {
    fn spec(&self) -> Spec {
        Spec { observations: Space::Discrete(4), actions: Space::Discrete(1), step_limit: 3 }
    }

    fn reset(&mut self, _: &mut Stream) {
        self.steps = 0;
    }

    fn step(&mut self, _: Value<'_>, _: &mut Stream) -> Step {
        self.steps += 1;
        Step { reward: 2.0, status: Status::terminated_if(self.steps == self.terminal) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(self.steps)
    }
}

fn stream() -> Stream {
    Seed(0).stream(Purpose::Training(0))
}

fn cartpole() -> Box<dyn Env> {
    Box::new(CartPole::default())
}

fn text(observation: Value<'_>) -> String {
    format!("{observation:?}")
}

#[test]
fn cartpole_matches_hand_worked_physics() {
    let (mut cart, mut stream) = (CartPole::at([0.0; 4]), stream());
    cart.step(Value::Index(1), &mut stream);
    for (found, expected) in cart.state().into_iter().zip([0.0, 0.195122, 0.0, -0.292683]) {
        assert!((found - expected).abs() < 1e-6);
    }
    let end = (2..).find(|_| cart.step(Value::Index(1), &mut stream).status == Status::Terminated);
    assert_eq!(end, Some(9));
}

#[test]
fn the_next_observation_is_never_the_one_after_a_reset() {
    let mut collector =
        stepping::start(&|| Box::new(Counter { steps: 0, terminal: 9 }), 1, Seed(0));
    let seen = [(); 4].map(|()| {
        let (step, ended) = stepping::step(&mut collector, 0, Value::Index(0));
        (step.observation.index(), step.next.index(), step.status, ended)
    });
    let episode = Episode { score: 6.0, length: 3 };
    let expected = [
        (0, 1, Status::Running, None),
        (1, 2, Status::Running, None),
        (2, 3, Status::Truncated, Some(episode)),
        (0, 1, Status::Running, None),
    ];
    assert_eq!(seen, expected);
}

#[test]
fn an_ending_on_the_limit_is_a_termination_and_no_ended_episode_steps_again() {
    for (terminal, ending) in [(3, Status::Terminated), (9, Status::Truncated)] {
        let mut runner = Runner::start(Box::new(Counter { steps: 0, terminal }), stream()).unwrap();
        let statuses = [(); 3].map(|()| runner.step(Value::Index(0)).unwrap().status);
        assert_eq!(statuses, [Status::Running, Status::Running, ending]);
        assert_eq!(runner.step(Value::Index(0)), Err(EnvError::Ended));
        assert_eq!(runner.episode().score, 6.0);
    }
}

#[test]
fn an_action_outside_the_space_is_refused() {
    let mut runner = Runner::start(cartpole(), stream()).unwrap();
    assert_eq!(runner.step(Value::Index(2)), Err(EnvError::Action("2".into())));
    assert_eq!(runner.step(Value::Vector(&[1.0])), Err(EnvError::Action("[1.0]".into())));
}

#[test]
fn no_two_runs_environments_or_purposes_share_a_start() {
    let mut starts = HashSet::new();
    for seed in (0..20).map(Seed) {
        starts.extend(stepping::start(&cartpole, 8, seed).observations().iter().map(text));
    }
    assert_eq!(starts.len(), 160);

    for seed in (0..20).map(Seed) {
        for purpose in (0..100).flat_map(|index| [Purpose::Validation(index), Purpose::Test(index)])
        {
            let runner = Runner::start(cartpole(), seed.stream(purpose)).unwrap();
            assert!(starts.insert(text(runner.observation())), "{seed:?} {purpose:?}");
        }
    }
}

#[test]
fn resets_differ_and_the_seed_repeats_them() {
    let starts = || {
        let mut runner = Runner::start(cartpole(), stream()).unwrap();
        [(); 100].map(|()| {
            runner.reset().unwrap();
            text(runner.observation())
        })
    };
    assert_eq!(HashSet::from(starts()).len(), 100);
    assert_eq!(starts(), starts());
}

#[test]
fn an_environment_and_its_stream_go_on_alike_after_serialising() {
    fn check<E: Env + Serialize + DeserializeOwned>(mut env: E) {
        let mut stream = stream();
        env.reset(&mut stream);
        env.step(Value::Index(0), &mut stream);
        let saved = serde_json::to_string(&(&env, &stream)).unwrap();
        let (mut copy, mut copied_stream): (E, Stream) = serde_json::from_str(&saved).unwrap();
        for action in [1, 0, 0, 1, 1, 0].map(Value::Index) {
            assert_eq!(env.step(action, &mut stream), copy.step(action, &mut copied_stream));
            assert_eq!(env.observation(), copy.observation());
        }
    }
    check(CartPole::default());
    check(FrozenLake::large(true));
}

#[test]
fn ids_match_in_any_case_with_or_without_the_version() {
    let find = |id| EnvEntry::find(id).map(|entry| entry.id);
    assert_eq!(find("cartpole"), Some("CartPole-v1"));
    assert_eq!(find("FROZENLAKE-V1"), Some("FrozenLake-v1"));
    assert_eq!(find("frozenlake8x8"), Some("FrozenLake8x8-v1"));
    assert_eq!(find("CartPole-v0"), None);
}

#[test]
fn the_first_release_s_draws_and_bits_are_kept() {
    let digest = |make: MakeEnv<'_>| {
        let mut collector = stepping::start(make, 1, Seed(3));
        (0..5_000).fold(0_u64, |digest, step| {
            let (transition, _) = stepping::step(&mut collector, 0, Value::Index(step % 7 % 2));
            let bits = match transition.next {
                Value::Index(cell) => cell as u64,
                Value::Vector(state) => state.iter().map(|value| u64::from(value.to_bits())).sum(),
                Value::Fields(_) => unreachable!("no built-in environment has fields"),
            };
            digest.wrapping_mul(31).wrapping_add(bits)
        })
    };
    assert_eq!(
        [digest(&cartpole), digest(&|| Box::new(FrozenLake::large(true)))],
        [15438942800618423292, 18063864942148349103]
    );
}

#[test]
fn a_shaped_reward_is_learned_from_and_never_scored() {
    let halfway = CartPole::at([-1.2, 0.0, 3_f64.to_radians(), 0.0]);
    assert_eq!(halfway.shaped_reward(), None);
    assert!((halfway.shaped(true).shaped_reward().unwrap() - (-0.3 + 0.25)).abs() < 1e-12);

    let options = EnvOptions { shaped: true, step_limit: 2, ..EnvOptions::default() };
    let make = EnvEntry::find("CartPole").unwrap().factory(&options).unwrap();
    let mut collector = stepping::start(&make, 1, Seed(0));
    for expected in [None, Some(Episode { score: 2.0, length: 2 }), None] {
        let (transition, ended) = stepping::step(&mut collector, 0, Value::Index(0));
        let next = transition.next.vector();
        let after = CartPole::at(std::array::from_fn(|i| next[i].into())).shaped(true);
        assert!((transition.reward - after.shaped_reward().unwrap()).abs() < 1e-6);
        assert_eq!(ended, expected);
    }
}

#[test]
fn training_episodes_can_be_cut_shorter_but_not_made_longer() {
    for (limit, length) in [(0, 3), (2, 2), (9, 3)] {
        let mut collector =
            stepping::start(&|| Box::new(Counter { steps: 0, terminal: 9 }), 1, Seed(0));
        collector.limit_episodes(limit);
        let ended = (0..9).find_map(|_| stepping::step(&mut collector, 0, Value::Index(0)).1);
        assert_eq!(ended.unwrap().length, length);
    }
}

/// Fails once it has no steps left, and then gives nonsense.
struct Failing(usize);

impl Env for Failing {
    fn spec(&self) -> Spec {
        Spec { observations: Space::Discrete(1), actions: Space::Discrete(1), step_limit: 9 }
    }

    fn reset(&mut self, _: &mut Stream) {}

    fn step(&mut self, _: Value<'_>, _: &mut Stream) -> Step {
        self.0 -= 1;
        Step { reward: f64::NAN, status: Status::Running }
    }

    fn observation(&self) -> Value<'_> {
        Value::Index(usize::from(self.0 == 0))
    }

    fn failure(&self) -> Option<String> {
        (self.0 == 0).then(|| "the cable is out".into())
    }
}

#[test]
fn a_failure_is_reported_ahead_of_its_symptoms() {
    let failed = Some(EnvError::Failed("the cable is out".into()));
    assert_eq!(Runner::start(Box::new(Failing(0)), stream()).err(), failed);
    let mut runner = Runner::start(Box::new(Failing(1)), stream()).unwrap();
    assert_eq!(runner.step(Value::Index(0)).err(), failed);
}
