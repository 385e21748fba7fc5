//! DQN must find the true action values.

use bellows_algos::dqn::Settings;
use bellows_envs::{Batch, Env, FrozenLake, MakeEnv};
use bellows_models::{Backend, Penalty};
use rand::RngExt;

use crate::{Experiment, Probe, run, steps};

#[track_caller]
fn assert_learns(
    experiment: &Experiment,
    make: MakeEnv<'_>,
    budget: u64,
    states: &Batch,
    expected: &[f32],
) {
    let mut trainer = experiment.trainer(make);
    run(&mut trainer, steps(budget)).unwrap();
    let values: Vec<f32> =
        trainer.agent().policy().scores(states).unwrap().flatten().copied().collect();
    let tolerance = 0.05 * expected.iter().fold(0.0, |size, value| value.abs().max(size));
    let near =
        values.iter().zip(expected).all(|(value, expected)| (value - expected).abs() < tolerance);
    assert!(
        near && values.len() == expected.len(),
        "{}: {values:?}, not {expected:?}",
        experiment.backend
    );
}

fn states(values: &[f32]) -> Batch {
    Batch::Vectors { size: 1, values: values.into() }
}

/// One-step and three-step returns, each loss, soft targets, each switch, and several environments at once.
fn variants() -> [Experiment; 4] {
    let base = Experiment::default().settings;
    [
        Experiment::default(),
        Experiment {
            settings: Settings { n_step: 3, loss: Penalty::Squared, ..base.clone() },
            count: 3,
            ..Experiment::default()
        },
        Experiment {
            settings: Settings { target_every: 1, target_tau: 0.1, ..base.clone() },
            ..Experiment::default()
        },
        Experiment {
            settings: Settings { double: true, dueling: true, prioritized: true, ..base },
            ..Experiment::default()
        },
    ]
}

#[test]
fn a_time_out_is_not_an_ending() {
    let forever = Probe::new(5, |_, _| (0.0, 1.0, false));
    for experiment in variants() {
        assert_learns(&experiment, &forever.maker(), 2000, &states(&[0.0]), &[10.0, 10.0]);
    }
}

#[test]
fn nothing_is_bootstrapped_past_an_ending_even_on_the_limit() {
    for limit in [1, 5] {
        let once = Probe::new(limit, |_, _| (0.0, 1.0, true));
        for experiment in variants() {
            assert_learns(&experiment, &once.maker(), 1000, &states(&[0.0]), &[1.0, 1.0]);
        }
    }
}

#[test]
fn a_late_reward_is_discounted_back_to_the_choice_that_earned_it() {
    let fork = Probe::new(9, |state, action| match state {
        0.0 => (if action == 1 { 1.0 } else { -1.0 }, 0.0, false),
        side => (side, side.into(), true),
    });
    for experiment in variants() {
        assert_learns(
            &experiment,
            &fork.maker(),
            1500,
            &states(&[0.0, 1.0, -1.0]),
            &[-0.9, 0.9, 1.0, 1.0, -1.0, -1.0],
        );
    }
}

#[test]
fn every_backend_learns_an_action_that_depends_on_the_state() {
    let matching = Probe {
        start: |stream| f32::from(stream.random_bool(0.5)),
        ..Probe::new(1, |state, action| (state, f64::from(state as usize == action), true))
    };
    for backend in Backend::built() {
        let experiment = Experiment { backend, ..Experiment::default() };
        assert_learns(
            &experiment,
            &matching.maker(),
            300,
            &states(&[0.0, 1.0]),
            &[1.0, 0.0, 0.0, 1.0],
        );
    }
}

#[test]
fn discrete_observations_are_learned_too() {
    let mut experiment = Experiment::default();
    experiment.settings.hidden = vec![32];
    // Adam's jitter at a larger rate exceeds the tolerance on many seeds.
    experiment.settings.learning_rate = 0.0002;
    experiment.settings.batch_size = 64;
    experiment.settings.epsilon.end = 1.0;
    // From the start, the goal is six moves away going down or right, and seven into a wall.
    let (direct, detour) = (0.9_f32.powi(5), 0.9_f32.powi(6));
    let make = || -> Box<dyn Env> { Box::new(FrozenLake::small(false)) };
    for seed in 0..3 {
        experiment.seed = seed;
        let (start, expected) = (Batch::Indices(vec![0]), [detour, direct, direct, detour]);
        assert_learns(&experiment, &make, 20_000, &start, &expected);
    }
}
