//! `bellows report` and `bellows play`.

use crate::{Desk, assert_contains};

#[test]
fn training_leaves_a_report_that_needs_nothing_else_but_a_workload_does_not() {
    let desk = Desk::new();
    desk.json("train q-learning --out run");
    let page = desk.text("run/report.html");
    for part in [
        "q-learning on FrozenLake-v1",
        "Exact success",
        "Action values",
        "The agent playing",
        "rate_decay",
    ] {
        assert_contains(&page, part);
    }
    assert!(!page.contains("<script") && !page.contains("src=") && !page.contains("<link"));
    for name in ["return", "test", "loss", "values", "playing"] {
        assert_contains(&desk.text(&format!("run/plots/{name}.svg")), "xmlns=");
    }
    desk.run("report run", 0);
    assert!(desk.text("run/report.html") == page, "`report` writes the same page");

    desk.json("train q-learning --preset q-table --episodes 9 --out workload");
    assert!(!desk.path("workload/report.html").exists());
}

#[test]
fn several_runs_overlay_under_their_own_names_as_plain_text() {
    let desk = Desk::new();
    desk.json("train dqn --steps 300 --out <script>first");
    desk.json("train dqn --steps 300 --seed 1 --out second");
    desk.run("report <script>first second --out both/page.html", 0);
    for file in ["both/page.html", "both/page-plots/return.svg"] {
        let text = desk.text(file);
        assert!(
            text.contains("&lt;script&gt;first")
                && text.contains("second")
                && !text.contains("<script"),
            "{file}"
        );
    }
    assert_contains(&desk.refusal("report second --out second/config.toml"), "not replaced");
}

#[test]
fn every_environment_plays_as_a_gif() {
    let desk = Desk::new();
    for env in desk.listed("Environments").iter().filter(|env| *env != "gym:ID") {
        desk.json(&format!("train ppo --env {env} --steps 1 --set env.step_limit=20 --set eval.episodes=1 --out {env}"));
        assert_contains(
            &desk.run(&format!("play {env} --gif {env}.gif"), 0).0,
            &format!("Played ppo on {env}"),
        );
        assert!(desk.read(&format!("{env}.gif")).starts_with(b"GIF89a"));
    }
    let (stdout, stderr) = desk.run("play CartPole-v1", 0);
    assert!(!stdout.contains('\x1b') && stderr.contains("--gif"));
}
