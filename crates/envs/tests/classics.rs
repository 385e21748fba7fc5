//! The classic control tasks, the cliff and the taxi, against recordings of the real Gymnasium.

use std::collections::BTreeMap;

use bellows_envs::{
    Acrobot, CliffWalking, Env, MountainCar, MountainCarContinuous, Move, Pendulum, Purpose, Seed,
    Space, Spec, Status, Step, Stream, Taxi, Value,
};
use serde::{Deserialize, de::DeserializeOwned};

#[derive(Deserialize)]
struct Physical {
    observations: RecordedSpace,
    actions: RecordedSpace,
    step_limit: u64,
    start_ranges: Vec<[f64; 2]>,
    plays: Vec<Play>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum RecordedSpace {
    Discrete(usize),
    Box(Vec<f32>, Vec<f32>),
}

#[derive(Deserialize)]
struct Play {
    start: Vec<f64>,
    actions: Vec<f32>,
    end: Vec<f64>,
    observation: Vec<f64>,
    score: f64,
    terminated: bool,
    truncated: bool,
}

#[derive(Deserialize)]
struct Tabular {
    step_limit: Option<u64>,
    starts: BTreeMap<usize, f64>,
    /// The next state, the reward, and 1 if terminated.
    table: Vec<Vec<(usize, f64, u8)>>,
}

impl From<RecordedSpace> for Space {
    fn from(space: RecordedSpace) -> Self {
        match space {
            RecordedSpace::Discrete(count) => Self::Discrete(count),
            RecordedSpace::Box(low, high) => Self::Box { low, high },
        }
    }
}

fn read<T: DeserializeOwned>(name: &str) -> T {
    let path = format!("{}/tests/recordings/{name}.json", env!("CARGO_MANIFEST_DIR"));
    let mut file: serde_json::Value =
        serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    assert_eq!(file["gymnasium"], "1.3.0");
    serde_json::from_value(file["data"].take()).unwrap()
}

fn stream() -> Stream {
    Seed(0).stream(Purpose::Training(0))
}

#[track_caller]
fn assert_near(ours: &[f64], theirs: &[f64], tolerance: f64) {
    assert_eq!(ours.len(), theirs.len());
    let near = |(a, b): (&f64, &f64)| (a - b).abs() <= tolerance * b.abs().max(1.0);
    assert!(ours.iter().zip(theirs).all(near), "{ours:?} against {theirs:?}");
}

/// Holds an environment to its recording, and returns the recorded plays.
fn check_physical<E: Env, const N: usize>(
    name: &str,
    at: fn([f64; N]) -> E,
    state: fn(&E) -> [f64; N],
    tolerance: f64,
) -> Vec<Play> {
    let Physical { observations, actions, step_limit, start_ranges, plays } = read(name);
    let spec = Spec { observations: observations.into(), actions: actions.into(), step_limit };
    let (mut env, mut stream) = (at([0.0; N]), stream());
    assert_eq!(env.spec(), spec);

    for (component, [low, high]) in start_ranges.into_iter().enumerate() {
        let mut starts = [(); 10_001].map(|()| {
            env.reset(&mut stream);
            state(&env)[component]
        });
        starts.sort_by(f64::total_cmp);
        for (tenth, start) in starts.into_iter().step_by(1_000).enumerate() {
            let slack = if tenth % 10 == 0 { 0.002 } else { 0.02 };
            let expected = low + (high - low) * tenth as f64 / 10.0;
            assert!((start - expected).abs() <= slack * (high - low), "{start} for {expected}");
        }
    }

    for play in &plays {
        let mut env = at(play.start[..].try_into().unwrap());
        let (mut score, mut status) = (0.0, Status::Running);
        for action in &play.actions {
            assert_eq!(status, Status::Running);
            let action = match spec.actions {
                Space::Discrete(_) => Value::Index(*action as usize),
                Space::Box { .. } => Value::Vector(std::slice::from_ref(action)),
                _ => unreachable!("the classics take an index or a box"),
            };
            let step = env.step(action, &mut stream);
            (score, status) = (score + step.reward, step.status);
        }
        assert_eq!(status, Status::terminated_if(play.terminated));
        assert_eq!(play.truncated, play.actions.len() as u64 == step_limit);
        assert_near(&state(&env), &play.end, tolerance);
        assert_near(&[score], &[play.score], tolerance);
        let seen: Vec<_> = env.observation().vector().iter().map(|&part| part.into()).collect();
        assert_near(&seen, &play.observation, tolerance.max(f32::EPSILON.into()));
    }
    assert!(plays.iter().any(|play| play.truncated));
    plays
}

fn ends_at(plays: &[Play], component: usize, value: f64) -> bool {
    plays.iter().any(|play| (play.end[component] - value).abs() < 1e-7)
}

fn overshoots_both_ways(plays: &[Play], limit: f32) -> bool {
    let actions = || plays.iter().flat_map(|play| &play.actions);
    actions().any(|&action| action > limit) && actions().any(|&action| action < -limit)
}

fn covers_the_valley(plays: &[Play]) -> bool {
    let limits = [(0, -1.2), (0, 0.6), (1, -0.07), (1, 0.07)];
    limits.iter().all(|&(component, value)| ends_at(plays, component, value))
        && plays[0].terminated
        && plays.iter().any(|play| play.end[0] > 0.5 && !play.terminated)
}

#[test]
fn acrobot_follows_its_recording() {
    let plays = check_physical("acrobot", Acrobot::at, Acrobot::state, 1e-9);
    assert!(plays[0].terminated);
    for (component, limit) in [(2, 4.0), (2, -4.0), (3, 9.0), (3, -9.0)] {
        assert!(ends_at(&plays, component, limit * std::f64::consts::PI), "{limit}");
    }
}

#[test]
fn mountain_car_follows_its_recording() {
    let plays = check_physical("mountain_car", MountainCar::at, MountainCar::state, 1e-12);
    assert!(covers_the_valley(&plays));
}

#[test]
fn the_continuous_mountain_car_follows_its_recording() {
    type Car = MountainCarContinuous;
    // Its state is in single precision.
    let plays = check_physical("mountain_car_continuous", Car::at, Car::state, 1e-5);
    assert!(covers_the_valley(&plays) && overshoots_both_ways(&plays, 1.0));
}

#[test]
fn pendulum_follows_its_recording() {
    let plays = check_physical("pendulum", Pendulum::at, Pendulum::state, 1e-9);
    assert!(ends_at(&plays, 1, 8.0) && ends_at(&plays, 1, -8.0));
    assert!(overshoots_both_ways(&plays, 2.0));
}

/// That `step` agrees with the model is for the checker's tests.
fn check_tabular(name: &str, mut env: impl Env) {
    let Tabular { step_limit, starts, table } = read(name);
    let [observations, actions] = [table.len(), table[0].len()].map(Space::Discrete);
    assert_eq!(env.spec(), Spec { observations, actions, step_limit: step_limit.unwrap_or(200) });

    let model = env.model().unwrap();
    assert!(model.starts().iter().eq(starts.keys()));
    for (state, actions) in table.into_iter().enumerate() {
        for (action, (cell, reward, terminated)) in actions.into_iter().enumerate() {
            let mut moves = Vec::new();
            model.visit_moves(state, action, &mut |way| moves.push(way));
            let step = Step { reward, status: Status::terminated_if(terminated == 1) };
            assert_eq!(moves, [Move { probability: 1.0, cell, step }], "{state} {action}");
        }
    }

    let (mut counts, mut stream) = (BTreeMap::new(), stream());
    for _ in 0..60_000 {
        env.reset(&mut stream);
        *counts.entry(env.observation().index()).or_insert(0.0) += 1.0;
    }
    assert!(counts.keys().eq(starts.keys()));
    for (count, chance) in counts.values().zip(starts.values()) {
        let expected = 60_000.0 * chance;
        assert!((count - expected).abs() <= 5.0 * (expected * (1.0 - chance)).sqrt());
    }
}

#[test]
fn the_cliff_has_the_recorded_table() {
    check_tabular("cliff_walking", CliffWalking::default());
}

#[test]
fn the_taxi_has_the_recorded_table() {
    check_tabular("taxi", Taxi::default());
}
