//! The link to Gymnasium, with the Python that `BELLOWS_PYTHON` names and the probes in
//! `probes.py`.
#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use bellows_envs::gym::connect;
use bellows_envs::{
    CartPole, Env, EnvOptions, Factory, Group, Purpose, Runner, Seed, Space, Status, Value, check,
};

fn open(id: &str) -> Factory {
    connect(id, &EnvOptions::default()).unwrap()
}

/// Tests run in the crate's folder, so this also imports from the working directory.
fn probe(name: &str) -> Factory {
    open(&format!("tests.probes:{name}-v0"))
}

fn start(make: &Factory, seed: u64) -> Runner {
    Runner::start(make(), Seed(seed).stream(Purpose::Test(0))).unwrap()
}

fn reward(runner: &mut Runner, action: usize) -> f64 {
    runner.step(Value::Index(action)).unwrap().reward
}

#[track_caller]
fn assert_says(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
    assert!(message.len() < 1_000 && !message.contains(char::is_control), "{message:?}");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_real_cartpole_moves_as_ours_does_and_a_seed_repeats_it() {
    let make = open("CartPole-v1");
    assert_eq!(make().spec(), CartPole::default().spec());
    assert_eq!(check(&make), Ok(()));
    let (mut theirs, mut stream) = (start(&make, 0), Seed(0).stream(Purpose::Replay));
    assert_eq!(theirs.observation(), start(&make, 0).observation());
    assert_ne!(theirs.observation(), start(&make, 1).observation());

    let mut ours = CartPole::at(std::array::from_fn(|i| theirs.observation().vector()[i].into()));
    while theirs.status() == Status::Running {
        assert_eq!(theirs.step(Value::Index(1)), Ok(ours.step(Value::Index(1), &mut stream)));
        let mut pairs = ours.observation().vector().iter().zip(theirs.observation().vector());
        assert!(pairs.all(|(ours, theirs)| (ours - theirs).abs() < 1e-5));
    }

    let mut group = Group::start(&make, 2, Seed(0)).unwrap();
    assert_eq!(group.restore(group.save()), Ok(false));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_seed_also_repeats_the_global_generators() {
    let make = probe("GlobalDice");
    let [first, again, other] = [0, 0, 1].map(|seed| reward(&mut start(&make, seed), 0));
    assert!(first == again && first != other);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn the_step_limit_moves_both_ways() {
    for (step_limit, length) in [(0, 200), (7, 7), (300, 300)] {
        let options = EnvOptions { step_limit, ..EnvOptions::default() };
        let mut runner = start(&connect("Pendulum-v1", &options).unwrap(), 0);
        while runner.step(Value::Vector(&[0.5])).unwrap().status == Status::Running {}
        assert_eq!((runner.status(), runner.episode().length), (Status::Truncated, length));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn termination_wins_over_truncation() {
    for (name, status) in [("EndsBothWays", Status::Terminated), ("GivesUp", Status::Truncated)] {
        let mut runner = start(&probe(name), 0);
        assert_eq!(runner.spec().step_limit, 10_000);
        assert_eq!(runner.step(Value::Index(0)).unwrap().status, status);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn discrete_spaces_are_numbered_from_zero() {
    let mut shifted = start(&probe("Shifted"), 0);
    assert_eq!(shifted.observation(), Value::Index(1));
    assert_eq!((reward(&mut shifted, 2), shifted.observation()), (12.0, Value::Index(2)));
    for (name, count, index) in [("Paired", 12, 2 * 4 + 1), ("Multiple", 120, 60 + 2 * 5 + 3)] {
        let runner = start(&probe(name), 0);
        assert_eq!(runner.spec().observations, Space::Discrete(count));
        assert_eq!(runner.observation(), Value::Index(index));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn boxes_keep_their_shape_and_type() {
    for (name, action, transposed) in [
        ("Echo", [0.1, 0.02, 0.03, -0.1], [0.1, 0.03, 0.02, -0.1]),
        ("WholeEcho", [0.2, 1.9, 3.0, 9.0], [0.0, 3.0, 2.0, 9.0]),
    ] {
        let mut runner = start(&probe(name), 0);
        assert_eq!(runner.step(Value::Vector(&action)).unwrap().reward, 1.5);
        assert_eq!(runner.observation(), Value::Vector(&transposed));
    }
    let mut wide = start(&probe("Wide"), 0);
    wide.step(Value::Vector(&vec![0.5; 100_000])).unwrap();
    assert_eq!(wide.observation().vector(), vec![1.5; 100_000]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn dropped_copies_are_reused() {
    let make = probe("Counted");
    for _ in 0..3 {
        let mut runners: Vec<_> = (0..128).map(|seed| start(&make, seed)).collect();
        assert_eq!(reward(&mut runners[0], 0), 128.0);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn printing_and_reading_leave_the_link_alone() {
    let mut runner = start(&probe("Noisy"), 0);
    for _ in 0..3 {
        assert_eq!((reward(&mut runner, 0), runner.observation()), (0.0, Value::Index(1)));
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_environment_that_cannot_be_used_is_refused_with_the_cause() {
    for (id, parts) in [
        ("CartPol-v1", &["`CartPol` doesn't exist", "CartPole"][..]),
        ("absent:Thing-v0", &["No module named 'absent'"]),
        ("tests.probes:NeedsExtra-v0", &["-v0: Box2D is not installed"]),
        ("tests.probes:RaisesInMake-v0", &["KeyError: 'licence'", "probes.py, line ", "__init__"]),
        ("tests.probes:Dictionary-v0", &["observation space Dict('x': Discrete(2)) is not"]),
        ("tests.probes:Switches-v0", &["action space MultiBinary(3) is not supported"]),
        ("tests.probes:Vast-v0", &["1000000000 values, more than the limit of 1000000"]),
    ] {
        let message = connect(id, &EnvOptions::default()).err().unwrap().to_string();
        assert!(message.starts_with(&format!("cannot use gym:{id}: ")));
        assert_says(&message, parts);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_later_fault_is_a_failure_with_the_cause() {
    for (name, parts) in [
        (
            "Raises",
            &["failed in step: ValueError: out of fuel (", "probes.py, line ", "in act)"][..],
        ),
        ("RaisesInReset", &["failed in reset: SystemExit: 3"]),
        ("OldReset", &["must return (observation, info), but returned 0"]),
        ("WrongShape", &["has the shape (3,), but its space has (2, 2)"]),
        ("OutOfRange", &["the observation 2 is not in the space Discrete(2)"]),
        ("Dies", &["failed in step: Python ended (signal: 9", "last words"]),
    ] {
        let make = probe(name);
        for _ in 0..2 {
            let runner = Runner::start(make(), Seed(0).stream(Purpose::Test(0)));
            let error = runner.and_then(|mut runner| runner.step(Value::Index(0))).unwrap_err();
            assert_says(&error.to_string().replace("reset: Python", "step: Python"), parts);
        }
    }
}

fn group_lives(group: u32) -> bool {
    let listing = Command::new("ps").args(["-A", "-o", "pgid=", "-o", "stat="]).output().unwrap();
    String::from_utf8(listing.stdout).unwrap().lines().any(|line| {
        let (id, state) = line.trim().split_once(' ').unwrap();
        id.parse() == Ok(group) && !state.trim().starts_with('Z')
    })
}

/// The processes that the probes start would outlast this wait.
fn wait_until(condition: impl Fn() -> bool) {
    let mut looks = (0..600).inspect(|_| std::thread::sleep(Duration::from_millis(50)));
    assert!(looks.any(|_| condition()));
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn no_process_outlives_the_last_copy() {
    let mut runner = start(&probe("Stuck"), 0);
    let group = reward(&mut runner, 0) as u32;
    assert!(group_lives(group));
    drop(runner);
    wait_until(|| !group_lives(group));
}

/// Not a test: what `owner` runs, for the cases that need a process or a variable of their own.
#[test]
#[ignore = "needs Python with Gymnasium"]
fn act_as_owner() {
    if std::env::var_os("STUCK_MARK").is_some() {
        match connect("tests.probes:Stuck-v0", &EnvOptions::default()) {
            Err(error) => eprintln!("{error}"),
            Ok(make) => {
                let mut runner = start(&make, 0);
                eprintln!("{}", reward(&mut runner, 0));
                reward(&mut runner, 1);
            }
        }
    }
}

/// Starts an owner of the link in a group of its own, and gives the first line that it reports.
fn owner(python: &str, mark: &std::path::Path) -> (std::process::Child, String) {
    let mut owner = Command::new(std::env::current_exe().unwrap())
        .args(["act_as_owner", "--exact", "--ignored", "--nocapture"])
        .env("BELLOWS_PYTHON", python)
        .env("STUCK_MARK", mark)
        .process_group(0)
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(owner.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    (owner, line)
}

/// A stand-in for Python that prints, then runs the real one with `flags`.
fn wrapper(folder: &tempfile::TempDir, flags: &str) -> String {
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
fn a_stuck_child_is_out_of_reach_of_ctrl_c_but_dies_with_its_killed_owner() {
    let folder = tempfile::tempdir().unwrap();
    let mark = folder.path().join("stuck");
    let (mut owner, line) = owner(&wrapper(&folder, ""), &mark);
    let group: u32 = line.parse().unwrap();
    wait_until(|| mark.exists());
    assert!(group != owner.id() && group_lives(group));
    owner.kill().unwrap();
    owner.wait().unwrap();
    wait_until(|| !group_lives(group));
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
        let (mut owner, line) = owner(python, &absent);
        assert!(owner.wait().unwrap().success());
        assert_says(&line, parts);
    }
}
