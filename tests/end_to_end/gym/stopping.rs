//! An environment that hangs cannot keep a run from stopping. It would sleep for ten minutes.

use std::process::Child;

use rustix::process::{Pid, Signal, test_kill_process};

use super::{desk, logged};
use crate::{Desk, assert_contains, eventually, expect_status, send};

fn start_and_hang(desk: &Desk, line: &str) -> Child {
    let child = desk.spawn(line);
    assert!(eventually(|| !logged(desk, "hung").is_empty()));
    child
}

fn is_gone(desk: &Desk) -> bool {
    logged(desk, "hung")
        .into_iter()
        .all(|id| test_kill_process(Pid::from_raw(id).unwrap()).is_err())
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_hung_step_is_ended_and_the_run_is_saved() {
    for signal in [Signal::INT, Signal::TERM] {
        let desk = desk();
        let child =
            start_and_hang(&desk, "train dqn --env gym:hurried:Hangs --steps 900 --out run");
        send(&child, signal);
        let (stdout, stderr) = expect_status(child.wait_with_output().unwrap(), 130);
        assert_contains(&stdout, "502 training steps");
        assert_contains(&stderr, "Saved, without a test");
        assert!(is_gone(&desk) && logged(&desk, "closed").len() == 1);

        desk.write("mended", "");
        assert_eq!(desk.json("resume run")["eval"]["mean"], 5.0);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_hung_constructor_is_ended_and_nothing_is_written() {
    let desk = desk();
    let child = start_and_hang(
        &desk,
        "train dqn --env gym:hurried:Hangs --set env.kwargs.in_constructor=true",
    );
    send(&child, Signal::INT);
    expect_status(child.wait_with_output().unwrap(), 130);
    assert!(is_gone(&desk) && !desk.path("runs").exists());
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_hung_worker_of_a_study_saves_and_ends_when_its_parent_is_killed() {
    let desk = desk();
    let mut child =
        start_and_hang(&desk, "study dqn --env gym:hurried:Hangs --seeds 1 --out study");
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(eventually(
        || is_gone(&desk) && desk.path("study/arm-1/seed-0/checkpoint.bin").exists()
    ));
}
