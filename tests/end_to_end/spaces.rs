//! Masks, pictures, stacked frames and memory, through whole runs.

use crate::{Desk, assert_contains, number};

const QUIET: &str = "--set report=false --set eval.share=0.05";

/// The runner ends a run at its first masked action.
#[test]
fn every_algorithm_keeps_to_a_mask_and_says_so() {
    let desk = Desk::new();
    for algo in [
        "q-learning",
        "sarsa",
        "q-network",
        "dqn",
        "dqn --set hold=5 --set dueling=true",
        "pg",
        "ppo",
        "pqn",
    ] {
        let (stdout, stderr) =
            desk.run(&format!("train {algo} --env tictactoe --steps 5000 {QUIET}"), 0);
        assert_contains(&stderr, "Only the actions that the observation's mask allows are taken.");
        assert_contains(&stdout, "the best possible is 0.995");
    }
}

#[test]
fn a_table_learns_tic_tac_toe() {
    let summary = Desk::new().json("train q-learning --env tictactoe --set report=false");
    assert!(number(&summary["eval"]["exact_return"]) >= 0.98, "{summary}");
}

#[test]
fn only_memory_or_enough_frames_solve_the_maze() {
    let desk = Desk::new();
    let score = |flags: &str| {
        let line = format!("train {flags} --preset general --env tmaze --set env.length=3 {QUIET}");
        number(&desk.json(&line)["eval"]["mean"])
    };
    let quick_pqn = "pqn --steps 60000 --set epsilon.steps=10000 --set hidden=16";
    for flags in [
        "ppo --steps 20000 --set memory=16",
        &format!("{quick_pqn} --set memory=16"),
        "dqn --steps 4000 --set frames=4",
        "q-learning --steps 4000 --set frames=4 --set bins=2",
    ] {
        assert_eq!(score(flags), 1.0, "{flags}");
    }
    assert!(score("dqn --steps 4000 --set frames=3") < 0.4);
}

#[test]
fn many_environments_still_look_sixteen_steps_ahead() {
    let desk = Desk::new();
    for (run, flags, size) in
        [("ppo", "", 16_384), ("pqn", "", 16_384), ("ppo", "--set rollout_size=2048", 2048)]
    {
        let line =
            format!("train {run} --env cartpole --steps 9 --set env.count=1024 {flags} {QUIET}");
        let folder = desk.json(&line)["run"].as_str().unwrap().to_owned();
        assert_contains(
            &desk.text(&format!("{folder}/config.toml")),
            &format!("rollout_size = {size}\n"),
        );
    }
}

#[test]
fn what_cannot_be_combined_is_refused_with_a_remedy() {
    let desk = Desk::new();
    desk.json(&format!("train pqn --steps 100 --set memory=4 {QUIET} --out run"));
    for (line, part) in [
        ("dqn --set memory=8", "ppo and pqn have it"),
        ("dqn --set conv=[[8,3,1]]", "`conv` is for pictures"),
        ("pqn --set conv=[[8,11,1]]", "the picture's side, which is 10"),
        ("pqn --set conv=32,3,1", "such as [[16,3,1]]"),
        ("pqn --set frames=0", "`frames` must be from 1"),
        ("q-learning --env snake", "dqn and ppo have none"),
        ("dqn --env snake --set replay_size=100000000", "the limit is 8 GiB"),
        ("pqn --init run --set memory=8", "`memory` must stay"),
        ("pqn --init run --set frames=2", "`frames` must stay"),
        ("pqn --init run --set conv=[[8,3,1]]", "`conv` must stay"),
        ("dqn --init run", "must be of pqn for pqn"),
    ] {
        assert_contains(&desk.refusal(&format!("train {line}")), part);
    }
    desk.json("train pqn --init run --steps 2000");
}
