//! What follows from a seed, wherever the environment draws it.

use std::collections::HashSet;

use bellows_envs::gym::Launch;
use bellows_envs::{Seed, Value};

use crate::playing::{Player, probe, random_play};

#[track_caller]
fn assert_all_differ(first: Value<'_>, second: Value<'_>) {
    let mut pairs = first.vector().iter().zip(second.vector());
    assert!(pairs.all(|(first, second)| first != second), "{first:?} {second:?}");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_seed_also_repeats_the_global_generators() {
    let mut player = Player::start(&probe("dice", "GlobalDice"));
    let [first, again, other] = [0, 0, 1].map(|seed| {
        player.reset(seed);
        player.reward(0)
    });
    assert!(first == again && first != other);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_layout_follows_from_the_seed_alike_in_every_copy_and_process() {
    for launch in [probe("dice", "Layouts"), probe("registers", "Later-v0")] {
        let copies = Player::start(&Launch { count: 4, cores: 2, ..launch.clone() });
        assert_eq!(copies.envs.processes(), 2);
        let alone = Player::start(&launch);
        let layout = alone.observation();
        assert_eq!(Vec::from_iter(copies.runner.observations().iter()), [layout; 4]);
        let distinct: HashSet<_> = layout.vector().iter().map(|draw| draw.to_bits()).collect();
        assert_eq!(distinct.len(), layout.vector().len(), "{layout:?}");
        assert_all_differ(layout, Player::start(&Launch { seed: Seed(1), ..launch }).observation());
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn episodes_of_an_environment_that_seeds_itself_follow_from_their_seeds_alone() {
    let launch = probe("dice", "SeedsItself");
    let (mut used, mut fresh) = (launch.start().unwrap(), launch.start().unwrap());
    let first = random_play(&mut used, 0, 3);
    random_play(&mut used, 2, 7);
    assert_eq!(random_play(&mut used, 0, 3), first);
    let second = random_play(&mut fresh, 1, 3);
    assert_eq!(random_play(&mut used, 1, 3), second);
    assert_all_differ(first.observations.get(0), second.observations.get(0));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn copies_have_temporary_files_of_their_own() {
    let mut player = Player::start(&Launch { count: 2, cores: 2, ..probe("dice", "Scratch") });
    let [first, second] = [0, 1].map(|copy| player.step_copy(copy, Value::Index(0)).unwrap());
    assert_ne!(first.reward, second.reward);
}
