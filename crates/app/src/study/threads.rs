//! Training runs on threads of this process, for a library's caller or a cluster's task.

use std::{sync::Mutex, thread};

use super::Replicate;
use crate::control::Control;

/// Gives each of the cores of `control` a run at a time, or each of fewer runs its share. Returns what went wrong with each run
/// that it could not finish.
pub fn train(runs: &[Replicate<'_>], control: &Control) -> Vec<String> {
    let (queue, workers) = (Mutex::new(runs.iter()), control.cores().min(runs.len()).max(1));
    let control = &control.clone().with_cores(Some((control.cores() / workers) as u64));
    let work = || {
        let next = || queue.lock().ok()?.next().filter(|_| !control.is_stopped());
        let failure = |run: &Replicate<'_>| {
            let error = run.finish(control).err()?;
            Some(error.within(run.path().display()).to_string())
        };
        Vec::from_iter(std::iter::from_fn(next).filter_map(failure))
    };
    thread::scope(|scope| {
        let workers = Vec::from_iter((0..workers).map(|_| scope.spawn(work)));
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .flat_map(|errors| errors.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
