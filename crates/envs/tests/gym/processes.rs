//! Starting Python, closing every copy and leaving no process behind.

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::Ordering;
use std::time::Duration;

use bellows_envs::gym::Launch;
use bellows_envs::{EnvError, Value, VecEnv};
use serde_json::json;
use tempfile::TempDir;

use crate::playing::{Player, assert_says, probe, with_kwargs};

/// Where the copies of `Logged` note what happens to them.
struct Log(TempDir);

impl Log {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn launch(&self, at: &str, deed: &str) -> Launch {
        let kwargs = json!({ "log": self.0.path().join("log"), "at": at, "deed": deed });
        with_kwargs(probe("lives", "Logged"), kwargs)
    }

    /// The process group and the address of each copy that noted `event`, in order of those.
    fn copies(&self, event: &str) -> Vec<(u32, u64)> {
        let text = std::fs::read_to_string(self.0.path().join("log")).unwrap_or_default();
        let noted =
            text.lines().filter_map(|line| line.strip_prefix(event)?.trim().split_once(' '));
        let mut copies =
            Vec::from_iter(noted.map(|(group, id)| (group.parse().unwrap(), id.parse().unwrap())));
        copies.sort();
        copies
    }

    fn any_process_lives(&self) -> bool {
        let groups = Vec::from_iter(self.copies("built").into_iter().map(|(group, _)| group));
        let listing =
            Command::new("ps").args(["-A", "-o", "pgid=", "-o", "stat="]).output().unwrap();
        String::from_utf8(listing.stdout).unwrap().lines().any(|line| {
            let (group, state) = line.trim().split_once(' ').unwrap();
            groups.contains(&group.parse().unwrap()) && !state.trim().starts_with('Z')
        })
    }

    #[track_caller]
    fn assert_each_closed_once(&self, count: usize) {
        wait_until(|| !self.any_process_lives());
        assert_eq!(self.copies("built").len(), count);
        assert_eq!(self.copies("closed"), self.copies("built"));
    }
}

/// The processes that the probes start would outlast this wait.
#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let mut looks = (0..1_200).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
    assert!(looks.any(|_| condition()));
}

fn take_a_step(launch: &Launch) -> Result<(), EnvError> {
    Player::try_start(launch)?.step_copy(0, Value::Index(0)).map(drop)
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn every_copy_is_closed_once_and_no_process_outlives_them() {
    let log = Log::new();
    let envs = Launch { count: 3, cores: 2, ..log.launch("", "") }.start().unwrap();
    assert!(log.any_process_lives());
    drop(envs);
    // Two more were built for the probe.
    log.assert_each_closed_once(5);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn copies_are_closed_after_a_failure() {
    for at in ["first reset", "reset", "step"] {
        let log = Log::new();
        let error =
            take_a_step(&Launch { count: 2, cores: 2, ..log.launch(at, "raise") }).unwrap_err();
        assert_says(&error.to_string(), &["OSError: no signal"]);
        log.assert_each_closed_once(2);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_close_that_fails_does_not_keep_the_others_from_closing() {
    let log = Log::new();
    drop(Launch { count: 2, ..log.launch("close", "raise") }.start().unwrap());
    assert_eq!(log.copies("built").len(), 4);
    assert_eq!(log.copies("reached"), log.copies("built"));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_slow_close_is_waited_for() {
    let log = Log::new();
    drop(log.launch("close", "linger").start().unwrap());
    assert_eq!(log.copies("closed").len(), 1);
    log.assert_each_closed_once(1);
}

/// Stops a run that hangs `at` some point, and gives how it ended and how many copies closed.
fn stop_when_hung(at: &str, deed: &str) -> (Result<(), EnvError>, usize) {
    let log = Log::new();
    let launch = log.launch(at, deed);
    let ending = std::thread::scope(|scope| {
        let run = scope.spawn(|| take_a_step(&launch));
        wait_until(|| !log.copies("reached").is_empty());
        launch.stop.store(true, Ordering::Relaxed);
        run.join().unwrap()
    });
    wait_until(|| !log.any_process_lives());
    (ending, log.copies("closed").len())
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_stop_ends_whatever_hangs_and_closes_what_still_can_be() {
    let interrupted = |closed| (Err(EnvError::Interrupted), closed);
    std::thread::scope(|scope| {
        for (at, deed, expected) in [
            ("constructor", "sleep", interrupted(0)),
            ("constructor", "lock", interrupted(0)),
            ("reset", "sleep", interrupted(1)),
            ("reset", "lock", interrupted(0)),
            ("step", "sleep", interrupted(1)),
            ("step", "lock", interrupted(0)),
            ("close", "sleep", (Ok(()), 0)),
        ] {
            scope.spawn(move || assert_eq!(stop_when_hung(at, deed), expected, "{at} {deed}"));
        }
    });
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn after_a_stop_copies_answer_until_one_hangs() {
    let log = Log::new();
    let launch = Launch { count: 2, cores: 2, ..log.launch("step", "sleep") };
    let mut player = Player::start(&launch);
    launch.stop.store(true, Ordering::Relaxed);
    player.reset(1);
    assert!(player.envs.is_alive());
    assert_eq!(player.step_copy(1, Value::Index(0)), Err(EnvError::Interrupted));
    assert!(!player.envs.is_alive());
    drop(player);
    log.assert_each_closed_once(2);
}

/// Not a test: what `owner` runs, for the cases that need a process, a folder or a variable of their own.
#[test]
#[ignore = "needs Python with Gymnasium"]
fn act_as_owner() {
    let [Ok(id), Ok(kwargs)] = ["OWNED_ID", "OWNED_KWARGS"].map(std::env::var) else { return };
    match Player::try_start(&Launch { kwargs, ..Launch::new(&id) }) {
        Err(error) => eprintln!("{error}"),
        Ok(mut player) => {
            eprintln!("started");
            player.reward(0);
            std::io::stdin().lines().for_each(drop);
        }
    }
}

/// Starts an owner of `launch` in a group of its own, and gives the first line that it reports.
fn owner(launch: &Launch, python: &str, folder: &Path) -> (Child, String) {
    let mut owner = Command::new(std::env::current_exe().unwrap())
        .args(["processes::act_as_owner", "--exact", "--ignored", "--nocapture"])
        .envs([
            ("BELLOWS_PYTHON", python),
            ("OWNED_ID", &launch.id),
            ("OWNED_KWARGS", &launch.kwargs),
        ])
        .current_dir(folder)
        .process_group(0)
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(owner.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    (owner, line)
}

/// A stand-in for Python that prints, then runs the real one with `flags`.
fn wrapper(folder: &TempDir, flags: &str) -> String {
    let python = std::env::var("BELLOWS_PYTHON").unwrap_or("python3".into());
    let [draft, path] = ["draft", "python"].map(|name| folder.path().join(name));
    std::fs::write(&draft, format!("#!/bin/sh\nprintf hello\nexec '{python}' {flags} \"$@\"\n"))
        .unwrap();
    // A file that this process wrote may still be open in another test's child, and so refuse to
    // run.
    assert!(Command::new("install").args([&draft, &path]).status().unwrap().success());
    path.to_str().unwrap().into()
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_worker_is_out_of_reach_of_ctrl_c_but_closes_and_dies_with_its_killed_owner() {
    for (at, deed, closed) in [("close", "linger", 1), ("step", "sleep", 1), ("step", "lock", 0)] {
        let log = Log::new();
        let (mut owner, line) = owner(&log.launch(at, deed), &wrapper(&log.0, ""), ".".as_ref());
        assert_eq!(line, "started");
        wait_until(|| at == "close" || !log.copies("reached").is_empty());
        assert!(log.copies("built")[0].0 != owner.id() && log.any_process_lives());
        owner.kill().unwrap();
        owner.wait().unwrap();
        wait_until(|| !log.any_process_lives());
        assert_eq!(log.copies("closed").len(), closed, "{at} {deed}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_file_in_the_working_directory_may_be_named_like_a_module_that_the_link_uses() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::copy("tests/gym/probes/probe.py", folder.path().join("random.py")).unwrap();
    let (mut owner, line) =
        owner(&Launch::new("random:Probe"), &wrapper(&folder, ""), folder.path());
    assert!(owner.wait().unwrap().success());
    assert_eq!(line, "started");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_missing_python_or_gymnasium_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let absent = folder.path().join("absent");
    for (python, parts) in [
        (absent.to_str().unwrap(), &["absent` did not start", "set BELLOWS_PYTHON"][..]),
        (&wrapper(&folder, "-I -S"), &["has no module 'gymnasium'", "-m pip install gymnasium"]),
        ("false", &["Python ended (exit status: 1)"]),
    ] {
        let (mut owner, line) = owner(&Launch::new("CartPole-v1"), python, folder.path());
        assert!(owner.wait().unwrap().success());
        assert_says(&line, parts);
    }
}
