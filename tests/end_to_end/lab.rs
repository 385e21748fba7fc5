//! The lab experiments, and training on from a saved model.

use crate::{Desk, assert_contains, number};

#[test]
fn reproduce_sets_each_experiment_beside_its_reported_figure() {
    let desk = Desk::new();
    let result = desk.json("reproduce --seeds 3 --out lab");
    let experiments = result["experiments"].as_array().unwrap();
    let reported =
        Vec::from_iter(experiments.iter().map(|experiment| experiment["reported"].as_f64()));
    assert_eq!(reported, [Some(478.0), Some(480.0), Some(480.0), None, None, None, None]);
    for experiment in experiments {
        // Random play scores 22 on CartPole and 0.014 on the lake.
        let floor = if experiment["reported"].is_null() { 0.25 } else { 400.0 };
        assert!(number(&experiment["kept"]["median"]) > floor, "{experiment}");
        let of_policies = experiment["measure"] != "training success";
        assert_eq!(experiment["last"]["values"].as_array().map(Vec::len), of_policies.then_some(3));
    }
    assert_eq!(
        experiments[0]["last"]["values"][1],
        desk.json("eval lab/arm-1/seed-1 --last")["mean"]
    );

    let (table, _) = desk.run("resume lab", 0);
    for part in
        ["Reported", "Kept policy", "Last policy", "Q-network", "probability of improvement"]
    {
        assert_contains(&table, part);
        assert_contains(&desk.text("lab/report.html"), part);
    }
    assert!(!desk.path("lab/arm-1/seed-0/report.html").exists(), "the runs share one report");
    assert_eq!(desk.text("lab/arm-4/seed-0/validation.csv").lines().count(), 1 + 20);
}

#[test]
fn the_shaped_reward_is_logged_at_every_step_and_never_scored() {
    let desk = Desk::new();
    let summary = desk.json("train pg --preset lab --episodes 5 --out run");
    assert_eq!(number(&summary["train_mean_return"]), number(&summary["steps"]) / 5.0);
    let metrics = desk.text("run/metrics.csv");
    assert!(metrics.starts_with("step,loss,entropy,gradient_norm,reward\n"));
    let rewards = Vec::from_iter(
        metrics.lines().skip(1).map(|row| row.rsplit(',').next().unwrap().parse::<f64>().unwrap()),
    );
    assert!(
        rewards.len() as f64 == number(&summary["steps"])
            && rewards.iter().all(|&reward| reward <= 0.7)
    );
}

#[test]
fn the_default_table_and_policy_gradient_solve_their_tasks() {
    let desk = Desk::new();
    let lake = &desk.json("train q-learning")["eval"];
    assert!(
        number(&lake["exact_success"]) >= 0.72
            && (number(&lake["optimal_success"]) - 0.744_190).abs() < 1e-6
    );
    assert!((number(&lake["variance"]) - number(&lake["std"]).powi(2)).abs() < 1e-12);
    assert_eq!(desk.json("train q-learning --env cliffwalking")["eval"]["mean"], -13.0);
    assert!(number(&desk.json("train reinforce")["eval"]["mean"]) >= 475.0);
}

#[test]
fn every_algorithm_starts_from_a_saved_policy_exactly_as_it_was() {
    let desk = Desk::new();
    for algo in desk.listed("Algorithms") {
        let shape = if algo.starts_with("q-") || algo == "sarsa" {
            ""
        } else if algo == "pqn" {
            "--set hidden=9,7"
        } else {
            "--set hidden=9,7 --set activation=tanh"
        };
        desk.json(&format!(
            "train {algo} --steps 2100 {shape} --set eval.episodes=20 --out {algo}"
        ));
        desk.json(&format!(
            "train {algo} --init {algo} --steps 1 --set eval.every=0 --out more-{algo}"
        ));
        let [before, after] = [algo.clone(), format!("more-{algo}")]
            .map(|run| bellows::load_policy(desk.path(&run)).unwrap());
        // One step is before a deep network's first update. The others have moved one value.
        let moved = before
            .values()
            .unwrap()
            .into_iter()
            .zip(after.values().unwrap())
            .filter(|(a, b)| a != b)
            .count();
        assert_eq!(moved, usize::from(shape.is_empty()), "{algo}");
        if shape.is_empty() {
            continue;
        }
        assert_eq!(
            desk.json(&format!("eval more-{algo}")),
            desk.json(&format!("eval {algo}")),
            "{algo}"
        );
    }
    assert_contains(
        &desk.refusal("train dqn --init dqn --set hidden=8"),
        "`hidden` must stay as it is",
    );
    assert_contains(&desk.refusal("train dqn --init q-learning"), "holds a table");
    assert_contains(
        &desk.refusal("train dqn --init dqn --env acrobot"),
        "was not made for Acrobot-v1",
    );
    assert_eq!(
        desk.json("train ppo --init dqn --steps 1 --set eval.episodes=20")["eval"]["mean"],
        desk.json("eval dqn")["mean"]
    );
}

#[test]
fn training_on_keeps_the_starting_policy_until_it_is_beaten() {
    let desk = Desk::new();
    desk.json("train dqn --out solved");
    let worse = desk.json("train dqn --init solved --steps 600 --set learning_rate=1 --out worse");
    assert!(worse["kept_step"] == 0 && worse["steps"] == 600, "{worse}");
    let weights = |run| bellows::load_policy(desk.path(run)).unwrap().values().unwrap();
    assert!(weights("worse") == weights("solved"));

    // Also where the first run had no validation.
    let table = desk.json("train q-learning --out table");
    let more = desk.json("train q-learning --init table --episodes 300 --set gamma=0.1");
    assert_eq!(more["eval"]["exact_success"], table["eval"]["exact_success"]);
}
