//! The compiled examples, which `cargo test` builds beside the binary.

use std::path::Path;

use crate::{Desk, assert_contains, expect_status, number};

fn run(desk: &Desk, example: &str, line: &str) -> String {
    let program = Path::new(env!("CARGO_BIN_EXE_bellows")).with_file_name("examples").join(example);
    expect_status(desk.program(program, line).output().unwrap(), 0).0
}

#[test]
fn an_environment_of_ones_own_has_the_whole_command_line() {
    let desk = Desk::new();
    let json = |line: &str| {
        serde_json::from_str::<serde_json::Value>(&run(
            &desk,
            "own_environment",
            &format!("{line} --json"),
        ))
        .unwrap()
    };
    json("train dqn --steps 1234 --out run");
    let resumed = json("resume run --steps 4000");
    assert!(
        resumed["env"] == "Thermostat-v0" && number(&resumed["eval"]["mean"]) > 35.0,
        "{resumed}"
    );
    json("train dqn --steps 4000 --out whole");
    desk.assert_same_learning("run", "whole");

    assert_eq!(json("study q-learning --seeds 2 --steps 500")["arms"][0]["env"], "Thermostat-v0");
    assert_contains(&run(&desk, "own_environment", "list"), "Thermostat-v0");
    assert!(bellows::load_policy(desk.path("run")).is_ok(), "its policy needs no environment");
}

#[test]
#[cfg_attr(feature = "wgpu", ignore = "it takes the default backend, and a software GPU is slow")]
fn the_library_example_heats_a_cold_room_and_its_run_needs_no_program() {
    let desk = Desk::new();
    assert_contains(&run(&desk, "library", ""), "Index(2)");
    for line in ["export latest --format c --out policy.h", "report latest"] {
        expect_status(desk.command(line).output().unwrap(), 0);
    }
    let (_, error) = expect_status(desk.command("eval latest").output().unwrap(), 2);
    assert_contains(&error, "rust:Thermostat: only the program that defines");
}

#[test]
fn a_network_of_ones_own_solves_cartpole() {
    for algo in ["dqn", "ppo"] {
        let printed = run(&Desk::new(), "own_network", &format!("train {algo} --json"));
        let summary: serde_json::Value = serde_json::from_str(&printed).unwrap();
        assert!(number(&summary["eval"]["mean"]) >= 475.0, "{summary}");
    }
}

#[test]
fn a_network_of_ones_own_resumes_exactly_and_is_not_exported() {
    let desk = Desk::new();
    for (algo, quick) in [
        ("dqn", "dueling=true"),
        ("pg", "entropy=0.01"),
        ("ppo", "rollout_size=64"),
        ("sac", "batch_size=8"),
    ] {
        let train = format!("train {algo} --set {quick} --set eval.episodes=2 --set eval.every=0");
        run(&desk, "own_network", &format!("{train} --steps 150 --out {algo}"));
        run(&desk, "own_network", &format!("resume {algo} --steps 300"));
        run(&desk, "own_network", &format!("{train} --steps 300 --threads 1 --out whole-{algo}"));
        desk.assert_same_learning(algo, &format!("whole-{algo}"));
        run(&desk, "own_network", &format!("eval {algo}"));
        run(&desk, "own_network", &format!("train {algo} --init {algo} --steps 10"));
    }
    run(&desk, "own_network", "study ppo --seeds 2 --steps 100 --vary network=residual,\"\"");
    for (line, cause) in [
        ("export dqn --format c --out p.h", "residual"),
        ("eval dqn", "needs the module `residual`"),
    ] {
        assert_contains(&expect_status(desk.command(line).output().unwrap(), 2).1, cause);
    }
}

#[test]
fn a_simulator_that_owns_its_loop_learns() {
    assert_eq!(run(&Desk::new(), "own_loop", "").matches("action 1").count(), 5);
}

#[test]
fn a_loaded_policy_pushes_the_cart_under_the_falling_pole_and_refuses_nonsense() {
    use bellows::envs::Value;

    let desk = Desk::new();
    let folder = desk.json("train dqn")["run"].as_str().unwrap().to_owned();
    assert_eq!(run(&desk, "run_policy", ""), "Index(1)\n");

    let mut policy = bellows::load_policy(desk.path(&folder).join("policy.safetensors")).unwrap();
    for wrong in [Value::Index(0), Value::Vector(&[]), Value::Vector(&[0.0, 0.0, f32::NAN, 0.0])] {
        assert_contains(&policy.action(wrong).unwrap_err().to_string(), "it reads 4 numbers");
    }
}

#[test]
fn the_guides_show_the_examples_as_they_are() {
    let (guide, export) =
        (include_str!("../../docs/own-environment.md"), include_str!("../../docs/export.md"));
    let code = include_str!("../../crates/app/examples/own_environment.rs");
    assert!(guide.contains(code.split_once("\n\n").unwrap().1));
    for (guide, code) in [
        (
            include_str!("../../docs/library.md"),
            include_str!("../../crates/app/examples/library.rs"),
        ),
        (
            include_str!("../../docs/own-network.md"),
            include_str!("../../crates/app/examples/own_network.rs"),
        ),
        (
            include_str!("../../docs/own-algorithm.md"),
            include_str!("../../crates/app/examples/own_algorithm/src/main.rs"),
        ),
    ] {
        assert!(guide.contains(code.split_once("\n\n").unwrap().1));
    }
    let lines = include_str!("../../crates/app/examples/run_policy.rs")
        .lines()
        .filter(|line| line.contains("policy.") || line.contains("load_policy"));
    lines.for_each(|line| assert_contains(export, line.trim()));
}
