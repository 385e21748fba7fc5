//! The `bellows` binary and the public API, used as a user would.

#[cfg(unix)]
mod dashboard;
mod eval;
mod policy_file;
mod train;

use std::{
    fs,
    path::PathBuf,
    process::{Command, Output},
};

use serde_json::Value;

/// An empty working directory to run commands in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// `bellows` with these words, on the CPU unless they name a backend.
    fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bellows"));
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env_remove("BELLOWS_COMMAND");
        if cfg!(feature = "wgpu") && !line.contains("--backend") && line != "list" {
            command.args(["--backend", "ndarray"]);
        }
        command
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        let (stdout, _) = expect_status(self.command(line).arg("--json").output().unwrap(), 0);
        serde_json::from_str(&stdout).unwrap()
    }

    /// The message of a command that must be refused as a wrong request.
    #[track_caller]
    fn refusal(&self, line: &str) -> String {
        let (stdout, stderr) = expect_status(self.command(line).output().unwrap(), 2);
        assert_eq!(stdout, "");
        stderr
    }
}

/// Standard output and standard error.
#[track_caller]
fn expect_status(output: Output, status: i32) -> (String, String) {
    let [stdout, stderr] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{stdout}{stderr}");
    assert!(!stderr.contains("panicked"), "{stderr}");
    (stdout, stderr)
}

/// Waits for another process to bring something about. The deadline only keeps a failure from hanging.
#[cfg(unix)]
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..6000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        holds()
    })
}
