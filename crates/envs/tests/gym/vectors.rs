//! A Gymnasium `VectorEnv` as one batch.

use bellows_envs::gym::Launch;
use bellows_envs::{Batch, Collector, Elements, EnvOptions, Seed, Status, Value, VecEnv};
use serde_json::{Value as Json, json};

use crate::playing::{Player, assert_refused, assert_says, probe, random_play, with_kwargs};

const MODES: [&str; 3] = ["NextStep", "SameStep", "Disabled"];

fn counters(kwargs: Json) -> Launch {
    with_kwargs(probe("vectors", "counters"), kwargs)
}

fn count_in(observation: Value<'_>) -> usize {
    match observation {
        Value::Fields(row) => match row.iter().next() {
            Some((_, Elements::Floats(&[count]))) => count as usize,
            other => panic!("{other:?}"),
        },
        _ => observation.vector()[0] as usize,
    }
}

/// Trains as a trainer does, and checks that copy `n` counts to `limit(n)` again and again.
#[track_caller]
fn assert_counts(launch: &Launch, copies: usize, limit: fn(usize) -> usize) {
    let mut collector = Collector::new(Box::new(launch.start().unwrap()), Seed(0));
    assert_eq!(collector.envs().count(), copies, "{}", launch.kwargs);
    for round in 0..22 {
        collector.start_episodes().unwrap();
        let actions = Batch::Indices((0..copies).map(|copy| round % limit(copy) % 2).collect());
        collector.step(0..copies, &actions).unwrap();
        for copy in 0..copies {
            let count = round % limit(copy);
            let (step, ended) = collector.take(copy, actions.get(copy)).unwrap();
            let status = if count + 1 == limit(copy) { Status::Truncated } else { Status::Running };
            assert_eq!(
                (count_in(step.observation), count_in(step.next), step.reward, step.status),
                (count, count + 1, (count % 2) as f64, status),
                "{}",
                launch.kwargs
            );
            assert!(
                step.observation.mask().is_none_or(|mask| mask[count % 2] > mask[1 - count % 2])
            );
            if ended.is_some() {
                let info = collector.envs().info(copy).unwrap();
                assert!(info.contains(&("count".into(), limit(copy) as f64)), "{info:?}");
            }
        }
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_reset_is_never_a_step_in_any_mode() {
    for kind in ["sync", "wrapped", "async"] {
        for mode in MODES {
            assert_counts(&counters(json!({"kind": kind, "mode": mode})), 3, |copy| 3 + copy);
        }
    }
    assert_counts(&counters(json!({"kind": "arrays", "mode": "SameStep"})), 3, |copy| 3 + copy);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn one_that_cannot_reset_a_single_copy_is_played_as_one() {
    for kind in ["arrays", "recorded arrays"] {
        assert_counts(&counters(json!({"kind": kind})), 1, |_| 3);
    }
    let mut player = Player::start(&counters(json!({"kind": "normalized"})));
    assert_says(player.envs.caveat().unwrap(), &["only one of the VectorEnv's 3", "reset_mask"]);
    player.reward(0);
    assert_eq!(player.envs.statistics(0).unwrap().unwrap().holders, ["NormalizeObservation"]);
    let unshared = counters(json!({"kind": "async", "shared_memory": false}));
    assert_refused(&unshared, &["`shared_memory=True`"]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn masks_and_a_step_limit_hold_for_each_copy() {
    for (masks, mode) in
        ["info", "key", "method"].into_iter().flat_map(|at| MODES.map(|mode| (at, mode)))
    {
        let launch = counters(json!({"kind": "wrapped", "mode": mode, "masks": masks}));
        let options = EnvOptions { step_limit: 4, ..EnvOptions::default() };
        assert_counts(&Launch { options, ..launch }, 3, |copy| (3 + copy).min(4));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn copies_that_are_left_out_get_allowed_actions_and_keep_their_last_info() {
    for mode in MODES {
        let launch = counters(json!({"kind": "wrapped", "mode": mode, "masks": "info"}));
        let Player { mut envs, mut runner } = Player::start(&launch);
        for count in 0..5 {
            let running = Vec::from_iter((0..3).filter(|&copy| runner.is_running(copy)));
            let actions = Batch::Indices(vec![count % 2; 3]);
            runner.step(&mut envs, &running, &actions).unwrap();
            for copy in running {
                runner.take(copy, actions.get(copy)).unwrap();
            }
        }
        for copy in 0..3 {
            assert_eq!(envs.info(copy).unwrap(), [("count".into(), 3.0 + copy as f64)], "{mode}");
        }
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_episode_that_was_moved_unasked_is_never_continued() {
    let launch = counters(json!({"kind": "wrapped"}));
    let mut player = Player::start(&launch);
    player.reward(0);
    assert_says(&player.step_copy(1, Value::Index(0)).unwrap_err().to_string(), &["was lost"]);

    // A budget that ends within a round, and then a longer one.
    let mut collector = Collector::new(Box::new(launch.start().unwrap()), Seed(0));
    let actions = Batch::Indices(vec![0; 3]);
    for _ in 0..3 {
        collector.start_episodes().unwrap();
        collector.step(0..1, &actions).unwrap();
        for copy in 0..3 {
            collector.take(copy, actions.get(copy)).unwrap();
        }
    }
    assert!(collector.has_idle_copy() && !collector.can_lend());
    collector.lend();
    assert!(collector.is_disturbed());
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn its_own_number_of_copies_holds_and_a_plain_loop_keeps_them_apart() {
    for (count, cores) in [(2, 2), (5, 1)] {
        let mut player = Player::start(&Launch { count, cores, ..counters(json!({})) });
        assert_eq!((player.envs.count(), player.envs.processes()), (3, 1));
        assert!(player.envs.is_vector() && !player.envs.steps_together());
        player.reward(0);
        player.step_copy(1, Value::Index(0)).unwrap();
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn gymnasium_s_own_batches_play_and_repeat() {
    let mut pendulums = probe("vectors", "pendulums").start().unwrap();
    assert_eq!((pendulums.count(), pendulums.spec().step_limit), (2, 200));
    assert_eq!(random_play(&mut pendulums, 0, 210), random_play(&mut pendulums, 0, 210));

    let cartpoles = probe("vectors", "cartpoles").start().unwrap();
    assert_eq!((cartpoles.count(), cartpoles.spec().step_limit), (4, 500));
    let mut collector = Collector::new(Box::new(cartpoles), Seed(0));
    let actions = Batch::Indices(vec![1; 4]);
    for _ in 0..100 {
        collector.start_episodes().unwrap();
        collector.step(0..4, &actions).unwrap();
        for copy in 0..4 {
            let (step, ended) = collector.take(copy, actions.get(copy)).unwrap();
            let push = step.next.vector()[1] - step.observation.vector()[1];
            assert!(step.reward == 1.0 && (push - 0.195).abs() < 0.01, "{step:?}");
            assert!(ended.is_none_or(|episode| (8..=11).contains(&episode.length)));
        }
    }
}
