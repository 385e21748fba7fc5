//! `--slurm`, against a real one-node Slurm on loopback.

use std::{
    fs,
    net::TcpListener,
    path::PathBuf,
    process::{Child, Command, Stdio},
};

use crate::{Desk, assert_contains, eventually, expect_status};

/// Its own controller and node, which end with it.
struct Cluster {
    home: Desk,
    daemons: Vec<Child>,
}

impl Cluster {
    fn start() -> Self {
        let (home, user) =
            (Desk::new(), expect_status(Command::new("id").arg("-un").output().unwrap(), 0).0);
        let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller, node] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let settings = include_str!("../slurm.conf")
            .replace("@HOME", home.path("").to_str().unwrap())
            .replace("@USER", user.trim())
            .replace("@CONTROLLER_PORT", &controller.to_string())
            .replace("@NODE_PORT", &node.to_string());
        home.write("slurm.conf", settings);
        let mut cluster = Self { home, daemons: Vec::new() };
        for line in ["/usr/sbin/slurmctld -D", "/usr/sbin/slurmd -D -N localhost"] {
            cluster.daemons.push(
                cluster.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap(),
            );
        }
        assert!(
            eventually(|| cluster.ask("sinfo --noheader --format=%t") == "idle"),
            "{}",
            cluster.home.text("controller.log")
        );
        cluster
    }

    fn config(&self) -> PathBuf {
        self.home.path("slurm.conf")
    }

    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().unwrap());
        command.args(words).env("SLURM_CONF", self.config()).current_dir(self.home.path(""));
        command
    }

    fn ask(&self, line: &str) -> String {
        String::from_utf8(self.command(line).output().unwrap().stdout).unwrap().trim().into()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        self.ask("scancel --partition=main");
        eventually(|| self.ask("squeue --noheader").is_empty());
        for daemon in &mut self.daemons {
            crate::send(daemon, rustix::process::Signal::TERM);
            let _ = daemon.wait();
        }
    }
}

#[test]
#[ignore = "needs Slurm"]
fn scores_from_slurm_equal_local_ones_even_after_a_task_is_requeued() {
    let (cluster, desk) = (Cluster::start(), Desk::new());
    let (line, out) = (
        "study dqn --steps 100000 --seeds 4 --set hidden=32,32",
        "it's a $(touch x) \"study\" 5%j",
    );
    let slurm = |line: &str| {
        let mut command = desk.command(line);
        command.env("SLURM_CONF", cluster.config());
        command
    };
    let submitted = slurm(&format!("{line} --slurm --sbatch=--job-name=mine --no-wait --json"))
        .args(["--out", out])
        .output()
        .unwrap();
    let (stdout, stderr) = expect_status(submitted, 0);
    assert_contains(&stderr, "an array of 3 tasks");
    let job = serde_json::from_str::<serde_json::Value>(&stdout).unwrap()["job"]
        .as_str()
        .unwrap()
        .to_owned();

    // The first task is stopped in the middle of its first run.
    assert!(
        eventually(|| desk.path(&format!("{out}/arm-1/seed-0/metrics.csv")).exists()),
        "{}",
        cluster.home.text("node.log")
    );
    assert_contains(&cluster.ask("squeue --noheader --format=%j"), "mine");
    cluster.ask(&format!("scontrol requeuehold {job}_0"));
    assert!(eventually(
        || cluster.ask("squeue --noheader --array --format=%i:%t") == format!("{job}_0:PD")
    ));
    assert_contains(
        &expect_status(desk.command("report").arg(out).output().unwrap(), 0).0,
        "not done yet, and so not in these figures: seeds 0, 3.",
    );
    cluster.ask(&format!("scontrol update jobid={job}_0 starttime=now"));
    cluster.ask(&format!("scontrol release {job}_0"));
    assert!(eventually(|| cluster.ask("squeue --noheader").is_empty()));
    assert_contains(&desk.text(&format!("{out}/slurm/{job}_0.log")), "Resuming");

    let scores = |stdout: &str| {
        serde_json::from_str::<serde_json::Value>(stdout).unwrap()["arms"][0]["scores"].clone()
    };
    let (stdout, stderr) =
        expect_status(slurm("resume --slurm --json").arg(out).output().unwrap(), 0);
    assert_contains(&stderr, "0 of 4 runs to train");
    assert_eq!(scores(&stdout), desk.json(&format!("{line} --out local"))["arms"][0]["scores"]);
    for seed in 0..4 {
        desk.assert_same_run(
            &format!("{out}/arm-1/seed-{seed}"),
            &format!("local/arm-1/seed-{seed}"),
        );
    }
    assert!(!desk.path("x").exists());

    let waited = expect_status(
        slurm("study sarsa --seeds 5 --slurm --json --out back\\slash").output().unwrap(),
        0,
    )
    .0;
    assert_eq!(scores(&waited), desk.json("study sarsa --seeds 5")["arms"][0]["scores"]);
    let refused =
        expect_status(slurm("study sarsa --slurm --sbatch=--partition=none").output().unwrap(), 1)
            .1;
    assert_contains(&refused, "invalid partition");
    assert!(fs::read_dir(desk.path("back\\slash/slurm")).unwrap().count() > 0);
}

#[test]
fn without_slurm_the_flag_is_refused_and_nothing_is_written() {
    let desk = Desk::new();
    let output = desk.command("study dqn --slurm").env("PATH", desk.path("")).output().unwrap();
    assert_contains(&expect_status(output, 2).1, "needs Slurm's commands");
    assert!(!desk.path("runs").exists());
}
