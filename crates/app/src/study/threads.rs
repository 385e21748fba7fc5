//! Training runs on threads of this process, for a program that cannot be started as a worker.

use std::{sync::Mutex, thread};

use super::Replicate;
use crate::control::Control;

/// Gives each of the cores of `control` a run at a time. Returns what went wrong with each run
/// that it could not finish.
pub fn train(runs: &[Replicate<'_>], control: &Control) -> Vec<String> {
    let queue = Mutex::new(runs.iter());
    let work = || {
        let next = || queue.lock().ok()?.next();
        let failure = |run: &Replicate<'_>| {
            let error = run.finish(&Control::default()).err()?;
            Some(error.within(run.path().display()).to_string())
        };
        Vec::from_iter(std::iter::from_fn(next).filter_map(failure))
    };
    thread::scope(|scope| {
        let workers = Vec::from_iter((0..control.cores()).map(|_| scope.spawn(work)));
        let joined = workers.into_iter().map(|worker| worker.join());
        joined
            .flat_map(|errors| errors.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
