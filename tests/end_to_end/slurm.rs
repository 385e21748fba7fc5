//! `--slurm`, against a real one-node Slurm on loopback.

use std::{
    fs,
    net::TcpListener,
    os::unix::fs::PermissionsExt,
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
    // A filter of the user's would hide the held task.
    let again = slurm("resume --slurm --no-wait").arg(out).env("SQUEUE_STATES", "RUNNING").output();
    let (_, stderr) = expect_status(again.unwrap(), 0);
    assert!(
        stderr.contains("1 task is still in Slurm's queue") && !stderr.contains("Submitted"),
        "{stderr}"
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
#[ignore = "needs Slurm"]
fn a_study_fits_a_users_limit_uses_its_cores_and_resumes_as_it_was_submitted() {
    let (cluster, desk) = (Cluster::start(), Desk::new());
    // A limit for each user needs Slurm's database, so a stand-in gives its refusal.
    let refuser = "#!/bin/sh\ncase \"$*\" in *--array=0-2*) echo 'sbatch: error: QOSMaxSubmitJobPerUserLimit' >&2; exit 1;; esac\nexec /usr/bin/sbatch \"$@\"\n";
    desk.write("sbatch", refuser);
    fs::set_permissions(desk.path("sbatch"), fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", desk.path("").display(), std::env::var("PATH").unwrap());
    let slurm = |line: &str| {
        let output =
            desk.command(line).env("SLURM_CONF", cluster.config()).env("PATH", &path).output();
        expect_status(output.unwrap(), 0).1
    };
    let first =
        slurm("study sarsa --seeds 8 --steps 2000 --slurm --sbatch=--cpus-per-task=2 --out study");
    assert_contains(&first, "an array of 1 task.");
    assert!(eventually(|| cluster.ask("squeue --noheader").is_empty()));
    assert_contains(&slurm("resume study --steps 4000"), "Submitted Slurm job");
    let cores = std::thread::available_parallelism().unwrap().get().min(2);
    let logs = desk.snapshot("study/slurm");
    assert_eq!(logs.len(), 2);
    for log in logs.into_values() {
        assert_contains(
            &String::from_utf8(log).unwrap(),
            &format!("Runs to train: 8. Cores: {cores}."),
        );
    }
    assert!(!slurm("resume study --steps 5000 --local").contains("Slurm"));
}

#[test]
fn without_slurm_the_flag_is_refused_and_nothing_is_written() {
    let desk = Desk::new();
    let output = desk.command("study dqn --slurm").env("PATH", desk.path("")).output().unwrap();
    assert_contains(&expect_status(output, 2).1, "needs Slurm's commands");
    assert!(!desk.path("runs").exists());
}
