//! Observations and actions of each kind of space.

use bellows_envs::gym::Launch;
use bellows_envs::{EnvOptions, Field, FieldKind, Record, Space, Value, VecEnv};
use serde_json::json;

use crate::playing::{Player, assert_refused, probe, with_kwargs};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn discrete_spaces_are_numbered_from_zero() {
    let mut shifted = Player::start(&probe("shapes", "Shifted-v0"));
    assert_eq!(shifted.observation(), Value::Index(1));
    assert_eq!((shifted.reward(2), shifted.observation()), (12.0, Value::Index(2)));
    assert!(shifted.envs.is_renumbered());
    for (name, count, index) in [("Paired", 12, 2 * 4 + 1), ("Multiple", 120, 60 + 2 * 5 + 3)] {
        let player = Player::start(&probe("shapes", name));
        assert_eq!(player.envs.spec().observations, Space::Discrete(count));
        assert_eq!(player.observation(), Value::Index(index));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn boxes_keep_their_shape_and_type() {
    for (name, action, transposed, is_whole) in [
        ("Echo", [0.1, 0.02, 0.03, -0.1], [0.1, 0.03, 0.02, -0.1], false),
        ("WholeEcho", [0.2, 1.9, 3.0, 9.0], [0.0, 3.0, 2.0, 9.0], true),
    ] {
        let mut player = Player::start(&probe("shapes", name));
        assert_eq!(player.step(Value::Vector(&action)).reward, 1.5);
        assert_eq!(player.observation(), Value::Vector(&transposed));
        assert_eq!(player.envs.has_integer_actions(), is_whole);
    }
    let mut wide = Player::start(&probe("shapes", "Wide"));
    wide.step(Value::Vector(&vec![0.5; 100_000]));
    assert_eq!(wide.observation().vector(), vec![1.5; 100_000]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_space_that_cannot_be_used_or_is_not_kept_to_is_refused() {
    for (name, part) in [
        ("Words", "observation space Text("),
        ("Speaks", "action space Text("),
        ("Vast", "1000000000 values, more than the limit of 1000000"),
        ("NoChoice", "equal lower and upper bounds (0), so there is nothing to choose; give"),
        ("NoActions", "it has no `action_space`"),
        ("WrongShape", "has the shape (3,), but its space has (2, 2)"),
        ("OutOfRange", "the observation 2 is not in the space Discrete(2)"),
        ("NotNumbers", "the observation 'north' is not an array of numbers"),
    ] {
        assert_refused(&probe("shapes", name), &[part]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_parts_of_an_action_arrive_in_their_own_types() {
    let mut nested = Player::start(&probe("choices", "Nested"));
    let (low, high) = (vec![-1.0, -1.0, 0.0], vec![1.0, 1.0, 9.0]);
    let actions = Space::Mixed { counts: vec![3, 2, 3, 2, 2], low, high };
    assert_eq!((&nested.envs.spec().actions, nested.envs.is_renumbered()), (&actions, true));
    assert_eq!(nested.observation().mask().unwrap(), [1, 0, 1, 0, 1, 1, 0, 1, 1, 1, 1, 0]);
    nested.step(Value::Vector(&[0.0, 1.0, 2.0, 1.0, 0.0, 0.5, -0.25, 6.8]));
    let received = Vec::from_iter(nested.envs.info(0).unwrap().into_iter().map(|(_, part)| part));
    assert_eq!(received, [-1.0, 6.0, 2.0, 1.0, 0.0, 0.5, -0.25, 7.0]);

    let mut switches = Player::start(&probe("choices", "Switches"));
    assert_eq!(switches.envs.spec().actions, Space::multi_binary(3));
    assert_eq!(switches.step(Value::Vector(&[1.0, 1.0, 0.0])).reward, 6.0);

    let mut levers = Player::start(&probe("choices", "Levers"));
    assert_eq!(
        levers.envs.spec().actions,
        Space::Box { low: vec![0.0, 2.0], high: vec![1.0, 3.0] }
    );
    assert_eq!(levers.step(Value::Vector(&[0.25, 3.0])).reward, 2.75);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_bare_box_keeps_its_shape_and_type_only_if_it_is_a_picture() {
    for (field, dtype, pictures) in [
        (Field::bytes("", &[10, 10, 4]), "bool", true),
        (Field::bytes("", &[10, 10, 4]), "bool", false),
        (Field::bytes("", &[7, 7]), "uint8", true),
        (Field::bytes("", &[6, 9, 3]), "uint8", true),
        (Field::floats("", &[3, 8, 9]), "float64", true),
        (Field::floats("", &[30, 8]), "float32", true),
    ] {
        let launch =
            with_kwargs(probe("choices", "Sees"), json!({"shape": field.shape, "dtype": dtype}));
        let options = EnvOptions { pictures, ..EnvOptions::default() };
        let player = Player::start(&Launch { options, ..launch });
        let mut flat = vec![0.0; field.size()];
        flat[field.size() - 2] = 1.0;
        if !pictures || field.picture().is_none() {
            assert_eq!(player.observation(), Value::Vector(&flat));
            continue;
        }
        let fields = vec![field.within(0.0, 1.0)];
        let mut seen = Record::new(&fields);
        match fields[0].kind {
            FieldKind::Floats => seen.floats_mut("").copy_from_slice(&flat),
            _ => seen.bytes_mut("")[flat.len() - 2] = 1,
        }
        assert_eq!(player.observation(), seen.value());
        assert_eq!(player.envs.spec().observations, Space::Fields(fields));
    }
}
