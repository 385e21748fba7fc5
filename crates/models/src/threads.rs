//! Sharing the work of one run among threads. No result depends on how many there are.

use std::cell::Cell;
use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use rayon::{ThreadPool, ThreadPoolBuilder};

/// The multiplications that are worth handing to another thread.
pub(crate) const WORTH_SHARING: usize = 1 << 20;

thread_local! {
/// The threads that the work in hand has.
static SHARE: Cell<usize> = const { Cell::new(1) };
}

static LIMIT: AtomicUsize = AtomicUsize::new(1);
/// Started by the first work that is large enough, on a thread that then is one of its own.
static POOL: OnceLock<Option<ThreadPool>> = OnceLock::new();

/// Runs `work` on up to `threads` threads, and no more than there are cores. Outside this, work uses one.
pub fn with<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    LIMIT.fetch_max(threads, Ordering::Relaxed);
    among(threads, work)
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

/// The threads that the work in hand may be shared among.
pub fn count() -> usize {
    match SHARE.get() {
        share @ 2.. => share.min(pool().map_or(1, ThreadPool::current_num_threads)),
        _ => 1,
    }
}

/// Runs both, at once if there is a second thread. Each then has half of the threads.
pub fn join<A: Send, B: Send>(
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    let threads = count();
    match POOL.get() {
        Some(Some(pool)) if threads > 1 => {
            pool.join(|| among(threads / 2, first), || among(threads - threads / 2, second))
        }
        _ => (first(), second()),
    }
}

/// [`join`] if each has about this many multiplications to do, and that is enough to gain.
pub fn join_large<A: Send, B: Send>(
    size: usize,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if size >= WORTH_SHARING { join(first, second) } else { (first(), second()) }
}

fn among<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    let outer = SHARE.replace(threads);
    let result = work();
    SHARE.set(outer);
    result
}
