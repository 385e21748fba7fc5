//! `bellows resume`, after every way of stopping.

use std::{
    fs,
    time::{Duration, Instant},
};

use bellows::{
    envs::{Purpose, Seed},
    models::Backend,
    rand::RngExt,
};
use rustix::process::Signal;

use crate::{Desk, assert_contains, eventually, expect_status, send};

/// For each algorithm, a short run in which buffers wrap and episodes are under way; then variants.
fn runs(desk: &Desk) -> Vec<String> {
    let line = |algo: &String| {
        let own = match algo.as_str() {
            "q-learning" | "sarsa" => "--steps 60000",
            "dqn" | "sac" | "td3" => {
                "--steps 2000 --set replay_size=500 --set hidden=16 --set n_step=3 --set learning_starts=100"
            }
            "ppo" => "--steps 8000 --set rollout_size=250 --set epochs=2",
            "pqn" => "--steps 2000 --set rollout_size=250 --set hidden=16",
            _ => "--steps 8000",
        };
        format!("train {algo} {own}")
    };
    let variants = [
        "train dqn --env frozenlake --steps 2000 --set replay_size=500 --set double=true --set dueling=true --set prioritized=true",
        "train ppo --env pendulum --steps 8000 --set rollout_size=250 --set epochs=2",
        "train ppo --env tmaze --steps 4000 --set rollout_size=250 --set epochs=2 --set memory=8",
        "train pqn --env tictactoe --steps 4000 --set rollout_size=250 --set hidden=16 --set memory=8",
        "train dqn --env snake --steps 1000 --set replay_size=300 --set hidden=8 --set batch_size=4 --set frames=3",
        "train pg --env pendulum --steps 8000",
        "train sarsa --env mountaincar --steps 60000",
    ];
    let shared = "--set env.count=3 --set eval.every=700 --set eval.screen_episodes=1 --set eval.confirm_episodes=2 --set eval.episodes=5";
    desk.listed("Algorithms")
        .iter()
        .map(line)
        .chain(variants.map(String::from))
        .map(|line| format!("{line} {shared}"))
        .collect()
}

fn cpu_backends() -> Vec<Backend> {
    Backend::built().filter(|&backend| backend != Backend::Wgpu).collect()
}

/// `$BELLOWS_KILLS` sets the number of kills for each kind of run.
#[test]
fn a_run_that_is_killed_again_and_again_ends_bit_for_bit_as_an_unbroken_one() {
    let wanted: u32 = std::env::var("BELLOWS_KILLS").map_or(4, |kills| kills.parse().unwrap());
    let (mut stream, backends) = (Seed(0).stream(Purpose::Exploration), cpu_backends());
    for (index, line) in runs(&Desk::new()).iter().enumerate() {
        let (desk, backend) = (Desk::new(), backends[index % backends.len()]);
        let line = format!("{line} --backend {backend} --json");
        let started = Instant::now();
        let unbroken: serde_json::Value =
            serde_json::from_str(&desk.run(&format!("{line} --out unbroken"), 0).0).unwrap();
        // Short at first, and longer for as long as the kills leave no checkpoint to go on from.
        let longest = started.elapsed().max(Duration::from_millis(20)) / 2;
        let line =
            format!("{line} --set checkpoint.seconds={} --out run", longest.as_secs_f64() / 8.0);

        let (mut kills, mut repeats) = (0, 0);
        while kills < wanted {
            for attempt in 1.. {
                let mut child = desk.spawn(if desk.path("run/config.toml").exists() {
                    "resume run --json"
                } else {
                    &line
                });
                std::thread::sleep(
                    longest.mul_f64(stream.random::<f64>() * f64::from(attempt).sqrt()),
                );
                child.kill().unwrap();
                let output = child.wait_with_output().unwrap();
                if output.status.code().is_some() {
                    let resumed: serde_json::Value =
                        serde_json::from_str(&expect_status(output, 0).0).unwrap();
                    for key in [
                        "steps",
                        "episodes",
                        "updates",
                        "validation_steps",
                        "kept_step",
                        "train_mean_return",
                        "eval",
                    ] {
                        assert_eq!(resumed[key], unbroken[key], "{key} of {line}");
                    }
                    break;
                }
                kills += 1;
            }
            desk.assert_same_run("run", "unbroken");
            fs::remove_dir_all(desk.path("run")).unwrap();
            repeats += 1;
        }
        println!(
            "{kills} kills in {repeats} runs, all identical: {}",
            line.split(" --set").next().unwrap()
        );
    }
}

/// Each attempt asks for more, so kills also fall between a closing validation and its checkpoint.
#[test]
fn a_run_that_is_killed_again_and_again_under_growing_budgets_never_keeps_a_worse_policy() {
    let wanted: u32 = std::env::var("BELLOWS_KILLS").map_or(4, |kills| kills.parse().unwrap());
    let mut stream = Seed(1).stream(Purpose::Exploration);
    for line in runs(&Desk::new()) {
        let (head, tail) = line.split_once(" --steps ").unwrap();
        let (total, rest) = tail.split_once(' ').unwrap();
        let (desk, line, total) =
            (Desk::new(), format!("{head} {rest} --json"), total.parse::<u64>().unwrap());
        let started = Instant::now();
        desk.run(&format!("{line} --steps {total} --out unbroken"), 0);
        let longest = started.elapsed().max(Duration::from_millis(20)) / 3;

        let (mut kills, mut repeats) = (0, 0);
        while kills < wanted {
            desk.run(&format!("{line} --steps {} --out run", total / 9), 0);
            let mut best = desk.kept_mean("run");
            for ninths in 2..9 {
                let mut child =
                    desk.spawn(&format!("resume run --json --steps {}", total * ninths / 9));
                std::thread::sleep(longest.mul_f64(stream.random()));
                child.kill().unwrap();
                let output = child.wait_with_output().unwrap();
                match output.status.code() {
                    None => kills += 1,
                    Some(_) => drop(expect_status(output, 0)),
                }
                assert!(desk.kept_mean("run") >= best, "{line}");
                best = desk.kept_mean("run");
            }
            desk.run(&format!("resume run --steps {total}"), 0);
            desk.assert_same_training("run", "unbroken");
            let kept = Vec::from_iter(
                desk.validations("run").into_iter().filter(|row| row.2).map(|row| row.1),
            );
            assert!(desk.kept_mean("run") >= best && kept.is_sorted(), "{line}: {kept:?}");
            assert_eq!(kept.last().copied(), desk.kept_mean("run"), "{line}");
            fs::remove_dir_all(desk.path("run")).unwrap();
            repeats += 1;
        }
        println!("{kills} kills in {repeats} growing runs, none kept a worse policy: {head}");
    }
}

#[test]
fn training_on_keeps_a_policy_that_only_the_closing_validation_found() {
    let desk = Desk::new();
    // Settings under which the policy gets worse between these two budgets.
    desk.write("unsteady.toml", "hidden = [64, 64]\nbatch_size = 64\nlearning_rate = 0.002\nanneal_steps = 0\nscale_rewards = false\ninput.std = [1, 1, 1, 1, 2, 4]\neval = { every = 2500, screen_episodes = 60, confirm_episodes = 400 }");
    let first =
        desk.json("train dqn --env acrobot --config unsteady.toml --steps 4000 --seed 5 --out run");
    let policy = desk.read("run/policy.safetensors");
    let resumed = desk.json("resume run --steps 5000");
    assert!(
        desk.validations("run").last().unwrap().1 < desk.kept_mean("run").unwrap(),
        "it got worse"
    );
    assert_eq!((&resumed["kept_step"], &resumed["eval"]), (&4000.into(), &first["eval"]));
    assert!(desk.read("run/policy.safetensors") == policy);

    // Without the checkpoint that knows of it, the policy file alone must keep it.
    ["checkpoint.bin", "checkpoint.previous.bin", "summary.json"]
        .into_iter()
        .for_each(|name| fs::remove_file(desk.path("run").join(name)).unwrap());
    assert_eq!(desk.json("resume run")["kept_step"], 4000);
    assert!(desk.read("run/policy.safetensors") == policy);
    assert!(desk.validations("run").iter().any(|row| row.0 == 4000 && row.2));
}

#[test]
fn a_larger_budget_in_a_moved_folder_gives_what_one_long_run_does() {
    for line in runs(&Desk::new()) {
        let desk = Desk::new();
        let (head, tail) = line.split_once(" --steps ").unwrap();
        let line = format!("{head} {}", tail.split_once(' ').unwrap().1);
        desk.json(&format!("{line} --steps 2000 --out whole"));
        desk.json(&format!("{line} --steps 777 --out first"));
        fs::rename(desk.path("first"), desk.path("moved")).unwrap();
        assert_eq!(desk.json("resume moved --steps 2000")["steps"], 2000);
        desk.assert_same_training("moved", "whole");
        assert_eq!(desk.text("moved/config.toml"), desk.text("whole/config.toml"));
    }
}

#[test]
fn a_resume_needs_neither_the_map_nor_the_settings_nor_the_run_that_it_started_from() {
    let desk = Desk::new();
    desk.write("lake.txt", "SFF\nFHG\n");
    desk.write("mine.toml", "gamma = 0.9\nenv.map = 'lake.txt'");
    desk.json("train q-learning --config mine.toml --episodes 50 --out parent");
    desk.json("train q-learning --init parent --episodes 90 --out whole");
    desk.json("train q-learning --init parent --episodes 20 --out run");
    ["lake.txt", "mine.toml"]
        .into_iter()
        .for_each(|name| fs::remove_file(desk.path(name)).unwrap());
    fs::remove_dir_all(desk.path("parent")).unwrap();

    desk.json("resume run --episodes 90");
    desk.assert_same_training("run", "whole");
    desk.json("train q-learning --config run/config.toml --out repeated");
    desk.assert_same_run("repeated", "whole");
}

#[test]
fn a_finished_run_says_so_and_does_not_change() {
    let desk = Desk::new();
    let summary = desk.json("train dqn --out run");
    let before = desk.snapshot("run");
    let (stdout, stderr) = desk.run("resume run --json", 0);
    assert_contains(&stderr, "has already finished");
    assert_eq!(serde_json::from_str::<serde_json::Value>(&stdout).unwrap(), summary);
    desk.run("resume run --steps 10", 0);
    assert!(desk.snapshot("run") == before);

    desk.write(
        "run/config.toml",
        desk.text("run/config.toml").replace("\nepisodes = 100\n", "\nepisodes = 7\n"),
    );
    assert_eq!(desk.json("resume run")["eval"]["episodes"], 7, "another test is work to do");

    let steps = summary["steps"].as_u64().unwrap() + 300;
    assert_eq!(
        desk.json(&format!("resume run --steps {steps}"))["steps"],
        steps,
        "a solved run trains on"
    );
}

#[test]
fn a_second_writer_is_refused_and_a_signal_leaves_a_run_that_goes_on_exactly() {
    for signal in [Signal::INT, Signal::TERM] {
        let desk = Desk::new();
        let child = desk.spawn(
            "train dqn --steps 1e9 --set hidden=8 --set checkpoint.seconds=0.02 --out run --json",
        );
        let is_running = eventually(|| desk.path("run/checkpoint.bin").exists());
        let refusal = desk.command("resume run").output().unwrap();
        send(&child, signal);
        let (stdout, _) = expect_status(child.wait_with_output().unwrap(), 130);
        assert!(is_running);
        assert_contains(&expect_status(refusal, 2).1, "in use by another Bellows process");

        let steps =
            serde_json::from_str::<serde_json::Value>(&stdout).unwrap()["steps"].as_u64().unwrap();
        assert_contains(&desk.refusal("resume run --steps 1"), "ask for a larger total");
        assert_contains(&desk.run(&format!("resume run --steps {}", steps + 500), 0).1, "Resuming");
        desk.json(&format!("train dqn --steps {} --set hidden=8 --out whole", steps + 500));
        desk.assert_same_run("run", "whole");
    }
}

#[test]
fn every_stored_run_opens_evaluates_and_resumes() {
    let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored/format-1-checkpoints");
    let desk = Desk::new();
    for entry in fs::read_dir(stored).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        fs::create_dir(desk.path(&name)).unwrap();
        for file in fs::read_dir(entry.path()).unwrap().map(Result::unwrap) {
            fs::copy(file.path(), desk.path(&name).join(file.file_name())).unwrap();
        }
        let summary: serde_json::Value =
            serde_json::from_slice(&desk.read(&format!("{name}/summary.json"))).unwrap();
        let (mean, then) = (
            crate::number(&desk.json(&format!("eval {name}"))["mean"]),
            crate::number(&summary["eval"]["mean"]),
        );
        assert!((mean - then).abs() <= 1e-3 * then.abs(), "{name}: {mean}, not {then}");
        desk.run(&format!("report {name}"), 0);

        let (episodes, validations) =
            (desk.text(&format!("{name}/episodes.csv")), desk.validations(&name));
        let (stdout, stderr) = desk.run(&format!("resume {name} --steps 900 --json"), 0);
        assert_contains(&stderr, &format!("from step {}", summary["steps"]));
        assert!(
            stdout.contains("\"steps\":900") && !stderr.contains("fresh episode"),
            "{stdout}{stderr}"
        );
        assert!(desk.text(&format!("{name}/episodes.csv")).starts_with(&episodes));
        let kept = validations.iter().rfind(|row| row.2).map(|row| row.1);
        assert!(desk.kept_mean(&name) >= kept, "{name}");
    }
    assert!(
        desk.listed("Algorithms")
            .iter()
            .all(|algo| desk.path(algo).exists() || algo == "td3" || algo == "pqn"),
        "each algorithm of format 1 needs a stored run"
    );
}
