//! A run that went wrong says so, and its next command works.

use crate::{Desk, assert_contains};

#[test]
fn a_failed_run_names_its_trouble_and_a_command_that_works() {
    let desk = Desk::new();
    for (line, kind) in [
        ("dqn --env mountaincar --preset general --steps 2000", "no_better_than_random"),
        ("dqn --env frozenlake --set env.map_size=12 --steps 500", "no_reward"),
        ("ppo --env cliffwalking --steps 10240", "far_from_solved"),
        ("ppo --env pendulum --preset general --steps 40000", "still_improving"),
        (
            "ppo --env acrobot --steps 9000 --set learning_rate=1 --set entropy=0",
            "entropy_collapsed",
        ),
        (
            "dqn --env mountaincar --preset general --steps 1000 --set learning_rate=0.1 --set target_every=1 \
             --set double=false --set n_step=1",
            "values_diverging",
        ),
    ] {
        let summary = desk.json(&format!("train {line} --out {kind}"));
        let found =
            summary["diagnoses"].as_array().unwrap().iter().find(|found| found["kind"] == kind);
        let found = found.unwrap_or_else(|| panic!("{line}: {summary}"));
        let text = found["text"].as_str().unwrap();
        assert_contains(&desk.run(&format!("resume {kind}"), 0).0, text);
        assert_contains(&desk.text(&format!("{kind}/report.html")), &text[1..20]);
        desk.run(found["next"].as_str().unwrap().split_once(' ').unwrap().1, 0);
    }
}

#[test]
fn a_healthy_run_has_no_diagnosis() {
    let desk = Desk::new();
    for line in [
        "dqn",
        "q-learning",
        "sarsa --env cliffwalking",
        "ppo --env pendulum --set eval.solved=inf --steps 150000",
        "q-learning --set env.map_size=20 --set env.slippery=false",
    ] {
        assert_eq!(
            desk.json(&format!("train {line}"))["diagnoses"],
            serde_json::json!([]),
            "{line}"
        );
    }
}
