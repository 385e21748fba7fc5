//! `cargo xtask install-check`: Bellows as users get it, outside the checkout.
//!
//! It checks what is committed. Cargo reuses this checkout's built dependencies where they match.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Command,
    time::Instant,
};

use crate::{cargo, root};

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

const LIBRARIES: [&str; 5] = ["envs", "models", "policy", "algos", "runs"];
const VERSION: &str = env!("CARGO_PKG_VERSION");
/// An installed binary may take this many times as long as the checkout's.
const SLOWEST: f64 = 1.15;

pub fn check(features: &[String]) -> Outcome {
    let desk = env::temp_dir().join(format!("bellows-install-check-{}", std::process::id()));
    fs::create_dir(&desk)?;
    let features = ["--features".into(), features.join(",")];
    let url = format!("file://{}", root().display());

    finish(cargo("build").args(["--release", "--locked"]).args(&features))?;
    let checkout = desk.join("checkout");
    fs::copy(root().join("target/release/bellows"), &checkout)?;

    let install = |name: &str| {
        let mut command = outside("install", &desk);
        command.arg("--root").arg(desk.join(name)).args(&features);
        command
    };
    finish(install("git").args(["--locked", "--git", &url, "bellows-rl"]))?;
    finish(install("packaged").arg("--path").arg(unpack(&desk)?))?;
    for name in ["git", "packaged"] {
        compare(name, &desk.join(name).join("bin/bellows"), &checkout, &desk)?;
    }
    follow_guide(&desk, &url)?;
    Ok(fs::remove_dir_all(desk)?)
}

/// Cargo in a folder that is no part of this workspace.
fn outside(subcommand: &str, folder: &Path) -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.arg(subcommand).current_dir(folder).env("CARGO_TARGET_DIR", root().join("target"));
    command
}

/// Standard output.
fn finish(command: &mut Command) -> Outcome<String> {
    let output = command.stderr(std::process::Stdio::inherit()).output()?;
    if !output.status.success() {
        return Err(format!("{command:?} ended with {}", output.status).into());
    }
    Ok(String::from_utf8(output.stdout)?)
}

/// The unpacked main package, with the other packages standing in for a registry.
fn unpack(desk: &Path) -> Outcome<PathBuf> {
    finish(cargo("package").args([
        "--workspace",
        "--exclude",
        "xtask",
        "--no-verify",
        "--locked",
    ]))?;
    let folder = |name: &str| desk.join(format!("bellows-{name}-{VERSION}"));
    for name in LIBRARIES.into_iter().chain(["rl"]) {
        let package = root().join(format!("target/package/bellows-{name}-{VERSION}.crate"));
        finish(Command::new("tar").arg("-xzf").arg(package).current_dir(desk))?;
    }
    let patches =
        LIBRARIES.map(|name| format!("bellows-{name} = {{ path = {:?} }}\n", folder(name)));
    let manifest = folder("rl").join("Cargo.toml");
    fs::write(
        &manifest,
        fs::read_to_string(&manifest)? + "\n[patch.crates-io]\n" + &patches.concat(),
    )?;
    Ok(folder("rl"))
}

fn compare(name: &str, installed: &Path, checkout: &Path, desk: &Path) -> Outcome {
    let empty = desk.join(format!("{name}-empty"));
    fs::create_dir(&empty)?;
    let train = |program: &Path, flags: &[&str]| {
        let started = Instant::now();
        let mut command = Command::new(program);
        command.args(["train", "dqn", "--backend", "ndarray"]).args(flags).current_dir(&empty);
        finish(&mut command).map(|printed| (printed, started.elapsed().as_secs_f64()))
    };
    let (printed, _) = train(installed, &[])?;
    let mut fastest = [f64::INFINITY; 2];
    for turn in 0..10 {
        let (_, seconds) = train([installed, checkout][turn % 2], &["--preset", "dqn-64"])?;
        fastest[turn % 2] = fastest[turn % 2].min(seconds);
    }
    let [own, reference] = fastest;
    println!("{name}: {}", printed.lines().next().unwrap_or_default());
    println!("{name}: dqn-64 takes {own:.2} s, and {reference:.2} s in the checkout");
    match printed.starts_with("Solved") && own <= SLOWEST * reference {
        true => Ok(()),
        false => Err(format!("the {name} install is wrong or slow").into()),
    }
}

/// Makes a crate of the guide's first TOML and Rust blocks, and runs the guide's commands in it.
fn follow_guide(desk: &Path, url: &str) -> Outcome {
    let guide = fs::read_to_string(root().join("docs/own-environment.md"))?;
    let block = |language: &str| {
        let rest = guide.split_once(&format!("```{language}\n")).map(|(_, rest)| rest);
        rest.and_then(|rest| rest.split("```").next()).ok_or("the guide lacks a block")
    };
    finish(outside("new", desk).arg("thermostat"))?;
    let folder = desk.join("thermostat");
    let manifest = fs::read_to_string(folder.join("Cargo.toml"))?.replace("[dependencies]\n", "");
    fs::write(
        folder.join("Cargo.toml"),
        manifest + &block("toml")?.replace("REPOSITORY_URL", url),
    )?;
    fs::write(folder.join("src/main.rs"), block("rust")?)?;
    for line in block("sh")?.lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace().skip(1);
        let printed = finish(outside(words.next().unwrap_or_default(), &folder).args(words))?;
        println!("$ {line}\n{printed}");
    }
    Ok(())
}
