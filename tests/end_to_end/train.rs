//! `bellows train` and `bellows list`.

use std::fs;

use bellows::models::Backend;

use crate::{Desk, expect_status};

#[test]
fn the_default_run_solves_cartpole_and_says_what_to_do_next() {
    let desk = Desk::new();
    let (stdout, stderr) = expect_status(desk.command("train dqn").output().unwrap(), 0);
    assert!(stderr.starts_with("Training dqn on CartPole-v1 with ndarray ("), "{stderr}");
    assert!(stdout.starts_with("Solved after ") && !stdout.contains('\x1b'), "{stdout}");

    let field =
        |name: &str| stdout.lines().find_map(|line| line.strip_prefix(name)).unwrap().trim();
    assert!(field("Score").split(' ').next().unwrap().parse::<f64>().unwrap() >= 475.0, "{stdout}");
    assert!(field("Run").starts_with("runs/dqn-CartPole-v1-"));
    let next = desk.json(field("Next").strip_prefix("bellows ").unwrap());
    assert!(next["mean"].as_f64().unwrap() >= 475.0 && next["episodes"] == 1000, "{next}");
}

#[test]
fn the_summary_agrees_with_the_logs() {
    let desk = Desk::new();
    let summary =
        desk.json("train dqn --steps 1234 --seed 5 --threads 1 --set learning_starts=34 --out run");
    assert_eq!(
        summary,
        serde_json::from_slice::<serde_json::Value>(&desk.read("run/summary.json")).unwrap()
    );
    let expected = serde_json::json!({
        "run": "run", "algo": "dqn", "env": "CartPole-v1", "backend": "ndarray", "seed": 5,
        "steps": 1234, "updates": 1200, "ending": "budget",
    });
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(&summary[key], value, "{key}");
    }
    assert!(
        summary["validation_steps"].as_u64().unwrap() > 0
            && summary["seconds"].as_f64().unwrap() > 0.0
    );
    assert_eq!(summary["eval"]["episodes"], 100);
    let parts = ["environment", "learning", "validation", "test"]
        .map(|part| crate::number(&summary["seconds_by_part"][part]));
    assert!(
        parts.iter().all(|&part| part > 0.0)
            && parts.iter().sum::<f64>() <= crate::number(&summary["seconds"])
    );
    let validations = desk.text("run/validation.csv");
    let last_kept = validations.lines().rfind(|row| row.contains(",true,")).unwrap();
    assert!(last_kept.starts_with(&format!("{},", summary["kept_step"])));

    let mut table = csv::Reader::from_path(desk.path("run/episodes.csv")).unwrap();
    assert_eq!(table.headers().unwrap(), vec!["episode", "step", "return", "length"]);
    let (mut episodes, mut steps) = (0, 0);
    for row in table.deserialize::<(u64, u64, f64, u64)>() {
        let (episode, step, score, length) = row.unwrap();
        (episodes, steps) = (episodes + 1, steps + length);
        assert_eq!((episode, step, score), (episodes, steps, length as f64));
    }
    assert_eq!(summary["episodes"], episodes);
    assert_eq!(summary["train_mean_return"], steps as f64 / episodes as f64);
}

#[test]
fn a_seed_gives_the_same_bits_on_every_cpu_backend_and_from_its_stored_file() {
    let desk = Desk::new();
    let line = "train dqn --episodes 40 --set hidden=33,17";
    desk.json(&format!("{line} --seed 7 --out first"));
    for backend in Backend::built().filter(|&backend| backend != Backend::Wgpu) {
        desk.json(&format!("{line} --seed 7 --threads 2 --backend {backend} --out {backend}"));
        assert!(desk.files(backend.name()) == desk.files("first"), "{backend}");
    }
    desk.json("train dqn --config first/config.toml --out repeated");
    assert!(desk.files("repeated") == desk.files("first"));
    assert_eq!(desk.text("repeated/config.toml"), desk.text("first/config.toml"));

    desk.json(&format!("{line} --seed 8 --out other"));
    assert!(desk.files("other")[0] != desk.files("first")[0]);
}

#[test]
fn a_backend_that_cannot_be_had_is_never_swapped_for_another() {
    let desk = Desk::new();
    for backend in Backend::ALL.into_iter().filter(|backend| !backend.is_built()) {
        let message = desk.refusal(&format!("train dqn --backend {backend}"));
        assert!(
            message.contains(&format!("--features {backend}")) && message.lines().count() == 1,
            "{message}"
        );
    }
    if cfg!(all(feature = "wgpu", target_os = "linux")) {
        let mut command = desk.command("train dqn --backend wgpu");
        command.env("VK_DRIVER_FILES", "/no/driver").env("VK_ICD_FILENAMES", "/no/driver");
        let (_, message) = expect_status(command.output().unwrap(), 2);
        assert!(
            message.contains("no usable GPU adapter") && message.lines().count() == 1,
            "{message}"
        );
    }
    assert!(!desk.path("runs").exists());
}

#[test]
fn nothing_is_ever_overwritten() {
    let desk = Desk::new();
    desk.json("train dqn --steps 200 --out run");
    let before = desk.files("run");
    for out in ["run", "run/config.toml", "."] {
        assert!(
            desk.refusal(&format!("train dqn --seed 1 --out {out}")).contains("never overwrites"),
            "{out}"
        );
    }
    assert!(desk.files("run") == before);

    for child in [(); 6].map(|()| desk.spawn("train dqn --steps 9")) {
        expect_status(child.wait_with_output().unwrap(), 0);
    }
    assert_eq!(fs::read_dir(desk.path("runs")).unwrap().count(), 6);
}

#[test]
fn the_next_command_quotes_the_folder() {
    let desk = Desk::new();
    let output = desk.command("train dqn --steps 9").args(["--out", "my $(run)"]).output().unwrap();
    assert!(expect_status(output, 0).0.contains("bellows eval 'my $(run)' "));
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let desk = Desk::new();
    for line in [
        "list",
        "train dqn --steps 200 --out run",
        "eval run --json",
        "resume run --steps 300",
        "report run",
        "play run",
        "study sarsa --seeds 2",
        "completions zsh",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status =
            desk.command(line).stdout(writer.try_clone().unwrap()).stderr(writer).status().unwrap();
        assert_eq!(status.code(), Some(0), "{line}");
    }
}

#[cfg(unix)]
#[test]
fn a_signal_stops_the_run_and_saves_it() {
    use rustix::process::Signal;

    for signal in [Signal::INT, Signal::TERM] {
        let desk = Desk::new();
        let child = desk.spawn("train dqn --steps 1e9 --out run --json");
        let logging = crate::eventually(|| {
            desk.path("run/episodes.csv").metadata().is_ok_and(|file| file.len() > 0)
        });
        crate::send(&child, signal);
        let (stdout, _) = expect_status(child.wait_with_output().unwrap(), 130);
        assert!(logging, "the logs grow while the run goes on");

        let summary: serde_json::Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!(summary["ending"], "interrupted");
        assert_eq!(summary["episodes"], desk.text("run/episodes.csv").lines().count() - 1);
        let mean = &desk.json("eval run")["mean"];
        // Whoever sends SIGTERM is not waiting for a score.
        assert_eq!(
            &summary["eval"]["mean"],
            if signal == Signal::INT { mean } else { &serde_json::Value::Null }
        );
    }
}

#[cfg(unix)]
#[test]
fn a_hang_up_saves_a_run_whose_output_is_piped_unless_it_was_told_to_ignore_it() {
    use rustix::process::Signal;

    for (prefix, status) in [("", 130), ("trap '' HUP;", 0)] {
        let desk = Desk::new();
        let train =
            desk.command("train q-learning --steps 2e7 --set checkpoint.seconds=0.01 --out run");
        let mut shell = desk.program("sh".into(), "-c");
        shell
            .args([&format!("{prefix} exec \"$@\""), "sh"])
            .arg(train.get_program())
            .args(train.get_args());
        let child = shell
            .stdout(std::process::Stdio::piped())
            .stderr(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        assert!(crate::eventually(|| desk.path("run/checkpoint.bin").exists()));
        crate::send(&child, Signal::HUP);
        expect_status(child.wait_with_output().unwrap(), status);
        assert!(desk.path("run/summary.json").exists());
    }
}

#[test]
fn list_names_everything_that_can_be_asked_for() {
    let (stdout, _) = expect_status(Desk::new().command("list").output().unwrap(), 0);
    for name in
        ["dqn", "CartPole-v1", "FrozenLake8x8-v1", "default", "dqn-256", "ndarray", "flex", "wgpu"]
    {
        assert!(stdout.contains(&format!("\n  {name} ")), "{name}");
    }
}

#[test]
fn any_number_of_threads_gives_the_same_bits() {
    for line in [
        "train dqn --steps 130 --set hidden=301,257 --set batch_size=70",
        "train ppo --env pendulum --steps 4200",
    ] {
        let desk = Desk::new();
        for threads in [1, 2] {
            desk.json(&format!("{line} --set eval.every=0 --set eval.episodes=1 --threads {threads} --out {threads}"));
        }
        desk.assert_same_run("1", "2");
    }
}

#[test]
fn a_large_lake_gets_a_budget_that_solves_it() {
    let desk = Desk::new();
    let line = "train q-learning --set env.map_size=20 --set env.slippery=false";
    let summary = desk.json(line);
    assert_eq!([&summary["episodes"], &summary["eval"]["exact_success"]], [50_000.0, 1.0]);
    assert_eq!(desk.json(&format!("{line} --episodes 7"))["episodes"], 7);
}

#[test]
fn a_policy_that_has_seen_nothing_learns_its_scaling_when_it_is_trained_on() {
    let desk = Desk::new();
    desk.json("train ppo --preset general --steps 1000 --out blind");
    let summary = desk.json("train ppo --init blind --steps 30000");
    assert!(crate::number(&summary["train_mean_return"]) > 40.0, "{summary}");
}

#[test]
fn a_goal_of_one_s_own_still_stops_a_preset_that_was_made_for_another() {
    let summary = Desk::new().json("train dqn --set eval.stop_at=195 --set env.step_limit=200");
    assert_eq!(summary["ending"], "solved");
}
