//! Running one call of a batch on as many threads as pay.

use std::time::Instant;

use super::cost::Cost;
use super::thread_pool::ThreadPool;
use crate::{Env, Stream};

/// A limit on threads. None is started until a call proves costly.
pub(crate) struct Threads {
    limit: usize,
    pool: Option<ThreadPool>,
    /// For each copy, whether it is in the present call.
    is_called: Vec<bool>,
}

impl Threads {
    /// Up to `limit` threads, of which the caller's is one.
    pub fn new(limit: usize) -> Self {
        Self { limit, pool: None, is_called: Vec::new() }
    }

    /// Whether a call of `copies` could be shared.
    #[inline]
    pub fn can_share(&self, copies: &[usize]) -> bool {
        self.limit > 1 && copies.len() > 1
    }

    /// Calls `work` on each of `copies` with its stream and its row, and tells `cost` the time taken.
    pub fn for_each<Row: Send>(
        &mut self,
        cost: &mut Cost,
        copies: &[usize],
        envs: &mut [Box<dyn Env>],
        streams: &mut [Stream],
        rows: &mut [Row],
        work: impl Fn(usize, &mut dyn Env, &mut Stream) -> Row + Sync,
    ) {
        if cost.is_high() && self.pool.is_none() {
            self.pool = ThreadPool::start(self.limit - 1);
            if self.pool.is_none() {
                self.limit = 1;
            }
        }
        let time = match &self.pool {
            Some(pool) if cost.is_high() => {
                self.is_called.clear();
                self.is_called.resize(envs.len().min(streams.len()).min(rows.len()), false);
                copies.iter().for_each(|&copy| self.is_called[copy] = true);
                let all = envs.iter_mut().zip(streams).zip(rows).enumerate();
                let called = all.filter(|(copy, _)| self.is_called[*copy]);
                pool.for_each(called, copies.len(), |(copy, ((env, stream), row))| {
                    // Neighbouring streams share a cache line, which each draw would fight over.
                    let mut local = stream.clone();
                    *row = work(copy, &mut **env, &mut local);
                    *stream = local;
                })
            }
            _ => {
                let start = Instant::now();
                for &copy in copies {
                    rows[copy] = work(copy, &mut *envs[copy], &mut streams[copy]);
                }
                start.elapsed()
            }
        };
        cost.record(time, copies.len());
    }
}
