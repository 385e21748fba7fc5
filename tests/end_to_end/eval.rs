//! `bellows eval`, and policies moving between backends.

use std::fs;

use bellows::models::Backend;

use crate::Desk;

#[test]
fn eval_repeats_the_runs_own_test_unless_given_another_seed() {
    let desk = Desk::new();
    // Untrained, so that its score depends on the starts.
    let tested = &desk.json("train dqn --steps 50 --seed 3 --out run")["eval"];
    fs::rename(desk.path("run"), desk.path("moved")).unwrap();
    let policy = desk.read("moved/policy.safetensors");

    let again = desk.json("eval moved");
    for key in ["episodes", "mean", "std", "min", "max"] {
        assert!(again[key].is_number() && again[key] == tested[key], "{key}");
    }
    assert_ne!(desk.json("eval moved --seed 4")["std"], tested["std"]);
    assert_eq!(desk.read("moved/policy.safetensors"), policy);
}

#[test]
fn latest_is_the_run_that_started_last() {
    let desk = Desk::new();
    assert!(desk.refusal("eval latest").contains("no run under runs/"));
    desk.json("train dqn --steps 500 --set eval.episodes=3 --out runs/z");
    desk.json("train dqn --steps 500 --set eval.episodes=7 --env frozenlake");
    desk.json("resume runs/z --steps 600");
    assert_eq!(desk.json("eval latest")["episodes"], 7);
    desk.json("train dqn --steps 500 --set eval.episodes=5 --out runs/sweep/a");
    desk.write("runs/z/config.toml", desk.text("runs/z/config.toml") + "# Edited.\n");
    assert_eq!(desk.json("eval latest")["episodes"], 5);
}

#[test]
fn a_policy_is_tested_on_another_task_and_its_run_does_not_change() {
    let desk = Desk::new();
    desk.json("train dqn --out run");
    let before = desk.snapshot("run");
    assert_eq!(desk.json("eval run --set env.step_limit=7")["mean"], 7.0);
    assert!(
        desk.refusal("eval run --env acrobot")
            .contains("not made for Acrobot-v1: it reads 4 numbers")
    );
    assert!(desk.refusal("eval run --set gamma=0.5").contains("a test does not read `gamma`"));
    assert!(
        desk.refusal("eval run --set env.kwargs.a=1").contains("does not apply to CartPole-v1")
    );
    assert!(desk.refusal("eval run --set eval.play=sampled").contains("no distribution"));
    assert!(desk.snapshot("run") == before);
}

#[test]
fn the_exact_score_of_a_policy_that_samples_is_what_its_episodes_average() {
    let desk = Desk::new();
    desk.write("lake.txt", "SG\nHH\n");
    desk.json("train ppo --env frozenlake --steps 1 --set env.map=lake.txt --set env.slippery=false --out run");
    let test = desk.json("eval run --set eval.play=sampled --episodes 20000");
    // Untrained, it is about as likely to step down into the hole as right to the goal.
    let (exact, mean) = (crate::number(&test["exact_success"]), crate::number(&test["mean"]));
    assert!(
        test["sampled"] == true && (exact - 0.5).abs() < 0.01 && (mean - exact).abs() < 0.015,
        "{test}"
    );
}

#[test]
fn every_backend_learns_cartpole_and_its_policy_scores_alike_on_every_other() {
    let desk = Desk::new();
    for trained_on in Backend::built() {
        // A random policy scores about 22. The goal is modest because CI's GPU is emulated.
        let flags = "--set steps=5000 --set eval.stop_at=150 --set eval.episodes=20";
        let summary =
            desk.json(&format!("train dqn --backend {trained_on} {flags} --out {trained_on}"));
        assert_eq!(
            (&summary["backend"], &summary["ending"]),
            (&trained_on.name().into(), &"solved".into())
        );
        assert_eq!(summary["adapter"], trained_on.open().unwrap().adapter);
        let mean = summary["eval"]["mean"].as_f64().unwrap();
        assert!(mean > 100.0, "{summary}");

        for backend in Backend::built() {
            let score = desk.json(&format!("eval {trained_on} --backend {backend}"));
            assert_eq!(score["backend"], backend.name());
            assert!(
                (score["mean"].as_f64().unwrap() - mean).abs() <= 0.05 * mean,
                "{score} after {summary}"
            );
        }
    }
}

#[test]
fn a_missing_damaged_or_mismatched_policy_is_refused() {
    let desk = Desk::new();
    assert!(desk.refusal("eval nowhere").contains("nowhere is not a run's folder"));
    desk.json("train dqn --steps 9 --out run");
    desk.json("train dqn --steps 9 --env frozenlake --out lake");
    let path = desk.path("run/policy.safetensors");

    fs::write(&path, &desk.read("run/policy.safetensors")[..999]).unwrap();
    assert!(desk.refusal("eval run").contains("cut short"));
    fs::copy(desk.path("lake/policy.safetensors"), &path).unwrap();
    assert!(desk.refusal("eval run").contains("not made for CartPole-v1"));
    fs::remove_file(&path).unwrap();
    assert!(desk.refusal("eval run").contains("there is no policy"));
}
