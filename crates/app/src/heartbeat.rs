//! The pace of the lines that show that long work goes on.

use std::time::{Duration, Instant};

/// The pause between lines doubles up to this, so that a long run stays brief.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Heartbeat {
    latest: Instant,
    pause: Duration,
}

impl Default for Heartbeat {
    fn default() -> Self {
        Self { latest: Instant::now(), pause: Duration::from_secs(1) }
    }
}

impl Heartbeat {
    /// Whether it is time for a line, which then counts as given.
    pub fn beats(&mut self) -> bool {
        let is_due = self.latest.elapsed() >= self.pause;
        if is_due {
            *self = Self { latest: Instant::now(), pause: LONGEST_PAUSE.min(self.pause * 2) };
        }
        is_due
    }
}
