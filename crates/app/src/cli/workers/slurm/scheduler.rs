//! Asking Slurm about its limits and its queue.

use std::{
    collections::BTreeSet,
    process::{Command, Stdio},
};

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// A job array that was submitted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub id: String,
    pub cluster: Option<String>,
}

/// What a Slurm command prints.
pub fn ask(command: &mut Command) -> Result<String, Error> {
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

/// `squeue` for single tasks, blind to the filters that a user's variables set.
fn squeue(format: &str) -> Command {
    let mut command = Command::new("squeue");
    for (name, _) in std::env::vars_os() {
        if name.to_string_lossy().starts_with("SQUEUE_") {
            command.env_remove(name);
        }
    }
    command.args(["--noheader", "--all", "--array", &format!("--format={format}")]);
    command
}

/// The most tasks that one more array may have, by the cluster's settings and its present queue.
pub fn room() -> Result<usize, Error> {
    let config = ask(Command::new("scontrol").args(["show", "config"]))?;
    match room_in(&config, ask(&mut squeue("%i"))?.lines().count()) {
        0 => Err(Error::request("this cluster has job arrays turned off (MaxArraySize is 0)")),
        room => Ok(room),
    }
}

fn room_in(config: &str, queued: usize) -> usize {
    let limit = |name: &str| {
        let (_, rest) = config.split_once(name)?;
        rest.trim_start_matches([' ', '=']).split([',', '\n', ' ']).next()?.parse::<usize>().ok()
    };
    // Jobs that have just ended count too, and are not in the queue.
    let of_cluster = limit("MaxJobCount").map(|jobs| (jobs.saturating_sub(queued) / 2).max(1));
    let limits = [limit("MaxArraySize"), limit("max_array_tasks"), of_cluster];
    limits.into_iter().flatten().min().unwrap_or(usize::MAX)
}

impl Job {
    /// The indices of its tasks that wait or run.
    pub fn live_tasks(&self) -> Result<BTreeSet<usize>, Error> {
        let mut command = squeue("%K");
        command.args(["--jobs", &self.id]);
        command.args(self.cluster.iter().map(|cluster| format!("--clusters={cluster}")));
        match ask(&mut command) {
            Ok(queue) => Ok(queue.lines().filter_map(|line| line.trim().parse().ok()).collect()),
            Err(error) if error.to_string().contains("Invalid job id") => Ok(BTreeSet::new()),
            Err(error) => Err(error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_keeps_within_each_of_the_clusters_limits() {
        assert_eq!(room_in("MaxArraySize            = 8\nMaxJobCount = 500", 0), 8);
        assert_eq!(room_in("MaxArraySize = 99\nMaxJobCount             = 50\n", 30), 10);
        assert_eq!(
            room_in("MaxArraySize = 99\nSchedulerParameters = a,max_array_tasks=7,b\n", 0),
            7
        );
    }
}
