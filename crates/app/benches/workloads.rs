//! `cargo xtask bench [--peers PYTHON] [NAME]...`: the speed workloads, each as a whole process.
//!
//! It needs Linux, for `taskset` and for peak memory.

use std::{
    fs,
    hint::black_box,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

use pulp::{Arch, Simd, WithSimd};

const REPEATS: usize = 5;

struct Workload {
    name: &'static str,
    line: &'static str,
    /// The widths of a network, and the rows that pass through one such in all, forwards or as one
    /// of the two products of a backward pass.
    arithmetic: (&'static [u64], u64),
    peer: Option<&'static str>,
}

const fn workload(
    name: &'static str,
    line: &'static str,
    widths: &'static [u64],
    rows: u64,
    peer: Option<&'static str>,
) -> Workload {
    Workload { name, line, arithmetic: (widths, rows), peer }
}

const REJAX: Option<&str> = Some("rejax");
const WORKLOADS: [Workload; 13] = [
    workload("dqn-64", "dqn --preset dqn-64", &[4, 64, 64, 2], 20_000 * 64 * 4, REJAX),
    workload("dqn-128", "dqn --preset dqn-128", &[4, 128, 128, 2], 20_000 * 32 * 4, REJAX),
    workload("dqn-256", "dqn --preset dqn-256", &[4, 256, 256, 2], 10_000 * 64 * 4, REJAX),
    workload("ppo-pendulum", "ppo --preset ppo-pendulum", &[3, 64, 64, 1], 303_104 * 14, REJAX),
    workload("sac-pendulum", "sac --preset sac-pendulum", &[4, 64, 64, 1], 9900 * 100 * 16, REJAX),
    workload("q-table", "q-learning --preset q-table", &[], 0, Some("gymnasium")),
    workload(
        "odd",
        "dqn --preset dqn-64 --set hidden=100,50 --set batch_size=50",
        &[4, 100, 50, 2],
        20_000 * 50 * 4,
        None,
    ),
    workload(
        "wide",
        "dqn --preset dqn-64 --set hidden=1024,1024,1024 --set batch_size=4096 --steps 1005",
        &[4, 1024, 1024, 1024, 2],
        5 * 4096 * 4,
        None,
    ),
    workload("ppo-hopper", "ppo --preset ppo-hopper", &[], 0, Some("simulator")),
    workload(
        "sac-cheetah",
        "sac --preset sac-cheetah",
        &[23, 256, 256, 1],
        2000 * 256 * 16,
        Some("sbx"),
    ),
    workload("pqn-pixels", "pqn --preset pqn-pixels", &[], 0, Some("torch")),
    workload("ppo-memory", "ppo --preset ppo-memory", &[], 0, Some("sb3")),
    workload("dqn-screen", "dqn --preset dqn-screen", &[], 0, Some("sb3")),
];
const PEERS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/xtask/peers");

/// Enough independent multiply-adds to keep every unit busy. Gives the operations done.
struct Burst;

impl WithSimd for Burst {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        const ROUNDS: usize = 20_000_000;
        let factor = simd.splat_f32s(black_box(0.5));
        macro_rules! chains {
            ($($sum:ident)*) => {{
                $(let mut $sum = simd.splat_f32s(black_box(1.0));)*
                for _ in 0..ROUNDS {
                    $($sum = simd.mul_add_e_f32s(factor, factor, $sum);)*
                }
                black_box([$($sum),*]).len()
            }};
        }
        (2 * ROUNDS * chains!(a b c d e f g h i j k l) * S::F32_LANES) as f64
    }
}

/// Floating-point operations a second, on one core.
fn peak() -> f64 {
    let rate = |_| {
        let started = Instant::now();
        Arch::new().dispatch(Burst) / started.elapsed().as_secs_f64()
    };
    (0..REPEATS).map(rate).fold(0.0, f64::max)
}

/// Seconds, and peak megabytes.
fn time(line: &str, cores: &str, python: Option<&str>) -> [f64; 2] {
    let desk = tempfile::tempdir().unwrap();
    let mut command = Command::new("taskset");
    command.args(["-c", cores, env!("CARGO_BIN_EXE_bellows"), "train"]).args(line.split(' '));
    command.env("PYTHONPATH", PEERS).envs(python.map(|python| ("BELLOWS_PYTHON", python)));
    let started = Instant::now();
    let mut child =
        command.current_dir(&desk).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    let status = format!("/proc/{}/status", child.id());
    // With every core busy, watching would take time from the run.
    let pause = Duration::from_millis(if cores == "0" { 20 } else { 1000 });
    let watcher = std::thread::spawn(move || {
        let read = || {
            std::thread::sleep(pause);
            let status = fs::read_to_string(&status).ok()?;
            status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<f64>().ok()
        };
        std::iter::from_fn(read).last().unwrap_or(0.0) / 1000.0
    });
    assert!(child.wait().unwrap().success(), "`bellows train {line}` failed");
    [started.elapsed().as_secs_f64(), watcher.join().unwrap()]
}

fn time_peer(python: &str, peer: &str, workload: &str) -> f64 {
    let is_small = ["rejax", "gymnasium"].contains(&peer);
    let script = &format!("{PEERS}/{}", if is_small { "time_peers.py" } else { "time_large.py" });
    let output =
        Command::new("taskset").args(["-c", "0", python, script, peer, workload]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["seconds"]
        .as_f64()
        .unwrap()
}

fn main() {
    let mut names: Vec<String> =
        std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let python = names
        .iter()
        .position(|word| word == "--peers")
        .map(|at| names.drain(at..at + 2).next_back().unwrap())
        .map(|python| std::path::absolute(python).unwrap().display().to_string());
    let (peak, all) =
        (peak(), format!("0-{}", std::thread::available_parallelism().unwrap().get() - 1));
    println!(
        "One core peaks at {:.0} GFLOP/s. Medians of {REPEATS} runs, and of every other one for a peer.\n",
        peak / 1e9
    );
    println!(
        "| Workload | One core | Of peak | Memory | All cores | Peer | Ratio |\n|---|---|---|---|---|---|---|"
    );

    for Workload { name, line, arithmetic: (widths, rows), peer } in WORKLOADS {
        let needs_python = ["ppo-hopper", "sac-cheetah", "dqn-screen"].contains(&name);
        let is_unwanted = !names.is_empty() && !names.iter().any(|wanted| wanted == name);
        if is_unwanted || (needs_python && python.is_none()) {
            continue;
        }
        let [mut one, mut memory, mut every, mut theirs] = [(); 4].map(|()| Vec::new());
        for repeat in 0..REPEATS {
            let [seconds, megabytes] = time(line, "0", python.as_deref());
            one.push(seconds);
            memory.push(megabytes);
            every.push(time(line, &all, python.as_deref())[0]);
            theirs.extend(
                python
                    .as_ref()
                    .zip(peer)
                    .filter(|_| repeat % 2 == 0)
                    .map(|(python, peer)| time_peer(python, peer, name)),
            );
        }
        let median = bellows::runs::statistics::median;
        let [one, memory, every] = [one, memory, every].map(|values| median(&values).unwrap());
        let operations = 2 * rows * widths.windows(2).map(|pair| pair[0] * pair[1]).sum::<u64>();
        let share = if rows > 0 {
            format!("{:.0}%", 100.0 * operations as f64 / peak / one)
        } else {
            String::new()
        };
        let compared = peer
            .zip(median(&theirs))
            .map(|(peer, seconds)| format!("{peer} {seconds:.2} s | {:.1}", seconds / one));
        println!(
            "| `{name}` | {one:.2} s | {share} | {memory:.0} MB | {every:.2} s | {} |",
            compared.unwrap_or("|".into())
        );
    }
}
