//! Where the time of training goes.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

/// Reading the clock costs as much as a step of a table, so quick work is timed once in this many
/// calls. A prime keeps out of step with episodes of a fixed length.
const STRIDE: u32 = 127;
const QUICK: Duration = Duration::from_micros(3);

/// The seconds spent on each part of training.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seconds {
    /// Resetting and stepping the training environments.
    pub environment: f64,
    /// Acting, updating and logging.
    pub learning: f64,
    /// Validating, with its own steps of the environment.
    pub validation: f64,
}

/// Sums the time of some work that is done again and again: exactly, unless it is very quick.
pub(crate) struct Stopwatch {
    stride: u32,
    untimed: u32,
    seconds: f64,
}

impl Default for Stopwatch {
    fn default() -> Self {
        Self { stride: 1, untimed: 0, seconds: 0.0 }
    }
}

impl Stopwatch {
    #[inline(always)]
    pub fn time<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.untimed += 1;
        let started = (self.untimed == self.stride).then(|| [Instant::now(), Instant::now()]);
        let done = work();
        if let Some([before, started]) = started {
            let elapsed = started.elapsed().saturating_sub(started - before);
            self.seconds += elapsed.as_secs_f64() * f64::from(self.stride);
            (self.stride, self.untimed) = (if elapsed < QUICK { STRIDE } else { 1 }, 0);
        }
        done
    }

    /// Whether the work dwarfs a look at the clock.
    pub fn is_slow(&self) -> bool {
        self.stride == 1
    }

    /// The seconds since this was last asked.
    pub fn take(&mut self) -> f64 {
        std::mem::take(&mut self.seconds)
    }
}
