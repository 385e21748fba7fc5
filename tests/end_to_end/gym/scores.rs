//! Every score is true.

use serde_json::Value;

use super::{desk, logged};
use crate::{Desk, assert_contains, harness, number};

/// Trains with `line`, and checks that `eval` repeats the test and that validation kept to its share.
#[track_caller]
fn train(desk: &Desk, line: &str, out: &str) -> Value {
    let summary = desk.json(&format!("train {line} --out {out}"));
    let (stdout, stderr) = desk.run(&format!("eval {out} --json"), 0);
    let again: Value = serde_json::from_str(&stdout).unwrap();
    assert!(
        again["mean"] == summary["eval"]["mean"] && !stderr.contains("differ"),
        "{again} after {summary}"
    );
    assert!(4.0 * number(&summary["validation_steps"]) <= number(&summary["steps"]), "{summary}");
    summary
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn state_that_copies_would_share_or_lack_gives_the_true_score_on_default_settings() {
    let desk = desk();
    for (env, right) in [
        ("one_simulator:OneSimulator-v0", -10.0),
        ("walking_days:WalkingDays-v0", 22.0),
        ("layout_at_init:LayoutAtInit-v0", 8.0),
        ("hurried:Corridor", -4.0),
    ] {
        let summary =
            train(&desk, &format!("dqn --env gym:{env}"), &right.to_string().replace('-', "minus"));
        assert_eq!(
            (&summary["eval"]["mean"], &summary["eval"]["episodes"]),
            (&right.into(), &100.into()),
            "{env}"
        );
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_default_run_builds_one_copy_and_closes_it() {
    let desk = desk();
    let (stdout, stderr) = desk.run("train dqn --env gym:hurried:Licensed", 0);
    assert_contains(&stdout, "Score  5.000 over 100 test episodes");
    ["Built 1 copy", "validating"].into_iter().for_each(|part| assert_contains(&stderr, part));
    assert_contains(&stdout, "Time   environment ");
    assert_eq!([logged(&desk, "built").len(), logged(&desk, "closed").len()], [1, 1]);

    let refusal = desk.refusal("train dqn --env gym:hurried:Licensed --set env.count=2");
    ["FileExistsError", "`env.count`"].into_iter().for_each(|part| assert_contains(&refusal, part));
    assert!(!desk.path("licence").exists());
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn copies_that_settings_ask_for_give_the_same_run_on_any_number_of_cores() {
    for (env, right, processes) in [
        ("hurried:Guess", 5.0, "1 Python process."),
        ("one_simulator:OneSimulator-v0", -10.0, "4 Python processes"),
    ] {
        let desk = desk();
        let line = format!("train q-learning --env gym:{env} --steps 8001 --set env.count=4");
        let (_, stderr) = desk.run(&format!("{line} --threads 1 --out one"), 0);
        assert_contains(&stderr, &format!("Built 4 copies of the environment, in {processes}"));
        assert_eq!(desk.json(&format!("{line} --threads 2 --out two"))["eval"]["mean"], right);
        desk.assert_same_run("one", "two");
        assert_eq!(logged(&desk, "built").len(), logged(&desk, "closed").len());
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_seed_repeats_a_run_and_validation_does_not_change_it() {
    let desk = desk();
    for env in
        ["hurried:GlobalDice", "hurried:Lottery", "hurried:scaled", "layout_at_init:LayoutAtInit"]
    {
        let line = format!("train dqn --env gym:{env} --steps 1500");
        for (out, flags) in
            [("a", ""), ("b", ""), ("often", "--set eval.every=170"), ("other", "--seed 1")]
        {
            desk.json(&format!("{line} {flags} --out {env}-{out}"));
        }
        desk.assert_same_run(&format!("{env}-a"), &format!("{env}-b"));
        let [a, often, other] =
            ["a", "often", "other"].map(|out| desk.files(&format!("{env}-{out}")));
        assert!(a[1..4] == often[1..4] && a[2] != other[2], "{env}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_environment_that_seeds_itself_is_tested_on_different_episodes() {
    let test = &train(&desk(), "dqn --env gym:hurried:Lottery --steps 500", "run")["eval"];
    // A uniform number has a deviation of 0.289, so the mean of 100 has one of 0.029.
    assert!(
        (number(&test["mean"]) - 0.5).abs() < 0.1 && (number(&test["std"]) - 0.289).abs() < 0.05,
        "{test}"
    );
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn running_statistics_go_with_the_policy_and_are_named() {
    let desk = desk();
    for (maker, wrapper) in [("normalized", "NormalizeObservation"), ("scaled", "Scaler")] {
        assert_eq!(
            train(&desk, &format!("dqn --env gym:hurried:{maker} --steps 3000"), maker)["eval"]["mean"],
            1.0
        );
        for line in [format!("eval {maker}"), format!("export {maker} --format c --out policy.h")] {
            assert_contains(
                &desk.run(&line, 0).1,
                &format!("statistics of {wrapper} lie outside the policy"),
            );
        }
        desk.json(&format!("resume {maker} --steps 3500"));
        desk.json(&format!("train dqn --env gym:hurried:{maker} --steps 3500 --out whole-{maker}"));
        desk.assert_same_learning(maker, &format!("whole-{maker}"));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_episode_that_ends_by_itself_is_played_whole() {
    let desk = desk();
    let line = "train q-learning --env gym:whole_year:WholeYear-v0";
    let summary =
        desk.json(&format!("{line} --episodes 2 --set eval.every=0 --set eval.episodes=1"));
    assert_eq!(
        (&summary["steps"], &summary["eval"]["mean"]),
        (&70_080.into(), &(-35_040.0).into())
    );

    let (stdout, _) = desk.run(&format!("{line} --steps 2000 --out run"), 0);
    ["-35040.0 over 1 test episode ", "the test stopped at 35,040 steps"]
        .into_iter()
        .for_each(|part| assert_contains(&stdout, part));
    assert_contains(&desk.run("resume run", 0).1, "already finished");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_task_that_never_ends_trains_and_says_over_how_many_steps_it_was_scored() {
    let (stdout, _) = desk().run("train pg --env gym:hurried:Endless --steps 150000", 0);
    assert_contains(&stdout, "not ended after 1,000,000 steps");
    let score = stdout
        .lines()
        .find_map(|line| line.strip_prefix("Score  ")?.split_once(" over 1 test episode "));
    assert!(score.unwrap().0.parse::<f64>().unwrap() > 900_000.0, "chance is 500,000: {stdout}");
}

#[test]
#[ignore = "needs Python with Gymnasium and ONNX Runtime"]
fn a_policy_that_must_sample_does_so_in_the_test_and_in_its_export() {
    let desk = desk();
    let env = "blind_corridor:BlindCorridor-v0";
    for algo in ["pg", "ppo"] {
        assert_eq!(
            train(&desk, &format!("{algo} --env gym:{env} --steps 40000"), algo)["eval"]["sampled"],
            true
        );
        // The best is -11.66, with a deviation of 9 an episode; greedy play scores -100.
        for flags in ["", "--last"] {
            let mean = number(&desk.json(&format!("eval {algo} --episodes 2000 {flags}"))["mean"]);
            assert!((-13.0..-11.0).contains(&mean), "{algo} {flags}: {mean}");
        }
    }
    assert_eq!(desk.json("eval ppo --set eval.play=greedy")["mean"], -100.0);
    desk.run("export ppo --format onnx --out policy.onnx", 0);
    let scores = harness::play_onnx_from(&desk.path(""), &desk.path("policy.onnx"), env, 2000, 0);
    assert!((-13.0..-11.0).contains(&(scores.iter().sum::<f64>() / 2000.0)));

    // A fair coin changes its sign in half of 20 steps.
    let bluff = train(&desk, "ppo --env gym:hurried:Bluff --steps 20000", "bluff");
    assert!(number(&bluff["eval"]["mean"]) > 9.0, "{bluff}");
    assert_eq!(
        train(&desk, "ppo --env gym:hurried:Guess --steps 20000", "guess")["eval"]["sampled"],
        false
    );
}

#[test]
#[ignore = "needs Python with Gymnasium and ONNX Runtime"]
fn an_export_for_an_integer_box_rounds_as_training_does() {
    let desk = desk();
    desk.json("train ppo --env gym:integer_orders:IntegerOrders-v0 --steps 100000 --out run");
    let seen = harness::Batch::Vectors(vec![vec![7.0, 13.0]]);
    for (format, file) in [("onnx", "p.onnx"), ("rust", "p.rs"), ("c", "p.h")] {
        desk.run(&format!("export run --format {format} --out {file}"), 0);
    }
    assert_eq!(harness::run_onnx(&desk.path("p.onnx"), &seen), seen);
    for outcome in
        [harness::run_rust(&desk.path("p.rs"), &seen), harness::run_c(&desk.path("p.h"), &seen)]
    {
        assert!(outcome.self_test && outcome.actions == seen);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_observation_of_fields_is_learned_and_exported() {
    let desk = desk();
    for algo in ["dqn", "ppo"] {
        let line = format!("{algo} --env gym:dict_grid:DictGrid-v0 --steps 20000");
        assert_eq!(train(&desk, &line, algo)["eval"]["mean"], 1.0, "{algo}");
        desk.run(&format!("resume {algo} --steps 20100"), 0);
        desk.run(&format!("export {algo} --format c --out {algo}.h"), 0);
        assert_contains(&desk.text(&format!("{algo}.h")), "obs_walker");
    }
    assert_eq!(
        train(&desk, "q-learning --env gym:dict_grid:DictGrid-v0 --steps 20000", "table")["eval"]["mean"],
        1.0
    );
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn raw_units_and_whole_numbers_need_no_settings() {
    let desk = desk();
    for (algo, env, right) in [
        ("dqn --steps 5000", "large_balance:LargeDiscrete-v0", 10.0),
        ("sac --steps 7000", "large_balance:LargeBox-v0", 10.0),
        ("td3 --steps 12000", "large_balance:LargeBox-v0", 10.0),
        ("q-learning --steps 60000", "integer_maze:IntegerMaze-v0", -27.0),
    ] {
        let summary = train(&desk, &format!("{algo} --env gym:{env}"), &algo[..3]);
        assert_eq!(summary["eval"]["mean"], right, "{algo}");
    }
}
