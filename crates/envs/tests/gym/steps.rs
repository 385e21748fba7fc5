//! What a step gives: its dynamics, its ending, its info and its faults.

use bellows_envs::gym::Launch;
use bellows_envs::{
    CartPole, Collector, Env, EnvOptions, Purpose, Seed, Spec, Status, Value, VecEnv,
};

use crate::playing::{Player, assert_refused, assert_says, assert_step_fails, probe, random_play};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_real_cartpole_moves_as_ours_does_and_a_seed_repeats_it() {
    let launch = Launch::new("CartPole-v1");
    let (mut theirs, mut other) = (Player::start(&launch), Player::start(&launch));
    let spec = CartPole::default().spec();
    assert_eq!(*theirs.envs.spec(), spec);
    assert_eq!(theirs.observation(), other.observation());
    other.reset(1);
    assert_ne!(theirs.observation(), other.observation());

    let mut ours = CartPole::at(std::array::from_fn(|i| theirs.observation().vector()[i].into()));
    let mut stream = Seed(0).stream(Purpose::Replay);
    while theirs.runner.is_running(0) {
        assert_eq!(theirs.step(Value::Index(1)), ours.step(Value::Index(1), &mut stream));
        let mut pairs = ours.observation().vector().iter().zip(theirs.observation().vector());
        assert!(pairs.all(|(ours, theirs)| (ours - theirs).abs() < 1e-5));
    }
    let play = random_play(&mut theirs.envs, 0, 500);
    assert_eq!(play.check_bounds(&spec.observations), Ok(()));
    assert_eq!(play, random_play(&mut other.envs, 0, 500));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn only_a_collector_between_episodes_is_restored_exactly() {
    let envs = Launch { count: 2, cores: 2, ..Launch::new("CartPole-v1") }.start().unwrap();
    let mut collector = Collector::new(Box::new(envs), Seed(0));
    assert_eq!(collector.restore(collector.save()), Ok(true));
    collector.start_episodes().unwrap();
    assert_eq!(collector.restore(collector.save()), Ok(false));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_step_limit_moves_both_ways() {
    for launch in [Launch::new("Pendulum-v1"), probe("steps", "pendulum")] {
        for (step_limit, length) in [(0, 200), (7, 7), (300, 300)] {
            let options = EnvOptions { step_limit, ..EnvOptions::default() };
            let mut player = Player::start(&Launch { options, ..launch.clone() });
            let mut statuses = std::iter::repeat_with(|| player.step(Value::Vector(&[0.5])).status);
            assert_eq!(statuses.find(|&status| status != Status::Running), Some(Status::Truncated));
            let lengths = [player.runner.episode(0).length, player.envs.spec().step_limit];
            assert_eq!(lengths, [length; 2]);
        }
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn termination_wins_over_truncation() {
    for (name, status) in [("EndsBothWays", Status::Terminated), ("GivesUp", Status::Truncated)] {
        let mut player = Player::start(&probe("steps", name));
        assert_eq!(player.envs.spec().step_limit, Spec::NO_LIMIT);
        assert_eq!(player.step(Value::Index(0)).status, status);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn info_gives_the_finite_numbers_of_each_copy_s_latest_step() {
    let mut player = Player::start(&Launch { count: 2, ..probe("steps", "Reports") });
    for (copy, action) in [(0, 1), (1, 1), (0, 0)] {
        player.step_copy(copy, Value::Index(action)).unwrap();
    }
    let numbers = [("cost", 0.5), ("won", 1.0), ("stock.bolts", 3.0), ("7", 1.0)];
    assert_eq!(player.envs.info(1).unwrap(), numbers.map(|(name, value)| (name.into(), value)));
    assert_eq!(player.envs.info(0).unwrap(), []);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_fault_is_a_failure_with_the_cause() {
    for (file, name, parts) in [
        (
            "steps",
            "Raises",
            &["failed in step: ValueError: out of fuel (", "steps.py, line ", "in act)"][..],
        ),
        ("steps", "NoReward", &["the reward None is not a number"]),
        ("steps", "NoReturn", &["`step` must return (observation, reward, ", "NoneType"]),
        ("steps", "BadUnpacking", &["ValueError: not enough values", "steps.py, line "]),
        ("noisy", "Dies", &["failed in step: Python ended (signal: 9", "last words"]),
    ] {
        assert_step_fails(&probe(file, name), parts);
    }
    assert_refused(&probe("steps", "RaisesInReset"), &["SystemExit: 3", "in reset)"]);
    let error = Player::try_start(&probe("steps", "RaisesInLaterReset")).err().unwrap();
    assert_says(&error.to_string(), &["failed in reset: SystemExit: 3"]);
}
