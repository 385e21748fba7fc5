//! `bellows study` and `bellows tune`.

use crate::{Desk, assert_contains, number};

const STUDY: &str = "study dqn --steps 400 --set eval.episodes=9 --seeds 5..8 --vary hidden=[8,4],[6] --vary loss=huber,squared";

#[test]
fn each_run_of_a_study_is_what_train_gives_whatever_the_jobs() {
    let desk = Desk::new();
    let [one, three] =
        [1, 3].map(|jobs| desk.json(&format!("{STUDY} --jobs {jobs} --out jobs-{jobs}")));
    assert_eq!(one.to_string().replace("jobs-1", "jobs-3"), three.to_string());
    let arm = &one["arms"][1];
    assert_eq!(arm["settings"], serde_json::json!({ "hidden": [8, 4], "loss": "squared" }));

    let alone = desk.json("train dqn --steps 400 --set eval.episodes=9 --seed 6 --set hidden=8,4 --set loss=squared --out alone");
    let run = arm["runs"][1].as_str().unwrap();
    desk.assert_same_run(run, "alone");
    assert_eq!(desk.text(&format!("{run}/config.toml")), desk.text("alone/config.toml"));
    assert_eq!(arm["scores"][1], alone["eval"]["mean"]);

    // Over three seeds, the t interval reaches 4.3027 standard errors.
    let scores = [0, 1, 2].map(|seed| number(&arm["scores"][seed]));
    let mean = scores.iter().sum::<f64>() / 3.0;
    let error = (scores.iter().map(|score| (score - mean).powi(2)).sum::<f64>() / 6.0).sqrt();
    assert!(
        (number(&arm["mean"]) - mean).abs() < 1e-9
            && (number(&arm["ci95"][1]) - mean - 4.302_653 * error).abs() < 1e-3
    );
    assert_eq!(desk.text("jobs-1/runs.csv").lines().count(), 1 + 12);
}

#[test]
fn it_says_in_words_whether_the_seeds_tell_two_arms_apart() {
    let desk = Desk::new();
    let verdict =
        |seeds| desk.run(&format!("study q-learning --seeds {seeds} --vary episodes=1,2000"), 0).0;
    assert_contains(&verdict(2), "These seeds cannot tell episodes=2000 from episodes=1");
    assert_contains(&verdict(10), "episodes=2000 is better than episodes=1");
}

#[test]
fn a_diverged_seed_is_counted_and_shown() {
    let desk = Desk::new();
    let line = "study q-network --env cartpole --steps 300 --seeds 3 --set learning_rate=1 --vary input.std=[99,99,99,99],[1e-3,1e-3,1e-3,1e-3]";
    let arms = &desk.json(&format!("{line} --out study"))["arms"];
    assert_eq!(
        (&arms[0]["failed"], &arms[1]["failed"]),
        (&serde_json::json!([]), &serde_json::json!([0, 1, 2]))
    );
    assert!(arms[1]["done"] == 3 && arms[1]["solved"] == 0 && arms[1]["mean"].is_number());
    assert_contains(&desk.run("report study", 0).0, "seeds 0, 1, 2 failed; seed 0 at step");
}

#[test]
fn arms_may_differ_in_algorithm_and_their_names_stay_text() {
    let desk = Desk::new();
    let names = ["=1+1", "<script>\"a\", $(b)"];
    desk.write("arms.toml", format!("episodes = 50\n[[arms]]\nname = '{}'\nalgo = 'sarsa'\n[[arms]]\nname = '{}'\nalgo = 'q-learning'\npreset = 'lab'", names[0], names[1]));
    let arms = &desk.json("study --arms arms.toml --seeds 2 --out study")["arms"];
    assert_eq!(
        [&arms[0]["algo"], &arms[1]["algo"], &arms[1]["name"]],
        ["sarsa", "q-learning", names[1]]
    );

    let page = desk.text("study/report.html");
    assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
    for file in ["study/arms.csv", "study/runs.csv"] {
        let cells = Vec::from_iter(
            csv::Reader::from_path(desk.path(file))
                .unwrap()
                .records()
                .map(|row| row.unwrap()[0].to_owned()),
        );
        assert_eq!([&cells[0], cells.last().unwrap()], ["'=1+1", names[1]]);
    }
}

#[test]
fn a_study_takes_a_larger_budget() {
    let desk = Desk::new();
    desk.json("study sarsa --seeds 2 --steps 777 --out study");
    assert_contains(&desk.refusal("resume study --steps 5"), "ask for a larger total");
    desk.json("resume study --steps 2000");
    desk.json("train sarsa --seed 1 --steps 2000 --out alone");
    desk.assert_same_run("study/arm-1/seed-1", "alone");
}

/// Stops `line` once it has made the file `sign`, resumes it, and compares it with an unbroken one.
#[cfg(unix)]
fn assert_resumes(line: &str, sign: &str, signal: rustix::process::Signal) {
    let desk = Desk::new();
    let child = desk.spawn(&format!("{line} --jobs 2 --out broken"));
    let began = crate::eventually(|| desk.path(&format!("broken/{sign}/summary.json")).exists());
    crate::send(&child, signal);
    assert!(began && !child.wait_with_output().unwrap().status.success());

    // A summary holds its run's time, so one that was made again would differ.
    let finished = desk.read(&format!("broken/{sign}/summary.json"));
    let resumed = desk.json("resume broken").to_string();
    assert!(desk.read(&format!("broken/{sign}/summary.json")) == finished);
    assert_eq!(
        resumed.replace("broken", "whole"),
        desk.json(&format!("{line} --jobs 3 --out whole")).to_string()
    );
}

#[cfg(unix)]
#[test]
fn a_study_or_a_search_that_is_stopped_or_killed_redoes_no_finished_run() {
    use rustix::process::Signal;

    for signal in [Signal::TERM, Signal::KILL] {
        assert_resumes("study q-learning --seeds 150", "arm-1/seed-1", signal);
    }
    assert_resumes("tune q-learning --trials 10", "trial-2/seed-1000000", Signal::INT);
}

#[test]
fn a_search_mends_poor_settings_and_writes_a_file_for_config() {
    let desk = Desk::new();
    let found =
        desk.json("tune q-learning --set gamma=0.1 --set initial_value=0 --trials 16 --out search");
    let arms = &found["confirmation"]["arms"];
    assert!(
        found["confirmed"] == true && number(&arms[1]["mean"]) > number(&arms[0]["ci95"][1]),
        "{found}"
    );
    assert!(
        number(
            &desk.json("train q-learning --config search/best.toml --seed 5")["eval"]["exact_success"]
        ) > 0.6
    );

    let trials = desk.text("search/trials.csv");
    let seeds = Vec::from_iter(trials.lines().skip(1).map(|row| row.split(',').nth(1).unwrap()));
    assert_eq!(
        (seeds.len(), seeds[0], seeds[15]),
        (16, "10", "1"),
        "poor trials stop after one seed"
    );
}

#[test]
fn a_search_does_not_call_noise_confirmed() {
    let desk = Desk::new();
    let found = desk.json("tune q-learning --trials 1 --vary epsilon.end=0.06 --out search");
    assert_eq!(found["confirmed"], false);
    assert_eq!(desk.text("search/best.toml"), desk.text("search/start/settings.toml"));

    desk.write("search/best.toml", "gamma = 0.5 # Edited.\n");
    assert_contains(&desk.run("resume search", 0).0, "is left as it is");
    assert_eq!(desk.text("search/best.toml"), "gamma = 0.5 # Edited.\n");
    desk.run("resume search --force", 0);
    assert_eq!(desk.text("search/best.toml"), desk.text("search/start/settings.toml"));
}

#[test]
fn steps_to_solve_are_given_only_where_validation_measured_them() {
    let desk = Desk::new();
    let arms = &desk
        .json("study q-learning --env cliffwalking --seeds 3 --vary eval.every_episodes=0,10")["arms"];
    assert!(
        arms[0]["solved"] == 3
            && arms[0]["steps_to_solve"].is_null()
            && arms[1]["steps_to_solve"].is_number(),
        "{arms}"
    );

    assert_contains(&desk.refusal("eval latest"), "it holds many runs");
    assert_contains(
        &desk.refusal(&format!("resume {} --episodes 5000", arms[0]["runs"][0].as_str().unwrap())),
        "one seed of a study",
    );
}
