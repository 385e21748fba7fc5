//! What validation and evaluation cost, and what they play on.

use std::{
    ops::ControlFlow,
    sync::atomic::AtomicUsize,
    sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
};

use bellows_algos::{Allowance, Played, Stage, Trainer, Validation};
use bellows_envs::{CartPole, Env, MakeEnv, Purpose, Seed, Spec, SyncVecEnv};
use rand::RngExt;

use crate::{Experiment, Probe, run, steps};

/// Counts down from 1 or from 10, for 1 a step.
fn short_or_long(step_limit: u64) -> Probe {
    let probe = Probe::new(step_limit, |left, _| (left - 1.0, 1.0, left == 1.0));
    Probe { start: |stream| if stream.random() { 1.0 } else { 10.0 }, ..probe }
}

fn evaluate(probe: Probe, copies: usize, seed: u64, episodes: u64, steps: u64) -> Vec<Played> {
    let mut policy = Experiment::default().trainer(&probe.maker()).agent().policy();
    let streams = (0..episodes).map(|index| Seed(seed).stream(Purpose::Test(index)));
    let allowance = Allowance { steps, ..Allowance::whole(&probe.spec()) };
    let mut envs = SyncVecEnv::new(probe.maker(), copies);
    Stage::of(&mut envs)
        .evaluate(&mut policy, streams, allowance, &mut |_| ControlFlow::Continue(()))
        .unwrap()
        .unwrap()
}

/// Validates on the training copy.
fn on_one_copy<'a>(experiment: &Experiment, make: MakeEnv<'a>) -> Trainer<'a> {
    let envs = Box::new(SyncVecEnv::new(make, experiment.count));
    Trainer::with_envs(experiment.agent(&make().spec()), envs, None, experiment.validation, Seed(0))
        .unwrap()
}

#[test]
fn evaluation_does_not_favour_short_episodes() {
    let (short, long) =
        (Probe::new(10, |_, _| (0.0, 1.0, true)), Probe::new(10, |_, _| (0.0, 1.0, false)));
    let flip = AtomicBool::new(false);
    let make = || -> Box<dyn Env> { Box::new(if flip.fetch_not(Relaxed) { long } else { short }) };
    let mut policy = Experiment::default().trainer(&short.maker()).agent().policy();
    let mut envs = SyncVecEnv::new(make, 128);
    let mut evaluate = |flow| {
        let streams = (0..300).map(|index| Seed(0).stream(Purpose::Test(index)));
        Stage::of(&mut envs)
            .evaluate(&mut policy, streams, Allowance::whole(&short.spec()), &mut |_| flow)
            .unwrap()
    };
    let played = evaluate(ControlFlow::Continue(())).unwrap();
    assert_eq!(played.iter().map(|played| played.episode.score).sum::<f64>() / 300.0, 5.5);
    assert_eq!(evaluate(ControlFlow::Break(())), None);
}

#[test]
fn a_bound_on_steps_keeps_every_episode_that_started_on_any_number_of_copies() {
    let mut means = 0.0;
    for seed in 0..400 {
        let played = evaluate(short_or_long(10), 1, seed, 1000, 200);
        let lengths = Vec::from_iter(played.iter().map(|played| played.episode.length));
        let total: u64 = lengths.iter().sum();
        assert!(total >= 200 && total - lengths[lengths.len() - 1] < 200);
        assert_eq!(played, evaluate(short_or_long(10), 7, seed, 1000, 200));
        assert_eq!(played, evaluate(short_or_long(10), 7, seed, lengths.len() as u64, u64::MAX));
        means += total as f64 / lengths.len() as f64 / 400.0;
    }
    // Each mean is of about 37 episodes with a deviation of 4.5, so that of 400 has an error of 0.04.
    assert!((5.45..5.75).contains(&means), "{means}");
}

#[test]
fn an_endless_episode_is_cut_marked_and_the_last() {
    let played = evaluate(Probe::new(Spec::NO_LIMIT, |_, _| (0.0, 1.0, false)), 4, 0, 9, u64::MAX);
    assert_eq!(
        Vec::from_iter(played.iter().map(|played| (played.episode.length, played.is_unfinished))),
        [(1_000_000, true)]
    );
    assert!(!evaluate(Probe::new(3, |_, _| (0.0, 1.0, false)), 1, 0, 1, u64::MAX)[0].is_unfinished);
}

#[test]
fn validation_takes_at_most_its_share_or_one_episode() {
    let cartpole = || -> Box<dyn Env> { Box::new(CartPole::default()) };
    let (unlimited, slow) =
        (short_or_long(Spec::NO_LIMIT).maker(), Probe::new(3000, |_, _| (0.0, 1.0, false)).maker());
    for (make, longest) in [(&cartpole as MakeEnv<'_>, 500), (&unlimited, 10), (&slow, 3000)] {
        for budget in [300, 2000, 7777, 20_000] {
            let validation = Validation { share: 0.25, ..Validation::default() };
            let mut trainer =
                on_one_copy(&Experiment { validation, ..Experiment::default() }, make);
            let (_, seen) = run(&mut trainer, steps(budget)).unwrap();
            assert!(
                trainer.progress().validation_steps <= longest.max(budget / 4),
                "{longest}, {budget}"
            );
            assert_eq!(seen.verdicts.last().unwrap().0, budget, "the last policy gets its chance");
        }
    }
}

#[test]
fn validation_on_the_training_copy_waits_for_an_episode_to_end_and_changes_nothing() {
    let made = AtomicUsize::new(0);
    let cartpole = || -> Box<dyn Env> {
        made.fetch_add(1, Relaxed);
        Box::new(CartPole::default())
    };
    for count in [1, 3] {
        let validation = Validation {
            every: 200,
            screen_episodes: 2,
            confirm_episodes: 3,
            ..Validation::default()
        };
        let mut trainer =
            on_one_copy(&Experiment { count, validation, ..Experiment::default() }, &cartpole);
        made.store(1, Relaxed);
        run(&mut trainer, steps(777)).unwrap();
        let (_, seen) = run(&mut trainer, steps(2000)).unwrap();
        assert_eq!(made.load(Relaxed), count);
        let (_, routine) = seen.verdicts.split_last().unwrap();
        assert!(
            routine.len() >= 3
                && routine.iter().all(|(step, _)| seen.episodes.iter().any(|(end, _)| end == step))
        );

        let mut unvalidated = Experiment { count, ..Experiment::default() }.trainer(&cartpole);
        run(&mut unvalidated, steps(2000)).unwrap();
        assert_eq!(
            trainer.agent().policy().values().unwrap(),
            unvalidated.agent().policy().values().unwrap()
        );
    }
}

#[test]
fn a_policy_that_is_stuck_and_running_up_costs_is_cut_and_never_kept() {
    // Leaving costs 1,000. Staying costs 1 a step, which looks cheaper for as long as a validation lasts.
    let make =
        Probe::new(Spec::NO_LIMIT, |_, action| (0.0, [-1.0, -1000.0][action], action == 1)).maker();
    let validation = Validation { every: 500, ..Validation::default() };
    let mut trainer = on_one_copy(&Experiment { validation, ..Experiment::default() }, &make);
    let (_, seen) = run(&mut trainer, steps(1500)).unwrap();
    let stuck = Vec::from_iter(seen.verdicts.iter().filter(|(_, verdict)| verdict.length > 1.0));
    assert!(
        !stuck.is_empty()
            && stuck.iter().all(|(_, verdict)| (verdict.mean, verdict.kept) == (-100.0, false))
    );
    assert_eq!(trainer.unfinished_validation_episodes(), 10 * stuck.len() as u64);
}

#[test]
fn a_validation_that_was_stopped_is_played_again() {
    static STOP: AtomicBool = AtomicBool::new(false);
    static STARTS: AtomicU64 = AtomicU64::new(0);
    let plain = Probe {
        start: |stream| stream.random(),
        ..Probe::new(5, |state, _| (state, state.into(), false))
    };
    // Ten episodes of training and two of the screen come before the first of the confirmation.
    let stopping = Probe {
        start: |stream| {
            STOP.fetch_or(STARTS.fetch_add(1, Relaxed) == 12, Relaxed);
            stream.random()
        },
        ..plain
    };
    let validation =
        Validation { every: 50, screen_episodes: 2, confirm_episodes: 10, ..Validation::default() };
    let (experiment, makers) =
        (Experiment { validation, ..Experiment::default() }, [stopping, plain].map(Probe::maker));
    let [mut stopped, mut unbroken] = makers.each_ref().map(|make| experiment.trainer(make));
    assert_eq!(
        stopped.run(steps(200), &mut [], &STOP).unwrap(),
        bellows_algos::Ending::Interrupted
    );
    assert_eq!((stopped.progress().steps, stopped.progress().validation_steps), (50, 0));
    assert_eq!(
        run(&mut stopped, steps(200)).unwrap().1.verdicts,
        run(&mut unbroken, steps(200)).unwrap().1.verdicts
    );
}

#[test]
fn a_trainer_refuses_settings_that_cannot_work() {
    let (experiment, make) = (Experiment::default(), short_or_long(10).maker());
    let no_screen = Validation { screen_episodes: 0, ..Validation::default() };
    for (count, validation, key) in
        [(0, Validation::default(), "`env.count`"), (1, no_screen, "`eval.screen_episodes`")]
    {
        let trainer =
            Trainer::new(experiment.agent(&make().spec()), &make, count, validation, Seed(0));
        assert!(trainer.err().unwrap().to_string().contains(key));
    }
}
