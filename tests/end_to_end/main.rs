//! The `bellows` binary and the public API, used as a user would.
//!
//! The ignored tests need more than Rust: `$BELLOWS_PYTHON` with `tests/python/requirements.txt`, or Slurm.

#[cfg(unix)]
mod combined;
#[cfg(unix)]
mod dashboard;
mod diagnosis;
mod eval;
mod examples;
mod export;
#[cfg(unix)]
mod faults;
mod gym;
#[path = "../../crates/policy/tests/harness/mod.rs"]
mod harness;
mod lab;
mod library;
mod maps;
mod pictures;
mod policy_file;
mod python;
#[cfg(unix)]
mod resume;
mod settings;
#[cfg(unix)]
mod slurm;
mod spaces;
mod study;
mod train;
mod units;

use std::{
    collections::BTreeMap,
    fs,
    path::PathBuf,
    process::{Child, Command, Output, Stdio},
};

use serde_json::Value;

/// What a seed decides, bit for bit.
const REPEATABLE_FILES: [&str; 5] =
    ["policy.safetensors", "last.safetensors", "episodes.csv", "metrics.csv", "validation.csv"];

/// An empty working directory to run commands in.
struct Desk(tempfile::TempDir);

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    #[track_caller]
    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).expect(name)
    }

    #[track_caller]
    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    #[track_caller]
    fn files(&self, run: &str) -> [Vec<u8>; 5] {
        REPEATABLE_FILES.map(|name| self.read(&format!("{run}/{name}")))
    }

    #[track_caller]
    fn assert_same_run(&self, first: &str, second: &str) {
        for (name, (own, other)) in
            REPEATABLE_FILES.iter().zip(self.files(first).iter().zip(&self.files(second)))
        {
            assert!(own == other, "{name} differs between {first} and {second}");
        }
    }

    #[track_caller]
    fn assert_same_learning(&self, first: &str, second: &str) {
        for name in ["last.safetensors", "episodes.csv", "metrics.csv"] {
            let [own, other] = [first, second].map(|run| self.read(&format!("{run}/{name}")));
            assert!(own == other, "{name} differs between {first} and {second}");
        }
    }

    /// `resumed` reached its budget in stages. It learned what `unbroken` did, and had each of its
    /// validations, but it also validated at the end of each stage, and may have kept such a policy.
    #[track_caller]
    fn assert_same_training(&self, resumed: &str, unbroken: &str) {
        self.assert_same_learning(resumed, unbroken);
        let [own, other] = [resumed, unbroken].map(|run| self.validations(run));
        for (step, mean, _) in &other {
            assert!(
                own.iter().any(|row| (&row.0, &row.1) == (step, mean)),
                "{own:?} lacks step {step}"
            );
        }
        let [own, other] = [resumed, unbroken].map(|run| self.kept_mean(run));
        let [policy, theirs] =
            [resumed, unbroken].map(|run| self.read(&format!("{run}/policy.safetensors")));
        assert!(policy == theirs || (own.is_some() && own >= other), "{own:?} against {other:?}");
    }

    /// The step, the mean and whether it was kept, for each validation of `run`.
    fn validations(&self, run: &str) -> Vec<(u64, f64, bool)> {
        let mut table =
            csv::Reader::from_path(self.path(&format!("{run}/validation.csv"))).unwrap();
        let rows = table.deserialize::<(u64, f64, u64, bool, f64, u64)>().map(Result::unwrap);
        rows.map(|row| (row.0, row.1, row.3)).collect()
    }

    /// What the policy file of `run` says that it scored in validation.
    fn kept_mean(&self, run: &str) -> Option<f64> {
        let bytes = fs::read(self.path(&format!("{run}/policy.safetensors"))).ok()?;
        let device = bellows::models::Backend::cpu().open().unwrap().device;
        Some(bellows::policy_file::decode_snapshot(&bytes, &[], &device).unwrap().validation?.mean)
    }

    /// Every file under the folder `name`.
    fn snapshot(&self, name: &str) -> BTreeMap<String, Vec<u8>> {
        let mut files = BTreeMap::new();
        for entry in fs::read_dir(self.path(name)).unwrap().map(Result::unwrap) {
            let inner = format!("{name}/{}", entry.file_name().display());
            match entry.path().is_dir() {
                true => files.extend(self.snapshot(&inner)),
                false => files.extend([(inner.clone(), self.read(&inner))]),
            }
        }
        files
    }

    /// `bellows` with these words, on the CPU unless they name a backend.
    fn command(&self, line: &str) -> Command {
        self.program(env!("CARGO_BIN_EXE_bellows").into(), line)
    }

    fn program(&self, program: PathBuf, line: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env_remove("BELLOWS_COMMAND");
        let computes = ["train", "eval", "study", "tune"].iter().any(|name| line.starts_with(name));
        if cfg!(feature = "wgpu") && computes && !line.contains("--backend") {
            command.args(["--backend", "ndarray"]);
        }
        command
    }

    fn spawn(&self, line: &str) -> Child {
        self.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    /// Standard output and standard error of a command that must end with `status`.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> (String, String) {
        expect_status(self.command(line).output().unwrap(), status)
    }

    #[track_caller]
    fn json(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{line} --json"), 0).0).unwrap()
    }

    /// The message of a command that must be refused as a wrong request.
    #[track_caller]
    fn refusal(&self, line: &str) -> String {
        let (stdout, stderr) = self.run(line, 2);
        assert_eq!(stdout, "");
        stderr
    }

    /// The first word of each line under this heading of `bellows list`.
    fn listed(&self, heading: &str) -> Vec<String> {
        let (list, _) = self.run("list", 0);
        let rows = list.lines().skip_while(|line| !line.starts_with(heading)).skip(1);
        rows.map_while(|row| row.split_whitespace().next().map(String::from)).collect()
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

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

/// Waits for another process to bring something about. The deadline only keeps a failure from hanging.
#[cfg(unix)]
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    (0..12_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(10));
        holds()
    })
}

#[cfg(unix)]
fn send(child: &Child, signal: rustix::process::Signal) {
    rustix::process::kill_process(rustix::process::Pid::from_child(child), signal).unwrap();
}
