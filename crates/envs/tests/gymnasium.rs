//! The environments against recordings of the real Gymnasium, made by `record_gymnasium.py`.

use bellows_envs::{
    CartPole, Env, EnvEntry, EnvOptions, FrozenLake, Purpose, Runner, Seed, Space, Spec, Status,
    Step, Stream, Value,
};
use rand::RngExt;
use serde::{Deserialize, de::DeserializeOwned};

#[derive(Deserialize)]
struct CartPoleRecording {
    actions: usize,
    low: Vec<String>,
    high: Vec<String>,
    step_limit: u64,
    start_range: [f64; 2],
    episodes: Vec<Trajectory>,
}

#[derive(Clone, Deserialize)]
struct Trajectory {
    start: [f64; 4],
    /// Action, state, reward, terminated, truncated.
    steps: Vec<(usize, [f64; 4], f64, bool, bool)>,
}

/// Probability, next cell, reward, terminated.
type RecordedMove = (f64, usize, f64, bool);

#[derive(Deserialize)]
struct LakeRecording {
    id: String,
    slippery: bool,
    step_limit: u64,
    start: usize,
    table: Vec<Vec<Vec<RecordedMove>>>,
}

fn read<T: DeserializeOwned>(text: &str) -> T {
    let mut file: serde_json::Value = serde_json::from_str(text).unwrap();
    assert_eq!(file["gymnasium"], "1.3.0");
    serde_json::from_value(file["data"].take()).unwrap()
}

fn cartpole() -> CartPoleRecording {
    read(include_str!("recordings/cartpole.json"))
}

fn lakes() -> Vec<LakeRecording> {
    read(include_str!("recordings/frozen_lake.json"))
}

fn stream() -> Stream {
    Seed(0).stream(Purpose::Training(0))
}

/// CartPole, started where a recording starts.
struct Following {
    cart: CartPole,
    recording: Trajectory,
    steps: usize,
}

impl Env for Following {
    fn spec(&self) -> Spec {
        self.cart.spec()
    }

    fn reset(&mut self, _: &mut Stream) {
        self.cart = CartPole::at(self.recording.start);
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        let step = self.cart.step(action, stream);
        let recorded = self.recording.steps[self.steps].1;
        for (ours, theirs) in self.cart.state().into_iter().zip(recorded) {
            assert!((ours - theirs).abs() < 1e-12, "step {}: {ours} against {theirs}", self.steps);
        }
        self.steps += 1;
        // With its actions fixed, the pole doubles a last-bit difference in the sine every 9 steps.
        if self.steps.is_multiple_of(50) {
            self.cart = CartPole::at(recorded);
        }
        step
    }

    fn observation(&self) -> Value<'_> {
        self.cart.observation()
    }
}

#[test]
fn cartpole_follows_the_recorded_trajectories() {
    for recording in cartpole().episodes {
        let env = Following { cart: CartPole::default(), recording: recording.clone(), steps: 0 };
        let mut runner = Runner::start(Box::new(env), stream()).unwrap();
        for (action, state, reward, terminated, truncated) in recording.steps {
            let status = match (terminated, truncated) {
                (true, _) => Status::Terminated,
                (_, true) => Status::Truncated,
                _ => Status::Running,
            };
            assert_eq!(runner.step(Value::Index(action)), Ok(Step { reward, status }));
            assert_eq!(runner.observation(), Value::Vector(&state.map(|value| value as f32)));
        }
    }
}

#[test]
fn the_recorded_trajectories_end_in_every_possible_way() {
    let ends: Vec<_> =
        cartpole().episodes.iter().map(|episode| *episode.steps.last().unwrap()).collect();
    for sign in [-1.0, 1.0] {
        assert!(ends.iter().any(|end| sign * end.1[0] > 2.4), "off the track");
        assert!(ends.iter().any(|end| sign * end.1[2] > 0.2095), "fallen");
    }
    assert!(ends.iter().any(|end| end.4), "timed out");
}

#[test]
fn cartpole_has_the_recorded_spaces_and_starts() {
    let recording = cartpole();
    let parse = |bounds: &[String]| bounds.iter().map(|bound| bound.parse().unwrap()).collect();
    let observations = Space::Box { low: parse(&recording.low), high: parse(&recording.high) };
    let actions = Space::Discrete(recording.actions);
    let (mut cart, mut stream) = (CartPole::default(), stream());
    assert_eq!(cart.spec(), Spec { observations, actions, step_limit: recording.step_limit });

    for component in 0..4 {
        let starts = (0..10_000).map(|_| {
            cart.reset(&mut stream);
            cart.state()[component]
        });
        let (low, high) =
            starts.fold((0.0, 0.0), |(low, high), start| (start.min(low), start.max(high)));
        assert!((low - recording.start_range[0]).abs() < 1e-4, "{low}");
        assert!((high - recording.start_range[1]).abs() < 1e-4, "{high}");
    }
}

#[test]
fn frozen_lake_has_the_recorded_transition_tables() {
    for recording in lakes() {
        let make = if recording.id.contains("8x8") { FrozenLake::large } else { FrozenLake::small };
        let lake = make(recording.slippery);
        for (cell, actions) in recording.table.iter().enumerate() {
            for (action, recorded) in actions.iter().enumerate() {
                let moves = lake.moves(cell, action);
                assert_eq!(moves.len(), recorded.len());
                for (ours, &(probability, next, reward, terminated)) in moves.zip(recorded) {
                    assert!((ours.probability - probability).abs() < 1e-15);
                    assert_eq!(ours.cell, next, "{} cell {cell} action {action}", recording.id);
                    assert_eq!(
                        ours.step,
                        Step { reward, status: Status::terminated_if(terminated) }
                    );
                }
            }
        }
    }
}

#[test]
fn frozen_lake_steps_at_the_recorded_rates() {
    for recording in lakes() {
        let options = EnvOptions { slippery: recording.slippery, ..EnvOptions::default() };
        let mut lake = EnvEntry::find(&recording.id).unwrap().factory(&options).unwrap()();
        let cells = recording.table.len();
        let (observations, actions) = (Space::Discrete(cells), Space::Discrete(4));
        assert_eq!(lake.spec(), Spec { observations, actions, step_limit: recording.step_limit });

        let mut stream = stream();
        let mut counts = vec![[(); 4].map(|()| vec![0.0; cells]); cells];
        for _ in 0..20_000 {
            lake.reset(&mut stream);
            assert_eq!(lake.observation(), Value::Index(recording.start));
            let mut status = Status::Running;
            while status == Status::Running {
                let (cell, action) = (lake.observation().index(), stream.random_range(0..4));
                status = lake.step(Value::Index(action), &mut stream).status;
                counts[cell][action][lake.observation().index()] += 1.0;
            }
        }
        for (counts, recorded) in counts.iter().flatten().zip(recording.table.iter().flatten()) {
            let visits: f64 = counts.iter().sum();
            for (next, count) in counts.iter().enumerate() {
                let chance: f64 =
                    recorded.iter().filter(|way| way.1 == next).map(|way| way.0).sum();
                let deviation = (visits * chance * (1.0 - chance).abs()).sqrt();
                assert!((count - visits * chance).abs() <= 5.0 * deviation + 1e-6);
            }
        }
    }
}
