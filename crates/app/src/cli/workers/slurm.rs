//! A study as a Slurm job array over a shared folder.
//!
//! Slurm sends SIGTERM before it pre-empts or requeues a task, and starts the script again from the
//! top. The task checkpoints on that signal, and takes up its runs where they stand.

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, absolute},
    process::{Command, Stdio},
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use bellows_runs::failed;

use super::progress::Progress;
use crate::{
    cli::{arguments::Workforce, print},
    error::Error,
    study::{Replicate, Study},
    text,
};

pub const LOGS: &str = "slurm";
const SCRIPT: &str = "job.sh";
/// Larger arrays burden a scheduler, whatever it allows. A task then trains several runs.
const MOST_TASKS: usize = 1000;
/// The pause between questions to the scheduler grows up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// A shared file system may show a node's files this much later.
const FILE_LAG: Duration = Duration::from_secs(60);

pub struct Job {
    pub id: String,
    cluster: Option<String>,
}

/// What a Slurm command prints.
fn ask(command: &mut Command) -> Result<String, Error> {
    let name = command.get_program().display().to_string();
    let output = command.stdin(Stdio::null()).output().map_err(|error| {
        Error::request(format_args!(
            "cannot run {name}: {error}; --slurm needs Slurm's commands on the PATH"
        ))
    })?;
    let [printed, complaint] = [output.stdout, output.stderr]
        .map(|bytes| String::from_utf8_lossy(&bytes).trim().to_owned());
    if output.status.success() {
        Ok(printed)
    } else {
        Err(Error::Failed(format!("{name} failed: {complaint}")))
    }
}

/// Refuses `--slurm` where there is no cluster to submit to.
pub fn check(workforce: &Workforce) -> Result<(), Error> {
    if workforce.slurm { largest_array().map(drop) } else { Ok(()) }
}

fn largest_array() -> Result<usize, Error> {
    match array_limit(&ask(Command::new("scontrol").args(["show", "config"]))?) {
        0 => Err(Error::request("this cluster has job arrays turned off (MaxArraySize is 0)")),
        limit => Ok(limit),
    }
}

fn array_limit(config: &str) -> usize {
    let limit = |name: &str| {
        let (_, rest) = config.split_once(name)?;
        rest.trim_start_matches([' ', '=']).split([',', '\n', ' ']).next()?.parse().ok()
    };
    ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(limit).fold(MOST_TASKS, usize::min)
}

pub fn submit(study: &Study, workforce: &Workforce) -> Result<Job, Error> {
    let (tasks, folder) =
        (study.runs().len().min(largest_array()?), absolute(study.folder.path())?);
    let quoted = |path: &Path| {
        let problem =
            || Error::request("a path in a job script must be UTF-8").within(path.display());
        path.to_str().map(text::quoted).ok_or_else(problem)
    };
    let script = format!(
        "#!/bin/sh\ncd {} || exit\nexec {} task -- {} \"$SLURM_ARRAY_TASK_ID\" {tasks}\n",
        quoted(&std::env::current_dir()?)?,
        quoted(&std::env::current_exe()?)?,
        quoted(&folder)?,
    );
    study.folder.write(SCRIPT, script.as_bytes())?;
    fs::create_dir_all(folder.join(LOGS))
        .map_err(|error| failed("create", &folder.join(LOGS), error))?;

    let unfinished = study.runs().into_iter().enumerate().filter(|(_, run)| !run.is_done());
    let needed = Vec::from_iter(BTreeSet::from_iter(unfinished.map(|(index, _)| index % tasks)));
    let at_once = workforce.jobs.map(|jobs| format!("%{jobs}")).unwrap_or_default();
    let mut command = Command::new("sbatch");
    // Of two options the later one wins, so the user's come after these and before the array.
    command.args(["--job-name=bellows", "--requeue", "--open-mode=append"]);
    command.arg(format!("--output={}", log_pattern(&folder))).args(&workforce.sbatch);
    command
        .args(["--parsable", &format!("--array={}{at_once}", ranges(&needed))])
        .arg(folder.join(SCRIPT));
    let resume = study.registry().command("resume", &study.folder.path().display().to_string());
    let answer = ask(&mut command).map_err(|error| {
        error.followed_by(format_args!("{resume} --slurm submits the study again."))
    })?;
    let answer = answer.lines().last().unwrap_or_default();
    let (id, cluster) =
        answer.split_once(';').map_or((answer, None), |(id, cluster)| (id, Some(cluster.into())));
    print::note(format_args!("Submitted Slurm job {id}, an array of {} tasks.", needed.len()));
    Ok(Job { id: id.into(), cluster })
}

/// Such as `0-3,7-7`, from rising numbers.
fn ranges(numbers: &[usize]) -> String {
    let range = |run: &[usize]| format!("{}-{}", run[0], run[run.len() - 1]);
    Vec::from_iter(numbers.chunk_by(|a, b| a + 1 == *b).map(range)).join(",")
}

/// Slurm expands `%`, unless the name has a backslash. Then it drops one of each two, and all tasks share a log.
fn log_pattern(folder: &Path) -> String {
    match folder.join(LOGS).display().to_string() {
        logs if logs.contains('\\') => format!("{}/all.log", logs.replace('\\', r"\\")),
        logs => format!("{}/%A_%a.log", logs.replace('%', "%%")),
    }
}

impl Job {
    /// Until `runs` are done, the job has left the queue, or `stop` is set.
    pub fn wait(&self, runs: &[Replicate<'_>], stop: &AtomicBool) {
        let (mut left, mut progress) =
            (runs.to_vec(), Progress::new(&format!("Job {}", self.id), runs.len()));
        let (started, mut ended) = (Instant::now(), None);
        loop {
            ended = ended.or_else(|| self.is_over().then(Instant::now));
            let (is_over, before) =
                (ended.is_some_and(|ended| ended.elapsed() > FILE_LAG), left.len());
            left.retain(|run| !run.is_done());
            progress.advance(before - left.len());
            let next = Instant::now()
                + (started.elapsed() / 10).clamp(Duration::from_secs(1), LONGEST_PAUSE);
            while Instant::now() < next {
                if is_over || left.is_empty() || stop.load(Ordering::Relaxed) {
                    return;
                }
                std::thread::sleep(Duration::from_millis(50));
            }
        }
    }

    /// A scheduler that does not answer may be back soon.
    fn is_over(&self) -> bool {
        let mut command = Command::new("squeue");
        command.args(["--noheader", "--format=%F", "--jobs", &self.id]);
        command.args(self.cluster.iter().map(|cluster| format!("--clusters={cluster}")));
        match ask(&mut command) {
            Ok(queue) => !queue.lines().any(|line| line.trim() == self.id),
            Err(error) => error.to_string().contains("Invalid job id"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tasks_with_work_left_are_named() {
        assert_eq!(ranges(&[0, 1, 2, 5, 7, 8]), "0-2,5-5,7-8");
    }

    #[test]
    fn an_array_keeps_within_each_of_the_clusters_limits() {
        assert_eq!(array_limit("MaxArraySize            = 4000001\n"), MOST_TASKS);
        assert_eq!(array_limit("MaxArraySize            = 8\nMaxJobCount = 5"), 8);
        assert_eq!(
            array_limit("MaxArraySize = 99\nSchedulerParameters = a,max_array_tasks=7,b\n"),
            7
        );
    }
}
