//! Training runs on this machine's cores, each in a process of its own.
//!
//! With threads, one crash would end them all.

use std::{
    io::{self, PipeReader},
    process::{Command, Stdio},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::Duration,
};

use super::progress::Progress;
use crate::{error::Error, study::Replicate};

const MAX_JOBS: u64 = 1024;

/// Returns what went wrong with each run that it could not finish.
pub fn train(
    runs: &[Replicate<'_>],
    jobs: Option<u64>,
    activity: &str,
    stop: &AtomicBool,
) -> Result<Vec<String>, Error> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let jobs = jobs.map_or(cores, |jobs| jobs.min(MAX_JOBS) as usize).min(runs.len());
    let Some(first) = runs.first() else { return Ok(Vec::new()) };
    let (program, (tether, held)) = (first.arm.config.registry.launcher()?, io::pipe()?);
    let queue = Mutex::new(
        Vec::from_iter(runs.iter().map(|run| (&run.arm.folder, run.seed, run.path()))).into_iter(),
    );
    let (mut progress, mut errors, mut held) =
        (Progress::new(activity, runs.len()), Vec::new(), Some(held));

    thread::scope(|scope| {
        let (report, reports) = mpsc::channel();
        for _ in 0..jobs {
            let (report, queue, program, tether) = (report.clone(), &queue, &program, &tether);
            let next = move || queue.lock().ok()?.next().filter(|_| !stop.load(Ordering::Relaxed));
            scope.spawn(move || {
                while let Some((arm, seed, path)) = next() {
                    let mut command = Command::new(&program[0]);
                    command.args(&program[1..]).args(["work", "--"]).arg(arm).arg(seed.to_string());
                    let _ = report.send(
                        complaint(command, tether)
                            .map(|error| format!("{}: {error}", path.display())),
                    );
                }
            });
        }
        drop(report);
        loop {
            match reports.recv_timeout(Duration::from_millis(50)) {
                Ok(_) if stop.load(Ordering::Relaxed) => {}
                Ok(error) => {
                    errors.extend(error);
                    progress.advance(1);
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            held.take_if(|_| stop.load(Ordering::Relaxed));
        }
    });
    Ok(errors)
}

/// Runs a worker, and says why it failed, if it did.
fn complaint(mut command: Command, tether: &PipeReader) -> Option<String> {
    match tether.try_clone().and_then(|tether| command.stdin(tether).stdout(Stdio::null()).output())
    {
        Ok(output) if output.status.success() => None,
        Ok(output) => {
            let said = String::from_utf8_lossy(&output.stderr);
            let reason = said.split_once("error: ").map(|(_, reason)| reason.trim().to_owned());
            Some(reason.unwrap_or_else(|| {
                format!("its process ended with {}. {}", output.status, said.trim())
            }))
        }
        Err(error) => Some(format!("cannot start a process: {error}")),
    }
}
