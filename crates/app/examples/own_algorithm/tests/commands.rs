//! The commands that the algorithm gets by being registered.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    thread,
    time::Duration,
};

fn empty_folder(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("a2c").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn command(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_a2c"));
    command.current_dir(folder).args(line.split(' ')).stdout(Stdio::null());
    command
}

fn run(folder: &Path, line: &str) {
    let output = command(folder, line).output().unwrap();
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
}

#[test]
fn a_killed_run_resumes_to_the_same_bits() {
    let folder = empty_folder("kill");
    let train = "train a2c --steps 150000 --set env.count=4 --set checkpoint.seconds=0.02 --out";
    run(&folder, &format!("{train} whole"));

    let mut child = command(&folder, &format!("{train} killed")).spawn().unwrap();
    while !folder.join("killed/checkpoint.bin").exists() {
        assert!(child.try_wait().unwrap().is_none(), "it ended without a checkpoint");
        thread::sleep(Duration::from_millis(2));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(!folder.join("killed/summary.json").exists(), "it was killed too late");

    run(&folder, "resume killed");
    for file in ["policy.safetensors", "last.safetensors", "episodes.csv", "metrics.csv"] {
        let [whole, killed] = ["whole", "killed"].map(|run| fs::read(folder.join(run).join(file)));
        assert!(whole.unwrap() == killed.unwrap(), "{file} differs");
    }
}

#[test]
fn it_gets_every_command() {
    let folder = empty_folder("commands");
    for line in [
        "train a2c --steps 500 --env pendulum --out run",
        "eval run --episodes 2",
        "play run --gif run.gif",
        "report run",
        "export run --format c --out policy.h",
        "study a2c --steps 500 --seeds 2 --vary rollout_size=8,16",
        "tune a2c --steps 100 --trials 2 --vary learning_rate=1e-3..1e-2",
    ] {
        run(&folder, line);
    }
}
