//! `bellows train` and `bellows list`.

use std::{collections::BTreeSet, fs, process::Stdio};

use bellows::models::Backend;
use prost::Message;

use crate::{Desk, expect_status};

const REPEATABLE_FILES: [&str; 4] =
    ["policy.safetensors", "episodes.csv", "metrics.csv", "validation.csv"];

fn files(desk: &Desk, run: &str) -> [Vec<u8>; 4] {
    REPEATABLE_FILES.map(|name| desk.read(&format!("{run}/{name}")))
}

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
    let validations = desk.text("run/validation.csv");
    let last_kept = validations.lines().rfind(|row| row.ends_with(",true")).unwrap();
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

#[derive(Message)]
struct Event {
    #[prost(uint64, tag = "2")]
    step: u64,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    #[prost(float, optional, tag = "2")]
    value: Option<f32>,
}

#[test]
fn the_event_file_holds_what_the_csv_files_do_time_outs_and_zeros_included() {
    let desk = Desk::new();
    // An untrained greedy agent on firm ice soon walks into a wall until time runs out.
    let settings = "--set env.slippery=false --set epsilon.start=0 --set epsilon.end=0 --set learning_starts=900";
    desk.json(&format!("train dqn --env frozenlake8x8 --steps 1000 {settings} --out run"));
    assert!(desk.text("run/episodes.csv").contains("\n4,800,0.0,200\n"));

    let mut names = fs::read_dir(desk.path("run"))
        .unwrap()
        .map(|file| file.unwrap().file_name().into_string().unwrap());
    let bytes = desk.read(&format!(
        "run/{}",
        names.find(|name| name.starts_with("events.out.tfevents.")).unwrap()
    ));
    let (mut rest, mut scalars) = (&bytes[..], Vec::new());
    while let Some((length, _)) = rest.split_first_chunk() {
        let length = u64::from_le_bytes(*length) as usize;
        let event = Event::decode(&rest[12..12 + length]).unwrap();
        scalars.extend(
            event
                .summary
                .into_iter()
                .flat_map(|summary| summary.values)
                .map(|scalar| (event.step, scalar)),
        );
        rest = &rest[16 + length..];
    }
    for (tag, file, step_column, column) in [
        ("episode/return", "episodes", 1, 2),
        ("train/loss", "metrics", 0, 1),
        ("train/epsilon", "metrics", 0, 2),
        ("validation/return", "validation", 0, 1),
    ] {
        let mut table = csv::Reader::from_path(desk.path(&format!("run/{file}.csv"))).unwrap();
        let rows = table.records().map(Result::unwrap).filter(|row| !row[column].is_empty());
        let expected: Vec<(u64, Option<f32>)> =
            rows.map(|row| (row[step_column].parse().unwrap(), row[column].parse().ok())).collect();
        let found: Vec<_> = scalars
            .iter()
            .filter(|(_, scalar)| scalar.tag == tag)
            .map(|(step, scalar)| (*step, scalar.value))
            .collect();
        assert!(!found.is_empty() && found.is_sorted_by(|a, b| a.0 < b.0), "{tag}");
        assert_eq!(found, expected, "{tag}");
    }
}

#[test]
fn a_seed_gives_the_same_bits_on_every_cpu_backend_and_from_its_stored_file() {
    let desk = Desk::new();
    let line = "train dqn --episodes 40 --set hidden=33,17";
    desk.json(&format!("{line} --seed 7 --out first"));
    for backend in Backend::built().filter(|&backend| backend != Backend::Wgpu) {
        desk.json(&format!("{line} --seed 7 --threads 2 --backend {backend} --out {backend}"));
        assert!(files(&desk, backend.name()) == files(&desk, "first"), "{backend}");
    }
    desk.json("train dqn --config first/config.toml --out repeated");
    assert!(files(&desk, "repeated") == files(&desk, "first"));
    assert_eq!(desk.text("repeated/config.toml"), desk.text("first/config.toml"));

    desk.json(&format!("{line} --seed 8 --out other"));
    assert!(files(&desk, "other")[0] != files(&desk, "first")[0]);
}

fn keys(table: &toml::Table) -> Vec<String> {
    let of = |(key, value): (&String, &toml::Value)| match value.as_table() {
        Some(inner) => keys(inner).iter().map(|rest| format!("{key}.{rest}")).collect(),
        None => vec![key.clone()],
    };
    table.iter().flat_map(of).collect()
}

#[test]
fn every_setting_changes_the_run_and_is_in_the_manual() {
    let desk = Desk::new();
    let outcome = |name: &str, flags: &str| {
        let base = "--set steps=600 --set eval.every=100 --set eval.stop_at=inf";
        let summary = desk.json(&format!("train dqn {base} {flags} --out {name}"));
        (files(&desk, name), summary["eval"].clone())
    };
    let changes = "seed=1 steps=500 episodes=3 hidden=8 batch_size=8 learning_rate=0.1 gamma=0.5 n_step=2 \
        loss=squared max_grad_norm=0.01 replay_size=70 learning_starts=7 update_every=2 target_every=9 \
        target_tau=0.5 epsilon.start=0.5 epsilon.end=0.9 epsilon.steps=9 env.id=frozenlake env.count=2 \
        input.mean=1,0,0,0 input.std=9,9,9,9 eval.episodes=3 eval.every=70 eval.screen_episodes=1 \
        eval.confirm_episodes=3 eval.stop_at=1";
    let base = outcome("base", "");
    let mut covered =
        BTreeSet::from(["format", "algo", "backend", "env.slippery"].map(String::from));
    for change in changes.split_whitespace() {
        let key = change.split_once('=').unwrap().0;
        assert!(outcome(key, &format!("--set {change}")) != base, "{change} changed nothing");
        covered.insert(key.into());
    }
    assert!(
        outcome("firm", "--env frozenlake --set env.slippery=false").0 != files(&desk, "env.id")
    );

    assert_eq!(BTreeSet::from_iter(keys(&desk.text("firm/config.toml").parse().unwrap())), covered);
    let manual =
        [include_str!("../../docs/training.md"), include_str!("../../docs/dqn.md")].concat();
    assert_eq!(covered.iter().find(|key| !manual.contains(&format!("`{key}`"))), None);
}

#[test]
fn a_wrong_request_is_one_line_and_leaves_nothing_behind() {
    let desk = Desk::new();
    for (line, cause) in [
        ("train dqm", "did you mean `dqn`?"),
        ("train dqn --set gamma=1.5", "`gamma` must be from 0 to 1, not 1.5"),
        ("train dqn --set learning_rate=nan", "`learning_rate` must be above 0"),
        ("train dqn --set hidden=1e9", "`hidden` must be from 1 to 4096"),
        ("train dqn --set replay_size=10", "smaller than `batch_size`"),
        (
            "train dqn --set input.std=1,1",
            "`input.std` has 2 numbers, but an observation is 4 numbers",
        ),
        ("train dqn --set input.std=1,1,0,1", "`input.std` must be above 0"),
    ] {
        let message = desk.refusal(line);
        assert!(message.contains(cause) && message.lines().count() == 1, "{line}: {message}");
    }
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 0);
}

#[test]
fn a_setting_typed_as_a_flag_points_to_set() {
    let message = Desk::new().refusal("train dqn --learning-rate 0.1");
    assert!(message.contains("--set learning_rate=VALUE"), "{message}");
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
    let before = files(&desk, "run");
    for out in ["run", "run/config.toml", "."] {
        assert!(
            desk.refusal(&format!("train dqn --seed 1 --out {out}")).contains("never overwrites"),
            "{out}"
        );
    }
    assert!(files(&desk, "run") == before);

    let start = |_| {
        desk.command("train dqn --steps 9")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    for child in [(); 6].map(start) {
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
    for line in ["list", "train dqn --steps 200 --out run", "eval run --json"] {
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
    use rustix::process::{Pid, Signal, kill_process};

    for signal in [Signal::INT, Signal::TERM] {
        let desk = Desk::new();
        let mut command = desk.command("train dqn --steps 1e9 --out run --json");
        let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let logging = crate::eventually(|| {
            desk.path("run/episodes.csv").metadata().is_ok_and(|file| file.len() > 0)
        });
        kill_process(Pid::from_child(&child), signal).unwrap();
        let (stdout, _) = expect_status(child.wait_with_output().unwrap(), 130);
        assert!(logging, "the logs grow while the run goes on");

        let summary: serde_json::Value = serde_json::from_str(&stdout).unwrap();
        assert_eq!(summary["ending"], "interrupted");
        assert_eq!(summary["episodes"], desk.text("run/episodes.csv").lines().count() - 1);
        assert_eq!(summary["eval"]["mean"], desk.json("eval run")["mean"]);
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
