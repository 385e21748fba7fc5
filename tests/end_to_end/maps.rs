//! FrozenLake maps of the user's own.

use crate::{Desk, assert_contains, number};

const TRAIN: &str = "train q-learning --episodes 300 --set env.map=Lake,1.txt";

#[test]
fn a_map_as_people_type_it_gives_what_a_clean_one_does() {
    let desk = Desk::new();
    desk.write("Lake,1.txt", "FSFH\nFHFG\n");
    desk.json(&format!("{TRAIN} --out clean"));
    desk.write("Lake,1.txt", "\u{feff}\r\nf s f h \r\n\r\nF h\tf g");
    desk.json(&format!("{TRAIN} --out typed"));
    desk.assert_same_run("typed", "clean");
    assert_eq!(desk.text("typed/config.toml"), desk.text("clean/config.toml"));
}

#[test]
fn a_wrong_map_names_its_file_its_cause_and_its_line() {
    let desk = Desk::new();
    for (map, causes) in [
        ("SFF\n\nFG\n", ["line 3", "cells"]),
        ("SFF\nFXG\n", ["line 2", "X"]),
        ("FFF\nFFG\n", ["no start", "S"]),
        ("SFF\nFFF\n", ["no goal", "G"]),
        ("SHF\nHFG\n", ["reached", "line"]),
    ] {
        desk.write("Lake,1.txt", map);
        let message = desk.refusal(TRAIN);
        causes.into_iter().chain(["Lake,1.txt"]).for_each(|cause| assert_contains(&message, cause));
    }
}

#[test]
fn the_exact_success_is_hand_worked_and_the_map_is_printed() {
    let desk = Desk::new();
    // Going down slips left, into the hole, as often as right. Going right never slips left.
    desk.write("Lake,1.txt", "HSG\n");
    let tested = &desk.json(&format!("{TRAIN} --set env.step_limit=2"))["eval"];
    for key in ["exact_success", "optimal_success"] {
        assert!((number(&tested[key]) - 5.0 / 9.0).abs() < 1e-9, "{tested}");
    }
    let (stdout, _) = desk.run(&format!("{TRAIN} --set env.slippery=false"), 0);
    for part in [
        "H S G    H → G",
        "Action values",
        "training episodes reached the goal",
        "probability 1.0000",
    ] {
        assert_contains(&stdout, part);
    }
}
