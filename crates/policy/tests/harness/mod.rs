//! Compiles and runs exported files as their users would. Knows only paths and plain numbers.
//!
//! Every function panics, with the tool's own words, if a tool fails. The tools are `$RUSTC`, `$CC`,
//! `$CXX`, `$BELLOWS_PYTHON` and `clippy-driver`.

#![allow(dead_code, reason = "each test binary uses a part of this")]

use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
    slice,
};

use serde_json::{Value, json};
use tempfile::tempdir;

const C_WARNINGS: [&str; 7] =
    ["-Wall", "-Wextra", "-pedantic", "-Wconversion", "-Wdouble-promotion", "-Wshadow", "-Werror"];

/// Observations or actions. Where a source export refuses an observation, the action is -1 or an
/// empty vector. An observation with fields is a vector of all their elements, in the order of the
/// space and with any mask. So is a mixed action, of its choices and its numbers.
#[derive(Clone, Debug, PartialEq)]
pub enum Batch {
    Indices(Vec<i64>),
    Vectors(Vec<Vec<f32>>),
}

/// A row of uniform numbers for each observation. A policy that does not sample takes no rows, or
/// empty ones.
pub type Noise = [Vec<f32>];

/// What a compiled source export did.
#[derive(Debug)]
pub struct Outcome {
    pub actions: Batch,
    pub self_test: bool,
}

/// One line for each step: whether it starts an episode, its observation, and its noise. Floats go as
/// their bits, so that none changes on the way.
fn to_text(episodes: &[Batch], noise: &Noise) -> String {
    let bits = |row: &Vec<f32>| row.iter().map(|x| format!(" {}", x.to_bits())).collect();
    let mut lines = Vec::new();
    for episode in episodes {
        let rows: Vec<String> = match episode {
            Batch::Indices(indices) => indices.iter().map(|index| format!(" {index}")).collect(),
            Batch::Vectors(rows) => rows.iter().map(bits).collect(),
        };
        lines.extend((0..).zip(rows).map(|(step, row)| format!("{}{row}", u8::from(step == 0))));
    }
    assert!(noise.is_empty() || noise.len() == lines.len(), "each observation needs its noise");
    lines.iter_mut().zip(noise).for_each(|(line, row)| line.push_str(&bits(row)));
    lines.into_iter().map(|line| line + "\n").collect()
}

impl Batch {
    /// Reads a line for each action, after one that names the kind.
    fn from_text(text: &str) -> Self {
        let (kind, lines) = text.split_once('\n').unwrap();
        let float = |bits: &str| f32::from_bits(bits.parse().unwrap());
        let lines = lines.lines();
        match kind {
            "indices" => Self::Indices(lines.map(|line| line.parse().unwrap()).collect()),
            "vectors" => Self::Vectors(
                lines.map(|line| line.split_whitespace().map(float).collect()).collect(),
            ),
            _ => panic!("unknown kind of action: {kind}"),
        }
    }
}

/// What the program `main` prints, with a Rust export as its module `policy`.
pub fn run_rust_main(source: &Path, main: &str) -> String {
    let folder = tempdir().unwrap();
    output(&mut Command::new(build_rust(folder.path(), source, main, &[])))
}

/// What the program `main` prints, with a C export as its `policy.h`.
pub fn run_c_main(header: &Path, main: &str) -> String {
    let folder = tempdir().unwrap();
    output(&mut Command::new(build_c(folder.path(), header, main, &[])))
}

/// Compiles a Rust export as a module of a program, with warnings denied, and runs it.
pub fn run_rust(source: &Path, observations: &Batch) -> Outcome {
    run_rust_with_noise(source, observations, &[])
}

/// [`run_rust`] for a policy that may sample.
pub fn run_rust_with_noise(source: &Path, observations: &Batch, noise: &Noise) -> Outcome {
    run_rust_episodes(source, slice::from_ref(observations), noise)
}

/// [`run_rust_with_noise`] for several episodes, each from a state of zeros if the policy has one.
/// Their noise and their actions lie end to end.
pub fn run_rust_episodes(source: &Path, episodes: &[Batch], noise: &Noise) -> Outcome {
    let (folder, text) = (tempdir().unwrap(), fs::read_to_string(source).unwrap());
    let members = text.lines().filter_map(|line| line.strip_prefix("    pub ")?.split_once(':'));
    let reads =
        String::from_iter(members.map(|(name, _)| format!("{name}: Argument::read(words),")));
    let mut driver = String::from(include_str!("driver.rs"));
    if !reads.is_empty() {
        driver += &format!(
            "impl Argument for policy::Observation {{
                fn read(words: &mut SplitWhitespace) -> Self {{ Self {{ {reads} }} }}
            }}"
        );
    }
    let has_state = text.contains("\npub const STATE_SIZE");
    let flags = [samples(noise).then_some("--cfg=samples"), has_state.then_some("--cfg=state")];
    let flags = Vec::from_iter(flags.into_iter().flatten());
    run(&build_rust(folder.path(), source, &driver, &flags), &to_text(episodes, noise))
}

/// Compiles a C export into a program, without libm and with warnings denied, and runs it. Undefined
/// behaviour that the compiler can check for stops the program.
pub fn run_c(header: &Path, observations: &Batch) -> Outcome {
    run_c_with_noise(header, observations, &[])
}

/// [`run_c`] for a policy that may sample.
pub fn run_c_with_noise(header: &Path, observations: &Batch, noise: &Noise) -> Outcome {
    run_c_episodes(header, slice::from_ref(observations), noise)
}

/// [`run_rust_episodes`] for a C export.
pub fn run_c_episodes(header: &Path, episodes: &[Batch], noise: &Noise) -> Outcome {
    let (folder, text) = (tempdir().unwrap(), fs::read_to_string(header).unwrap());
    let prefix = c_prefix(&text);
    let driver = include_str!("driver.c").replace("prefix_", &format!("{prefix}_"));
    let driver = driver.replace("PREFIX_", &format!("{}_", prefix.to_uppercase()));
    let fields = c_reads(&text).map(|reads| format!("-DFIELDS={reads}"));
    let flags =
        Vec::from_iter(fields.as_deref().into_iter().chain(samples(noise).then_some("-DSAMPLES")));
    run(&build_c(folder.path(), header, &driver, &flags), &to_text(episodes, noise))
}

/// Checks that each Rust export is free of warnings as a crate of its own, on two editions, and as
/// an unused module of a `no_std` crate under Clippy.
pub fn lint_rust(sources: &[&Path]) {
    let folder = tempdir().unwrap();
    let check = |mut compiler: Command, edition: &str, source: &Path| {
        compiler.args(["--crate-type=lib", "--emit=metadata", "-Dwarnings", "--edition", edition]);
        output(compiler.arg(source).arg("--out-dir").arg(folder.path()));
    };
    let mut root = String::from("#![no_std]\n#![forbid(unsafe_code)]\n");
    for (number, source) in sources.iter().enumerate() {
        let copy = folder.path().join(format!("policy_{number}.rs"));
        fs::copy(source, &copy).unwrap();
        check(tool("RUSTC", "rustc"), "2021", &copy);
        check(tool("RUSTC", "rustc"), "2024", &copy);
        root += &format!("mod policy_{number};\n");
    }
    let library = folder.path().join("lib.rs");
    fs::write(&library, root).unwrap();
    check(Command::new("clippy-driver"), "2024", &library);
}

/// Checks that the headers, all in one file, each twice and none used, are free of warnings as C99
/// and as C++11.
pub fn lint_c(headers: &[&Path]) {
    let folder = tempdir().unwrap();
    let mut includes = String::new();
    for (number, header) in headers.iter().chain(headers).enumerate() {
        fs::copy(header, folder.path().join(format!("{number}.h"))).unwrap();
        includes += &format!("#include \"{number}.h\"\n");
    }
    for (mut compiler, standard, file) in
        [(tool("CC", "cc"), "-std=c99", "all.c"), (tool("CXX", "c++"), "-std=c++11", "all.cpp")]
    {
        fs::write(folder.path().join(file), &includes).unwrap();
        output(compiler.current_dir(folder.path()).args(C_WARNINGS).args([standard, "-c", file]));
    }
}

/// Checks a model with ONNX's checker and against the promised interface, and runs it in ONNX
/// Runtime. Rounded actions come back as whole floats.
pub fn run_onnx(model: &Path, observations: &Batch) -> Batch {
    run_onnx_with_noise(model, observations, &[])
}

/// [`run_onnx`] for a policy that may sample.
pub fn run_onnx_with_noise(model: &Path, observations: &Batch, noise: &Noise) -> Batch {
    run_onnx_episodes(model, slice::from_ref(observations), noise)
}

/// [`run_rust_episodes`] for a model. If it has a state, the episodes run side by side in a batch.
pub fn run_onnx_episodes(model: &Path, episodes: &[Batch], noise: &Noise) -> Batch {
    run_onnx_many(&[(model, episodes, noise)]).remove(0)
}

/// [`run_onnx_episodes`] for several models, with one start of Python.
pub fn run_onnx_many(jobs: &[(&Path, &[Batch], &Noise)]) -> Vec<Batch> {
    let job = |&(model, episodes, noise): &(&Path, &[Batch], &Noise)| {
        let are_indices = matches!(episodes, [Batch::Indices(_), ..]);
        json!({"model": model, "lines": to_text(episodes, noise), "are_indices": are_indices})
    };
    let request = jobs.iter().map(job).collect();
    let replies = python("act", &request);
    let replies: Vec<String> = serde_json::from_str(&replies).unwrap();
    replies.iter().map(|text| Batch::from_text(text)).collect()
}

/// Runs a model whose observation has fields, on nested lists for each input by its name. Gives
/// `{"inputs": [[name, type, shape], ..], "action": nested lists}`.
pub fn run_onnx_by_name(model: &Path, inputs: &Value) -> Value {
    serde_json::from_str(&python("feed", &json!({"model": model, "inputs": inputs}))).unwrap()
}

/// The return of each episode that a model plays in the real Gymnasium. Episode `n` starts from
/// `seed + n`, and `seed` also decides the noise of a model that samples.
pub fn play_onnx(model: &Path, env_id: &str, episodes: usize, seed: u64) -> Vec<f64> {
    play_onnx_from(Path::new("."), model, env_id, episodes, seed)
}

/// [`play_onnx`], where the module of an id such as `module:ID` may lie in `folder`.
pub fn play_onnx_from(
    folder: &Path,
    model: &Path,
    env_id: &str,
    episodes: usize,
    seed: u64,
) -> Vec<f64> {
    let request = json!({
        "folder": folder, "model": model, "env_id": env_id, "episodes": episodes, "seed": seed
    });
    serde_json::from_str(&python("play", &request)).unwrap()
}

fn build_rust(folder: &Path, source: &Path, driver: &str, extra_flags: &[&str]) -> PathBuf {
    let (main, program) = (folder.join("main.rs"), folder.join("main"));
    fs::copy(source, folder.join("policy.rs")).unwrap();
    fs::write(&main, driver).unwrap();
    let flags =
        ["--edition=2024", "-Dwarnings", "-Copt-level=1", "-Coverflow-checks", "-Ccodegen-units=1"];
    let mut compiler = tool("RUSTC", "rustc");
    compiler.args(flags).args(extra_flags);
    output(compiler.arg(&main).arg("-o").arg(&program));
    program
}

fn build_c(folder: &Path, header: &Path, driver: &str, extra_flags: &[&str]) -> PathBuf {
    let (main, program) = (folder.join("main.c"), folder.join("main"));
    fs::copy(header, folder.join("policy.h")).unwrap();
    fs::write(&main, driver).unwrap();
    let checks = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"];
    let mut compiler = tool("CC", "cc");
    compiler.args(["-std=c99", "-O2"]).args(C_WARNINGS).args(checks);
    compiler.args(extra_flags);
    output(compiler.arg(&main).arg("-o").arg(&program));
    program
}

fn samples(noise: &Noise) -> bool {
    noise.iter().any(|row| !row.is_empty())
}

fn python(mode: &str, request: &Value) -> String {
    let mut command = tool("BELLOWS_PYTHON", "python3");
    command.env("OPENBLAS_NUM_THREADS", "1").args(["-B", "-c", include_str!("run_onnx.py"), mode]);
    output_for(&mut command, &request.to_string())
}

/// A call of the driver's `READ` for each member of the observation, if it is a struct.
fn c_reads(text: &str) -> Option<String> {
    let (members, _) = text.split_once("_observation {\n")?.1.split_once("\n};")?;
    let read = |line: &str| {
        let (element, member) = line.trim().strip_suffix(';')?.split_once(' ')?;
        Some(format!("READ({element}, {})", member.split('[').next()?))
    };
    Some(members.lines().filter_map(read).collect())
}

fn c_prefix(text: &str) -> String {
    let prefix = |line: &str| {
        Some(line.strip_prefix("static inline int ")?.strip_suffix("_self_test(void);")?.to_owned())
    };
    text.lines().find_map(prefix).expect("the header declares its self test")
}

fn run(program: &Path, input: &str) -> Outcome {
    let text = output_for(&mut Command::new(program), input);
    let (self_test, actions) = text.split_once('\n').unwrap();
    Outcome { actions: Batch::from_text(actions), self_test: self_test == "passed" }
}

fn tool(variable: &str, default: &str) -> Command {
    Command::new(env::var_os(variable).unwrap_or_else(|| default.into()))
}

/// The input goes through a file, since two full pipes would block each other.
fn output_for(command: &mut Command, input: &str) -> String {
    let folder = tempdir().unwrap();
    let path = folder.path().join("input");
    fs::write(&path, input).unwrap();
    output(command.stdin(File::open(path).unwrap()))
}

fn output(command: &mut Command) -> String {
    let program = command.get_program().display().to_string();
    let output = command.output().unwrap_or_else(|error| panic!("cannot start {program}: {error}"));
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{program} failed ({}):\n{complaint}", output.status);
    String::from_utf8(output.stdout).unwrap()
}
