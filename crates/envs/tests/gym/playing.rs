//! Launching the probes and playing them.

use std::time::Duration;

use bellows_envs::gym::{GymVecEnv, Launch};
use bellows_envs::{
    Batch, EnvError, Extent, Purpose, RandomPlay, Seed, Step, Value, VecEnv, VecRunner,
};

/// `name` in a file of the folder `probes`. Tests run in the crate's folder.
pub fn probe(file: &str, name: &str) -> Launch {
    Launch::new(&format!("tests/gym/probes/{file}.py:{name}"))
}

pub fn with_kwargs(launch: Launch, kwargs: serde_json::Value) -> Launch {
    Launch { kwargs: kwargs.to_string(), ..launch }
}

/// Copies, with an episode under way in each.
pub struct Player {
    pub envs: GymVecEnv,
    pub runner: VecRunner,
}

impl Player {
    pub fn start(launch: &Launch) -> Self {
        Self::try_start(launch).unwrap()
    }

    pub fn try_start(launch: &Launch) -> Result<Self, EnvError> {
        let mut envs = launch.start()?;
        let streams = (0..envs.count() as u64).map(|copy| Seed(0).stream(Purpose::Test(copy)));
        let mut runner = VecRunner::new(envs.spec(), streams.collect());
        let copies = Vec::from_iter(0..envs.count());
        runner.reset(&mut envs, &copies)?;
        Ok(Self { envs, runner })
    }

    /// Starts the episode of `seed` in copy 0.
    pub fn reset(&mut self, seed: u64) {
        self.runner.rewind(0, Seed(seed).stream(Purpose::Test(0)));
        self.runner.reset(&mut self.envs, &[0]).unwrap();
    }

    pub fn step_copy(&mut self, copy: usize, action: Value<'_>) -> Result<Step, EnvError> {
        let mut actions = Batch::zeros(&self.envs.spec().actions, copy + 1);
        actions.put(copy, action);
        self.runner.step(&mut self.envs, &[copy], &actions)?;
        let (transition, _) = self.runner.take(copy, action)?;
        Ok(Step { reward: transition.reward, status: transition.status })
    }

    pub fn step(&mut self, action: Value<'_>) -> Step {
        self.step_copy(0, action).unwrap()
    }

    pub fn reward(&mut self, action: usize) -> f64 {
        self.step(Value::Index(action)).reward
    }

    pub fn observation(&self) -> Value<'_> {
        self.runner.observations().get(0)
    }
}

pub fn random_play(envs: &mut GymVecEnv, seed: u64, steps: usize) -> RandomPlay {
    RandomPlay::alone(envs, Seed(seed), Extent { steps, time: Duration::MAX }).unwrap()
}

#[track_caller]
pub fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    assert!(message.len() < 1_000 && !message.contains(char::is_control), "{message:?}");
}

/// Also gives the message.
#[track_caller]
pub fn assert_refused(launch: &Launch, parts: &[&str]) -> String {
    let message = launch.start().err().expect(&launch.id).to_string();
    assert!(message.starts_with(&format!("cannot use gym:{}: ", launch.id)), "{message}");
    assert_says(&message, parts);
    message
}

/// The failure of a step. Asking again must fail too, and with the same cause.
#[track_caller]
pub fn assert_step_fails(launch: &Launch, parts: &[&str]) {
    let mut player = Player::start(launch);
    for _ in 0..2 {
        assert_says(&player.step_copy(0, Value::Index(0)).unwrap_err().to_string(), parts);
    }
}
