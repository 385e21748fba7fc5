//! Sharing the work of one run among threads. No result depends on how many there are.

use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use rayon::{ThreadPool, ThreadPoolBuilder};

static LIMIT: AtomicUsize = AtomicUsize::new(1);
/// Started by the first work that is large enough, on a thread that then is one of its own.
static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();

/// Lets work on the CPU use up to `threads` threads, and no more than there are cores.
///
/// Without this it uses one. Call it before training starts.
pub fn allow(threads: usize) {
    LIMIT.store(threads.max(1), Ordering::Relaxed);
}

fn pool() -> Option<&'static ThreadPool> {
    let limit = Some(LIMIT.load(Ordering::Relaxed)).filter(|&limit| limit > 1)?;
    let start = || {
        let threads = limit.min(std::thread::available_parallelism().map_or(1, usize::from));
        (threads > 1).then(|| {
            ThreadPoolBuilder::new().num_threads(threads).use_current_thread().build().ok()
        })?
    };
    POOL.get_or_init(start).as_ref()
}

/// The threads that work may be shared among.
pub fn count() -> usize {
    pool().map_or(1, ThreadPool::current_num_threads)
}

/// Runs both, at once if a second thread is allowed and free.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    match pool() {
        Some(pool) => pool.join(first, second),
        None => (first(), second()),
    }
}
