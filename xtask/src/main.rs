//! `cargo xtask`: builds what a command needs and runs it. It links nothing, so it starts at once.

mod install;

use std::{
    env,
    ffi::OsString,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

const USAGE: &str = "\
Usage: cargo xtask COMMAND [--features ndarray,flex,wgpu] [ARGUMENTS]

  train, resume, eval, play, report, study, tune, reproduce, export, check, list
                  build Bellows and run that command; each has --help
  test            run the tests on the CPU backends, and on wgpu with --features wgpu
  lint            check the formatting, and run clippy on all targets and features
  bench           time the speed workloads; with --peers PYTHON, other libraries beside them
  kills           kill each kind of run 200 times, and compare it with an unbroken one
  install-check   install from git and from the packages, and follow the own-environment guide

Start with: cargo xtask train dqn";

fn main() -> ExitCode {
    let request = Request::parse(env::args_os().skip(1));
    let Some((command, rest)) = request.arguments.split_first() else {
        eprintln!("{USAGE}");
        return ExitCode::from(2);
    };
    let steps = match command.to_str() {
        Some("help" | "--help" | "-h") => {
            println!("{USAGE}");
            return ExitCode::SUCCESS;
        }
        Some("test") => vec![test(&request.features, rest)],
        Some("kills") => {
            let filter = ["--test", "end_to_end", "--", "killed_again_and_again", "--nocapture"];
            let mut command = test(&request.features, &filter.map(OsString::from));
            command.env("BELLOWS_KILLS", "200");
            vec![command]
        }
        Some("bench") => {
            let mut command = build("test", &request.features);
            command.args(["--bench", "workloads", "--"]).args(rest);
            vec![command]
        }
        Some("install-check") => {
            return install::check(&request.features)
                .map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS);
        }
        Some("lint") => lint().into(),
        _ => return hand_over(bellows(&request)),
    };
    steps
        .into_iter()
        .map(run)
        .find(|status| *status != ExitCode::SUCCESS)
        .unwrap_or(ExitCode::SUCCESS)
}

#[derive(Debug, Default, PartialEq)]
struct Request {
    features: Vec<String>,
    arguments: Vec<OsString>,
}

impl Request {
    /// Takes `--features` out, and adds the feature that a `--backend` needs.
    fn parse(words: impl IntoIterator<Item = OsString>) -> Self {
        let (mut words, mut request) = (words.into_iter().peekable(), Self::default());
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let (flag, inline) =
                text.split_once('=').map_or((&*text, None), |(flag, value)| (flag, Some(value)));
            let value = inline
                .or(words.peek().and_then(|next| next.to_str()))
                .unwrap_or_default()
                .to_lowercase();
            if flag == "--features" {
                request.features.extend(
                    value.split([',', ' ']).filter(|name| !name.is_empty()).map(String::from),
                );
                words.next_if(|_| inline.is_none());
                continue;
            }
            // Bellows itself answers an unknown name.
            if flag == "--backend" && ["flex", "wgpu"].contains(&value.as_str()) {
                request.features.push(value);
            }
            request.arguments.push(word);
        }
        request
    }
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// A cargo command on this workspace that keeps the user's working directory.
fn cargo(subcommand: &str) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.args([subcommand, "--manifest-path"]).arg(root().join("Cargo.toml"));
    command
}

/// A cargo command that builds Burn, with a warning if that will be slow.
fn build(subcommand: &str, features: &[String]) -> Command {
    if features.iter().any(|feature| feature == "wgpu") && !is_built("burn-wgpu") {
        eprintln!(
            "The first build with wgpu is slow: about 12 minutes on two cores. Later runs start at once."
        );
    } else if !is_built("burn-train") {
        eprintln!(
            "The first build is slow: about 6 minutes on two cores. Later runs start at once."
        );
    }
    let mut command = cargo(subcommand);
    command.args(["--release", "--locked", "--features", &features.join(",")]);
    command
}

fn is_built(package: &str) -> bool {
    // This program is TARGET/debug/xtask.
    let target =
        env::current_exe().ok().and_then(|path| path.ancestors().nth(2).map(PathBuf::from));
    target.is_some_and(|target| target.join("release/build").join(package).exists())
}

fn bellows(request: &Request) -> Command {
    let mut command = build("run", &request.features);
    command
        .args(["--bin", "bellows", "--"])
        .args(&request.arguments)
        .env("BELLOWS_COMMAND", "cargo xtask");
    command
}

fn test(features: &[String], arguments: &[OsString]) -> Command {
    let mut command = build("test", &[features, &["flex".into()]].concat());
    // The Python package needs Python to build, and has tests of its own.
    command.args(["--workspace", "--exclude", "bellows-python"]).args(arguments);
    command
}

fn lint() -> [Command; 2] {
    let (mut format, mut clippy) = (cargo("fmt"), cargo("clippy"));
    format.args(["--all", "--check"]);
    clippy.args([
        "--locked",
        "--workspace",
        "--all-targets",
        "--all-features",
        "--",
        "--deny",
        "warnings",
    ]);
    [format, clippy]
}

fn run(mut command: Command) -> ExitCode {
    match command.status() {
        Ok(status) => ExitCode::from(status.code().unwrap_or(1) as u8),
        Err(error) => cannot_start(&error),
    }
}

/// Becomes `command`, so that signals reach it and no process is left between it and the shell.
#[cfg(unix)]
fn hand_over(mut command: Command) -> ExitCode {
    cannot_start(&std::os::unix::process::CommandExt::exec(&mut command))
}

#[cfg(not(unix))]
use run as hand_over;

fn cannot_start(error: &std::io::Error) -> ExitCode {
    fail(&format_args!("cannot start cargo: {error}"))
}

fn fail(error: &dyn std::fmt::Display) -> ExitCode {
    eprintln!("error: {error}");
    ExitCode::FAILURE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn features_go_to_cargo_and_a_backend_to_both() {
        for (line, features, arguments) in [
            ("train dqn --features wgpu --seed 1", "wgpu", "train dqn --seed 1"),
            ("--features=flex,wgpu list", "flex wgpu", "list"),
            ("train dqn --backend WGPU", "wgpu", "train dqn --backend WGPU"),
            ("eval latest --backend=flex", "flex", "eval latest --backend=flex"),
            ("train dqn --backend cuda --set a=b", "", "train dqn --backend cuda --set a=b"),
        ] {
            let expected = Request {
                features: features.split_whitespace().map(String::from).collect(),
                arguments: arguments.split(' ').map(OsString::from).collect(),
            };
            assert_eq!(Request::parse(line.split(' ').map(OsString::from)), expected);
        }
    }
}
