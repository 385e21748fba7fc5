//! The real TensorBoard and the real Gymnasium.

use std::{collections::BTreeMap, process::Command};

use crate::{Desk, assert_contains, expect_status, number};

#[test]
#[ignore = "needs Python with TensorBoard"]
fn tensorboard_shows_what_the_csv_files_hold_each_step_once_even_after_a_resume() {
    let desk = Desk::new();
    // An untrained greedy agent on firm ice soon walks into a wall until time runs out.
    let settings = "--set env.slippery=false --set epsilon.start=0 --set epsilon.end=0 --set learning_starts=900";
    desk.json(&format!(
        "train dqn --env frozenlake8x8 --steps 555 {settings} --set eval.every=400 --out run"
    ));
    desk.json("resume run --steps 1003");
    assert_contains(&desk.text("run/episodes.csv"), "\n4,800,0.0,200\n");

    let mut python = Command::new(std::env::var_os("BELLOWS_PYTHON").unwrap_or("python3".into()));
    let (stdout, _) = expect_status(
        python
            .args(["-c", include_str!("../python/read_events.py")])
            .arg(desk.path("run"))
            .output()
            .unwrap(),
        0,
    );
    let mut found: BTreeMap<String, Vec<(u64, f32)>> = serde_json::from_str(&stdout).unwrap();
    for (tag, file, column) in [
        ("episode/return", "episodes", "return"),
        ("episode/length", "episodes", "length"),
        ("train/loss", "metrics", "loss"),
        ("train/epsilon", "metrics", "epsilon"),
        ("train/mean_value", "metrics", "mean_value"),
        ("train/gradient_norm", "metrics", "gradient_norm"),
        ("train/learning_rate", "metrics", "learning_rate"),
        ("train/reward", "metrics", "reward"),
        ("validation/return", "validation", "return"),
        ("validation/length", "validation", "length"),
    ] {
        let mut table = csv::Reader::from_path(desk.path(&format!("run/{file}.csv"))).unwrap();
        let rows = table.deserialize::<BTreeMap<String, String>>().map(Result::unwrap);
        let expected = Vec::from_iter(
            rows.filter_map(|row| Some((row["step"].parse().unwrap(), row[column].parse().ok()?))),
        );
        let found = found.remove(tag).unwrap();
        assert!(!found.is_empty() && found.is_sorted_by(|a, b| a.0 < b.0), "{tag}");
        assert_eq!(found, expected, "{tag}");
    }
    assert!(found.is_empty(), "{found:?}");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn dqn_solves_gymnasiums_own_cartpole_and_a_seed_repeats_a_run() {
    let desk = Desk::new();
    let summary = desk.json("train dqn --env gym:CartPole-v1 --set eval.episodes=20");
    assert!(
        summary["env"] == "gym:CartPole-v1" && number(&summary["eval"]["mean"]) >= 475.0,
        "{summary}"
    );

    for out in ["first", "second"] {
        desk.json(&format!("train sac --env gym:Pendulum-v1 --steps 300 --set eval.every=0 --set eval.episodes=1 --out {out}"));
    }
    desk.assert_same_run("first", "second");
    assert_contains(&desk.refusal("train dqn --env gym:Nothing-v0"), "Nothing");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_exception_in_the_users_own_environment_saves_the_run_and_it_resumes_afresh() {
    let desk = Desk::new();
    desk.write("fragile.py", include_str!("../python/fragile.py"));
    desk.write("broken", "");
    let (_, stderr) = desk.run(
        "train q-learning --env gym:fragile:Fragile-v0 --steps 2000 --set gamma=0 --out run",
        1,
    );
    ["at step 334", "RuntimeError", "the belt snapped", "The run is saved"]
        .into_iter()
        .for_each(|part| assert_contains(&stderr, part));

    std::fs::remove_file(desk.path("broken")).unwrap();
    let (stdout, stderr) = desk.run("resume run", 0);
    ["a fresh episode starts", "from step 333"]
        .into_iter()
        .for_each(|part| assert_contains(&stderr, part));
    assert_contains(&stdout, "Score  10.0");
    assert_contains(&desk.refusal("export run --format c --out policy.h"), "does not start at 0");
}

#[test]
fn a_missing_python_is_named_and_nothing_is_written() {
    let desk = Desk::new();
    let output = desk
        .command("train ppo --env gym:CartPole-v1")
        .env("BELLOWS_PYTHON", "no-such-python")
        .output();
    assert_contains(&expect_status(output.unwrap(), 2).1, "no-such-python");
    assert!(!desk.path("runs").exists());
}
