//! Budgets, events, validation and faults.

use std::sync::atomic::AtomicBool;

use bellows_algos::{Budget, Ending, Policy, Validation};
use bellows_envs::{CartPole, Env, Episode};

use crate::{Experiment, Probe, run, steps};

fn cartpole() -> Box<dyn Env> {
    Box::new(CartPole::default())
}

fn endless() -> Probe {
    Probe::new(5, |_, _| (0.0, 1.0, false))
}

fn weights(policy: Policy) -> Vec<f32> {
    policy.values().unwrap()
}

fn validating(every: u64, stop_at: f64) -> Experiment {
    let validation = Validation {
        every,
        screen_episodes: 2,
        confirm_episodes: 10,
        stop_at,
        ..Validation::default()
    };
    Experiment { validation, ..Experiment::default() }
}

#[test]
fn a_budget_is_met_exactly_with_any_number_of_environments() {
    let make = endless().maker();
    for count in [1, 3, 8] {
        let experiment = Experiment { count, ..Experiment::default() };
        let mut trainer = experiment.trainer(&make);
        assert_eq!(run(&mut trainer, steps(100)).unwrap().0, Ending::Budget);
        assert_eq!((trainer.progress().steps, trainer.progress().updates), (100, 90));

        let (_, seen) =
            run(&mut experiment.trainer(&make), Budget { steps: 0, episodes: 7 }).unwrap();
        assert_eq!(seen.episodes.len(), 7);
    }
}

#[test]
fn timed_out_episodes_are_reported() {
    let (_, seen) = run(&mut Experiment::default().trainer(&endless().maker()), steps(50)).unwrap();
    let expected: Vec<_> =
        (1..=10).map(|episode| (5 * episode, Episode { score: 5.0, length: 5 })).collect();
    assert_eq!(seen.episodes, expected);
}

#[test]
fn metrics_thin_out_and_always_cover_the_last_step() {
    let mut experiment = Experiment::default();
    experiment.settings.learning_starts = u64::MAX;
    let logged = |budget| {
        run(&mut experiment.trainer(&endless().maker()), steps(budget)).unwrap().1.metric_steps
    };
    assert_eq!(logged(3), [3]);
    assert_eq!(logged(25), [10, 20, 25]);
    assert_eq!(logged(1_000_000).len(), 1000 + 900 + 900);
}

#[test]
fn neither_validating_nor_pausing_changes_training() {
    let last_weights = |every, stages: &[u64]| {
        let mut trainer =
            Experiment { count: 3, ..validating(every, f64::INFINITY) }.trainer(&cartpole);
        for &stage in stages {
            run(&mut trainer, steps(stage)).unwrap();
        }
        assert_eq!(trainer.progress().validation_steps > 0, every > 0);
        weights(trainer.agent().policy())
    };
    let expected = last_weights(0, &[2000]);
    assert_eq!(last_weights(37, &[2000]), expected);
    assert_eq!(last_weights(500, &[776, 2000]), expected);
}

#[test]
fn the_kept_policy_is_the_best_confirmed_one() {
    let mut trainer = validating(100, f64::INFINITY).trainer(&cartpole);
    let (_, seen) = run(&mut trainer, steps(5050)).unwrap();
    assert_eq!(seen.verdicts.last().unwrap().0, 5050, "the last policy gets its chance");

    let (mut best, mut best_step) = (f64::NEG_INFINITY, 0);
    for (step, verdict) in seen.verdicts {
        assert_eq!(verdict.kept, verdict.mean > best);
        if verdict.kept {
            assert_eq!(verdict.episodes, 10, "a screen alone keeps nothing");
            (best, best_step) = (verdict.mean, step);
        }
    }
    assert_eq!(trainer.progress().best_step, Some(best_step));
    let mut until_best = Experiment::default().trainer(&cartpole);
    run(&mut until_best, steps(best_step)).unwrap();
    assert!(until_best.kept().is_none());
    assert_eq!(
        weights(trainer.kept().unwrap().policy.clone()),
        weights(until_best.agent().policy())
    );
}

#[test]
fn reaching_the_goal_ends_training_and_validation_steps_are_counted_apart() {
    let make = endless().maker();
    let mut trainer = validating(20, 5.0).trainer(&make);
    assert_eq!(run(&mut trainer, steps(1000)).unwrap().0, Ending::Solved);
    assert_eq!((trainer.progress().steps, trainer.progress().validation_steps), (20, (2 + 10) * 5));
}

#[test]
fn a_nan_from_the_environment_stops_the_run_at_its_step() {
    let observation =
        Probe::new(99, |count, _| (if count == 6.0 { f32::NAN } else { count + 1.0 }, 0.0, false));
    let reward =
        Probe::new(99, |count, _| (count + 1.0, if count == 6.0 { f64::NAN } else { 0.0 }, false));
    for (probe, what) in [(observation, "observation [NaN]"), (reward, "reward NaN")] {
        let error = run(&mut Experiment::default().trainer(&probe.maker()), steps(99))
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.starts_with(&format!("at step 7, the environment gave the {what}")),
            "{error}"
        );
    }
}

#[test]
fn a_diverged_network_stops_the_run() {
    let too_large_for_f32 = Probe::new(5, |_, _| (0.0, 1e300, false));
    let mut experiment = Experiment::default();
    for penalty in [bellows_models::Penalty::Huber, bellows_models::Penalty::Squared] {
        experiment.settings.loss = penalty;
        let error =
            run(&mut experiment.trainer(&too_large_for_f32.maker()), steps(99)).err().unwrap();
        assert!(error.step <= 20 && error.to_string().contains("diverged"), "{error}");
    }
}

#[test]
fn memory_stops_growing_once_the_replay_is_full() {
    let mut experiment = validating(500, f64::INFINITY);
    experiment.settings.replay_size = 100;
    let mut trainer = experiment.trainer(&cartpole);
    let mut train_to = |budget| {
        trainer.run(steps(budget), &mut [], &AtomicBool::new(false)).unwrap();
    };
    train_to(2000);
    let growth = allocation_counter::measure(|| train_to(22_000)).bytes_current;
    assert!(growth < 100_000, "{growth} bytes in 20,000 updates");
}

#[test]
fn a_validation_without_confirmation_only_watches_and_can_count_in_episodes() {
    let validation = Validation {
        every: 0,
        every_episodes: 3,
        screen_episodes: 1,
        confirm_episodes: 0,
        ..Validation::default()
    };
    let make = endless().maker();
    let mut trainer = Experiment { validation, ..Experiment::default() }.trainer(&make);
    trainer.limit_episodes(4);
    let (_, seen) = run(&mut trainer, Budget { steps: 0, episodes: 7 }).unwrap();
    let found = Vec::from_iter(
        seen.verdicts.iter().map(|(step, verdict)| (*step, verdict.length, verdict.kept)),
    );
    assert_eq!(found, [(12, 5.0, false), (24, 5.0, false), (28, 5.0, false)]);
    assert!(trainer.kept().is_none());
}

#[test]
fn the_reward_is_logged_at_each_early_step_and_then_as_a_mean() {
    let make = Probe::new(99, |count, _| (count + 1.0, f64::from(count) + 1.0, false)).maker();
    let mut trainer = Experiment::default().trainer(&make);
    trainer.log_fully(2);
    let (_, seen) = run(&mut trainer, steps(13)).unwrap();
    assert_eq!(seen.metric_steps, [1, 2, 10, 13]);
    assert_eq!(
        Vec::from_iter(seen.metrics.iter().map(|row| row.last().unwrap().unwrap())),
        [1.0, 2.0, 6.5, 12.0]
    );
}

#[test]
fn exploration_goes_on_where_it_was_after_a_restore() {
    let mut experiment = Experiment::default();
    experiment.settings.epsilon = bellows_algos::Epsilon { start: 1.0, end: 0.1, steps: 1000 };
    let (mut first, mut second) = (experiment.trainer(&cartpole), experiment.trainer(&cartpole));
    run(&mut first, steps(333)).unwrap();
    let (mut saved, device) = (Vec::new(), experiment.backend.open().unwrap().device);
    first.save(&mut saved).unwrap();
    assert!(second.restore(&mut &saved[..], None, &device).unwrap());
    assert_eq!(run(&mut second, steps(500)).unwrap().1.metrics.last().unwrap()[1], Some(0.55));
}

#[test]
fn a_metric_is_not_repeated_between_updates() {
    let (make, mut experiment) = (endless().maker(), Experiment::default());
    experiment.settings.update_every = 30;
    let (_, seen) = run(&mut experiment.trainer(&make), steps(100)).unwrap();
    let with_loss = seen.metric_steps.iter().zip(&seen.metrics).filter(|(_, row)| row[0].is_some());
    assert_eq!(Vec::from_iter(with_loss.map(|(&step, _)| step)), [30, 60, 90]);
}
