//! Lines that show that long work goes on.

use std::time::{Duration, Instant};

use super::text;

/// The pause between lines doubles up to this, so that a long run stays brief.
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

pub struct Heartbeat {
    printed_at: Instant,
    pause: Duration,
}

impl Default for Heartbeat {
    fn default() -> Self {
        Self { printed_at: Instant::now(), pause: Duration::from_secs(1) }
    }
}

impl Heartbeat {
    /// Prints `line` if it is time for one.
    pub fn note(&mut self, line: impl FnOnce() -> String) {
        if self.printed_at.elapsed() >= self.pause {
            text::note(line());
            *self = Self { printed_at: Instant::now(), pause: LONGEST_PAUSE.min(self.pause * 2) };
        }
    }
}
