//! Observations and actions of each kind of space.

use bellows_envs::{Space, Value, VecEnv};

use crate::playing::{Player, assert_refused, probe};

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
        ("Switches", "action space MultiBinary(3) is not supported"),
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
