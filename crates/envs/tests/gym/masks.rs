//! Finding masks, and reading them in each form.

use bellows_envs::gym::Launch;
use bellows_envs::{EnvOptions, Field, Record, Space, Status, Value, VecEnv};
use serde_json::json;

use crate::playing::{Player, assert_refused, assert_step_fails, probe, random_play, with_kwargs};

fn ignoring_masks(launch: Launch) -> Launch {
    Launch { options: EnvOptions { masks: false, ..EnvOptions::default() }, ..launch }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn masks_are_found_in_a_method_the_info_or_the_observation() {
    for (name, source, field, values) in [
        ("wrapped", "`action_masks()`", Field::integers("", &[1, 2]).within(0.0, 9.0), &[3, 4][..]),
        ("Informs", "`info[\"action_mask\"]`", Field::category("", 4), &[2]),
        ("Shows", "the observation's key `action_mask`", Field::category("cell", 4), &[2]),
    ] {
        let fields = vec![field, Field::mask(3)];
        let mut seen = Record::new(&fields);
        seen.integers_mut(&fields[0].name).copy_from_slice(values);
        seen.bytes_mut(Field::MASK).copy_from_slice(&[1, 0, 1]);
        let mut player = Player::start(&probe("choices", name));
        assert_eq!(player.envs.mask_source(), Some(source));
        assert_eq!(player.envs.spec().observations, Space::Fields(fields));
        assert_eq!(player.observation(), seen.value());
        player.reward(2);
        assert_eq!(player.observation().mask().unwrap(), [0, 1, 0]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_mask_may_be_an_array_a_list_or_one_for_each_part() {
    for (mask, dtype) in [
        (json!([0, 1, 1, 0, 1]), json!("bool")),
        (json!([0, 1, 1, 0, 1]), json!("int8")),
        (json!([0, 1, 1, 0, 1]), json!("float32")),
        (json!([[false, true], [1, 0, 1]]), json!(null)),
    ] {
        let kwargs = json!({"masks": [mask, mask], "dtype": dtype, "counts": [2, 3]});
        let player = Player::start(&with_kwargs(probe("choices", "Informs"), kwargs));
        assert_eq!(player.observation().mask().unwrap(), [0, 1, 1, 0, 1], "{dtype}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_mask_may_be_missing_only_after_the_last_step() {
    for (name, ending, status) in [
        ("Informs", [true, false], Status::Terminated),
        ("Answers", [false, true], Status::Truncated),
        ("Shows", [false, true], Status::Truncated),
    ] {
        let kwargs = json!({"masks": [[1, 0, 0], null], "ending": ending});
        let mut player = Player::start(&with_kwargs(probe("choices", name), kwargs));
        assert_eq!(player.step(Value::Index(0)).status, status);
        assert_eq!(player.observation().mask().unwrap(), [1, 1, 1]);
    }
    for (masks, part) in [
        (json!([[1, 0, 0], null]), "gave no mask, but the episode has not ended"),
        (json!([null, [1, 0, 0]]), "but `reset` did not; return it from both, or ignore"),
    ] {
        assert_step_fails(
            &with_kwargs(probe("choices", "Informs"), json!({"masks": masks})),
            &[part],
        );
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_faulty_mask_is_refused() {
    for (kwargs, part) in [
        (json!({"masks": [[1, 1]]}), "has 2 flags, but the action space Discrete(3) needs 3"),
        (json!({"masks": [[0, 1, 2]], "dtype": "int8"}), "must hold only 0 and 1"),
        (json!({"masks": [[0, -1e9, 0]]}), "must hold only 0 and 1"),
        (json!({"masks": [[[1, 1, 1], [1, 1]]], "counts": [2, 3]}), "parts of [3, 2] flags, but"),
    ] {
        let launch = with_kwargs(probe("choices", "Informs"), kwargs);
        assert_refused(&launch, &["the mask from `info[\"action_mask\"]`", part]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn where_masks_do_not_apply_their_key_is_an_input() {
    let fields =
        vec![Field::bytes("action_mask_", &[3]).within(0.0, 1.0), Field::category("cell", 4)];
    for launch in [ignoring_masks(probe("choices", "Shows")), probe("choices", "Steers")] {
        let player = Player::start(&launch);
        assert_eq!(player.envs.spec().observations, Space::Fields(fields.clone()));
        assert_eq!((player.envs.mask_source(), player.observation().mask()), (None, None));
    }
    let mut player = Player::start(&ignoring_masks(probe("choices", "Informs")));
    assert_eq!((player.reward(1), player.observation()), (0.0, Value::Index(2)));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn gymnasium_s_taxi_is_masked_and_repeats() {
    let mut taxi = Launch::new("Taxi").start().unwrap();
    let fields = vec![Field::category("", 500), Field::mask(6)];
    assert_eq!(taxi.spec().observations, Space::Fields(fields));
    let play = random_play(&mut taxi, 0, 500);
    // A misplaced pick-up or drop-off costs 10.
    assert!(play.steps.iter().all(|&(reward, _)| reward > -10.0));
    assert_eq!(random_play(&mut taxi, 0, 500), play);
}
