//! A study as Slurm job arrays over a shared folder.
//!
//! Slurm sends SIGTERM before it pre-empts or requeues a task, and starts the script again from the
//! top. The task checkpoints on that signal, and takes up its runs where they stand.

mod scheduler;

use std::{
    collections::BTreeSet,
    fs,
    path::{Path, absolute},
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use bellows_runs::failed;
use serde::{Deserialize, Serialize};

use self::scheduler::{Job, ask};
use super::progress::Progress;
use crate::{
    cli::{arguments::Workforce, print},
    config::{read_table, value},
    error::Error,
    study::{Replicate, Study},
    text,
};

pub const LOGS: &str = "slurm";
const SCRIPT: &str = "job.sh";
const SUBMISSION: &str = "slurm.toml";
/// Unless more are asked for: many sites let a user have only a few hundred jobs.
const MOST_TASKS: u64 = 100;
/// The pause between questions to the scheduler grows up to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A shared file system may show a node's files this much later.
const FILE_LAG: Duration = Duration::from_secs(60);

/// What a study's folder remembers of Slurm.
#[derive(Default, Serialize, Deserialize)]
pub struct Submission {
    sbatch: Vec<String>,
    at_once: Option<u64>,
    most_tasks: Option<u64>,
    /// Each task of `jobs` trains every so manyth run, from the one at its index.
    tasks: usize,
    jobs: Vec<Job>,
}

/// Refuses `--slurm` where there is no cluster to submit to.
pub fn check(workforce: &Workforce) -> Result<(), Error> {
    if workforce.slurm { scheduler::room().map(drop) } else { Ok(()) }
}

/// Whether the runs of `study` go to Slurm: if that is asked, or if they did before.
pub fn is_wanted(study: &Study, workforce: &Workforce) -> bool {
    workforce.slurm || (!workforce.local && study.folder.file(SUBMISSION).exists())
}

/// Submits the runs that are neither done nor in the queue.
pub fn submit(study: &Study, workforce: &Workforce) -> Result<Submission, Error> {
    let mut submission = Submission::of(study, workforce)?;
    let live = Vec::from_iter(submission.jobs.iter().map(Job::live_tasks));
    let live = live.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut is_live = live.iter().map(|tasks| !tasks.is_empty());
    submission.jobs.retain(|_| is_live.next() == Some(true));
    let (live, runs) = (BTreeSet::from_iter(live.into_iter().flatten()), study.runs());
    if live.is_empty() {
        let most = submission.most_tasks.unwrap_or(MOST_TASKS) as usize;
        let wanted = runs.len().div_ceil(cores_per_task(&submission.sbatch));
        submission.tasks = wanted.min(most).min(scheduler::room()?);
    } else {
        let tasks = text::counted(live.len() as u64, "task is", "tasks are");
        print::note(format_args!("{tasks} still in Slurm's queue."));
    }
    let unfinished = Vec::from_iter((0..runs.len()).filter(|&index| !runs[index].is_done()));
    loop {
        submission.store(study)?;
        let needed = unfinished.iter().map(|index| index % submission.tasks);
        let needed = Vec::from_iter(&BTreeSet::from_iter(needed) - &live);
        if needed.is_empty() {
            return Ok(submission);
        }
        match submission.sbatch(study, &needed) {
            Ok(job) => {
                let tasks = text::counted(needed.len() as u64, "task", "tasks");
                print::note(format_args!("Submitted Slurm job {}, an array of {tasks}.", job.id));
                submission.jobs.push(job);
                return submission.store(study).map(|()| submission);
            }
            // Slurm tells a user's limit only by refusing.
            Err(error) if is_over_limit(&error) && live.is_empty() && submission.tasks > 1 => {
                submission.tasks /= 2;
            }
            Err(error) => {
                let folder = study.folder.path().display().to_string();
                let resume = study.registry().command("resume", &folder);
                return Err(error.followed_by(format_args!("{resume} submits the study again, and with --slurm --sbatch=OPTION under other options.")));
            }
        }
    }
}

fn is_over_limit(error: &Error) -> bool {
    ["MaxSubmit", "GrpSubmit", "job submit limit"]
        .iter()
        .any(|sign| error.to_string().contains(sign))
}

/// By the last of the `sbatch` options that says so.
fn cores_per_task(options: &[String]) -> usize {
    let cores = |option: &String| {
        let count = option.strip_prefix("--cpus-per-task").or(option.strip_prefix("-c"))?;
        count.trim_start_matches(['=', ' ']).parse().ok().filter(|&count| count > 0)
    };
    options.iter().rev().find_map(cores).unwrap_or(1)
}

impl Submission {
    /// The stored one, with the options of `workforce` over its own.
    fn of(study: &Study, workforce: &Workforce) -> Result<Self, Error> {
        let path = study.folder.file(SUBMISSION);
        let stored = path.exists().then(|| value::read::<Self>(&read_table(&path)?)).transpose();
        let mut own = stored.map_err(|error| error.within(path.display()))?.unwrap_or_default();
        if !workforce.sbatch.is_empty() {
            own.sbatch.clone_from(&workforce.sbatch);
        }
        own.at_once = workforce.jobs.or(own.at_once);
        own.most_tasks = workforce.tasks.or(own.most_tasks);
        Ok(Self { tasks: own.tasks.max(1), ..own })
    }

    fn store(&self, study: &Study) -> Result<(), Error> {
        Ok(study.folder.write(SUBMISSION, value::table(self)?.to_string().as_bytes())?)
    }

    fn sbatch(&self, study: &Study, indices: &[usize]) -> Result<Job, Error> {
        let folder = absolute(study.folder.path())?;
        let quoted = |path: &Path| {
            let problem =
                || Error::request("a path in a job script must be UTF-8").within(path.display());
            path.to_str().map(text::quoted).ok_or_else(problem)
        };
        let program = study.registry().launcher()?.into_iter().map(|word| quoted(word.as_ref()));
        let script = format!(
            "#!/bin/sh\ncd {} || exit\nexec {} task -- {} \"$SLURM_ARRAY_TASK_ID\" {}\n",
            quoted(&std::env::current_dir()?)?,
            program.collect::<Result<Vec<_>, _>>()?.join(" "),
            quoted(&folder)?,
            self.tasks,
        );
        study.folder.write(SCRIPT, script.as_bytes())?;
        fs::create_dir_all(folder.join(LOGS))
            .map_err(|error| failed("create", &folder.join(LOGS), error))?;

        let at_once = self.at_once.map(|tasks| format!("%{tasks}")).unwrap_or_default();
        let mut command = Command::new("sbatch");
        // Of two options the later one wins, so the user's come after these and before the array.
        command.args(["--job-name=bellows", "--requeue", "--open-mode=append"]);
        command.arg(format!("--output={}", log_pattern(&folder))).args(&self.sbatch);
        command.args(["--parsable", &format!("--array={}{at_once}", ranges(indices))]);
        let answer = ask(command.arg(folder.join(SCRIPT)))?;
        let mut parts = answer.lines().last().unwrap_or_default().split(';').map(String::from);
        Ok(Job { id: parts.next().unwrap_or_default(), cluster: parts.next() })
    }

    /// Of the latest job.
    pub fn id(&self) -> &str {
        self.jobs.last().map_or("", |job| &job.id)
    }

    /// Until `runs` are done, the jobs have left the queue, or `stop` is set.
    pub fn wait(&self, runs: &[Replicate<'_>], stop: &AtomicBool) {
        let (mut left, mut progress) =
            (runs.to_vec(), Progress::new(&format!("Job {}", self.id()), runs.len()));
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
        self.jobs.iter().all(|job| job.live_tasks().is_ok_and(|tasks| tasks.is_empty()))
    }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_tasks_with_work_left_are_named() {
        assert_eq!(ranges(&[0, 1, 2, 5, 7, 8]), "0-2,5-5,7-8");
    }

    #[test]
    fn the_last_option_for_cores_counts() {
        let cores = |line: &str| cores_per_task(&Vec::from_iter(line.split(' ').map(String::from)));
        assert_eq!(["--time=5", "-c4", "-c4 --cpus-per-task=16"].map(cores), [1, 4, 16]);
    }
}
