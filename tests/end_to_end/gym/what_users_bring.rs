//! Arguments, files, data splits, `info`, prints, pictures, and the checker.

use super::{desk, logged};
use crate::assert_contains;

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_missing_argument_is_named_and_a_given_one_is_stored() {
    let desk = desk();
    let line = "train dqn --env gym:needs_kwargs:NeedsKwargs-v0";
    assert_contains(&desk.refusal(line), "env.kwargs.best");
    assert_contains(
        &desk.refusal(&format!("{line} --set env.kwargs.best=2 --set env.kwargs.worst=0")),
        "env.kwargs.worst",
    );
    assert!(!desk.path("runs").exists());
    assert_eq!(
        desk.json(&format!("{line} --set env.kwargs.best=2 --out run"))["eval"]["mean"],
        1.0
    );
    assert_eq!(desk.json("eval run --set env.kwargs.best=0")["mean"], 0.0);
    assert_eq!(
        desk.json("eval run --env gym:needs_kwargs.py:NeedsKwargs --set env.kwargs.best=2")["mean"],
        1.0
    );
    assert_eq!(desk.json("train dqn --init run --steps 10")["eval"]["mean"], 1.0);

    desk.write("run/config.toml", desk.text("run/config.toml").replace("best = 2", "best = 1"));
    assert_contains(&desk.refusal("resume run --steps 300000"), "`env.kwargs.best` = 2");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn validation_and_the_test_may_have_another_split() {
    let desk = desk();
    let flags = "--steps 4000 --set env.kwargs.length=4 --set env.kwargs.pay=1 --set eval.kwargs.pay=0.00001";
    let (stdout, stderr) =
        desk.run(&format!("train q-learning --env gym:hurried.py:Guess {flags} --out run"), 0);
    assert_contains(&stderr, "and 1 more with `eval.kwargs`");
    assert_contains(&stdout, "Score  4.00e-5 over");
    assert_eq!([logged(&desk, "built").len(), logged(&desk, "closed").len()], [2, 2]);
    assert!(
        desk.validations("run").iter().all(|row| row.1 < 1e-4)
            && desk.text("run/episodes.csv").contains(",4.0,4\n")
    );
    assert_eq!(desk.json("eval run --set env.kwargs.pay=2")["mean"], 8.0);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn info_prints_and_pictures_end_up_in_the_runs_folder() {
    let desk = desk();
    desk.write(
        "mine.toml",
        "[env.kwargs]\nSite = 'Oslo'\ngrid = { kV = [11, 0.4], live = true }\n",
    );
    let summary = desk.json("train q-learning --env gym:hurried.py:Chatty --config mine.toml --set env.kwargs.grid.kW=inf --steps 500 --out run");
    assert_eq!(
        summary["eval"]["info"],
        serde_json::json!({ "cost": 2.5, "is_success": 1.0, "plant.=Heat": 5.0 })
    );
    assert_eq!(
        desk.text("run/environment.log"),
        "options [('Site', 'Oslo'), ('grid', {'kV': [11, 0.4], 'live': True, 'kW': inf})]\n"
    );
    assert_contains(&desk.text("run/info.csv"), "\n100,500,cost,2.5\n");

    let page = desk.text("run/report.html");
    ["is_success", "The agent playing", "data:image/gif;base64,"]
        .into_iter()
        .for_each(|part| assert_contains(&page, part));
    let report =
        desk.command("report run").env("BELLOWS_PYTHON", "no-such-python").output().unwrap();
    assert!(report.status.success() && desk.text("run/report.html") == page);
    assert_contains(&desk.run("play run --gif agent.gif", 0).0, "a score of 5.0 in 5 steps");
    assert!(desk.read("agent.gif").starts_with(b"GIF89a"));

    desk.json("train q-learning --env gym:hurried.py:Guess --steps 50 --out plain");
    assert_contains(&desk.refusal("play plain --gif plain.gif"), "no picture");
    assert!(!desk.path("plain/environment.log").exists() && !desk.path("plain/info.csv").exists());
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_checker_names_faults_and_hazards() {
    let desk = desk();
    for (env, status, part) in [
        ("cartpole", 0, "no fault found"),
        ("gym:hurried:Guess --set env.kwargs.length=3", 0, "1,666 episodes in 5,000 steps"),
        ("gym:one_simulator:OneSimulator-v0", 0, "disturb each other"),
        ("gym:walking_days:WalkingDays-v0", 0, "survives `reset`"),
        ("gym:hurried:Endless", 0, "no episode ended"),
        ("gym:hurried:Leaky", 1, "outside its bounds 0 to 1"),
        ("gym:ALE/Pong-v5", 2, "gym:ale_py:ALE/Pong-v5"),
    ] {
        let (stdout, stderr) = desk.run(&format!("check {env}"), status);
        assert_contains(&(stdout + &stderr), part);
    }
}
