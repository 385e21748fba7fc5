//! Threads that share short bursts of work with their caller, and stay awake between them.

use std::cell::Cell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rayon::{ThreadPoolBuilder, Yield};

/// How long a thread polls before it sleeps. Rayon alone sleeps within tens of microseconds, and a
/// wake-up takes as long again, which every step would pay twice.
const POLL_TIME: Duration = Duration::from_micros(500);
/// As on a main thread, so that an environment that runs there runs here.
const STACK_BYTES: usize = 8 << 20;

/// A private rayon pool. Its caller works beside it, and so may belong to another pool.
pub(crate) struct ThreadPool(rayon::ThreadPool);

impl ThreadPool {
    /// Starts `workers` threads, if the system allows it.
    pub fn start(workers: usize) -> Option<Self> {
        let builder = ThreadPoolBuilder::new().num_threads(workers).stack_size(STACK_BYTES);
        builder.thread_name(|index| format!("bellows-env-{index}")).build().ok().map(Self)
    }

    /// Calls `work` on each of `count` items, and returns the threads' busy time added up.
    ///
    /// A panic in `work` goes on in the caller, once every thread has finished.
    pub fn for_each<T>(
        &self,
        items: impl DoubleEndedIterator<Item = T> + Send,
        count: usize,
        work: impl Fn(T) + Sync,
    ) -> Duration {
        const UNPOISONED: &str = "no work is done under the lock";
        let (items, busy) = (Mutex::new(items), Mutex::new(Duration::ZERO));
        // Taking from opposite ends tends to keep an item in the same core's cache from call to call.
        let drain = |from_front: bool| {
            let next = || {
                let mut items = items.lock().expect(UNPOISONED);
                if from_front { items.next() } else { items.next_back() }
            };
            let start = Instant::now();
            std::iter::from_fn(next).for_each(&work);
            let time = start.elapsed();
            *busy.lock().expect(UNPOISONED) += time;
        };
        let workers = self.0.current_num_threads().min(count.saturating_sub(1));
        let finished = AtomicUsize::new(0);
        self.0.in_place_scope(|scope| {
            for _ in 0..workers {
                scope.spawn(|_| {
                    drain(false);
                    if !IS_POLLING.get() {
                        rayon::spawn(poll_for_jobs);
                    }
                    finished.fetch_add(1, Ordering::Relaxed);
                });
            }
            drain(true);
            // The end of the scope waits too, but asleep.
            let start = Instant::now();
            while finished.load(Ordering::Relaxed) < workers && start.elapsed() < POLL_TIME {
                std::thread::yield_now();
            }
        });
        busy.into_inner().expect(UNPOISONED)
    }
}

thread_local! {
    /// Whether this thread is inside [`poll_for_jobs`], which must not nest without bound.
    static IS_POLLING: Cell<bool> = const { Cell::new(false) };
}

/// Runs the pool's jobs as they come, until none has come for [`POLL_TIME`].
fn poll_for_jobs() {
    if IS_POLLING.replace(true) {
        return;
    }
    let mut latest_job = Instant::now();
    while latest_job.elapsed() < POLL_TIME {
        match rayon::yield_now() {
            Some(Yield::Executed) => latest_job = Instant::now(),
            // Any other thread that wants this core gets it.
            _ => std::thread::yield_now(),
        }
    }
    IS_POLLING.set(false);
}
