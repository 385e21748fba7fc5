//! Whether an environment's calls take long enough for other threads to help.

use std::time::Duration;

/// Below this for each copy, handing work to another thread costs about what it saves.
const LEAST_COSTLY: Duration = Duration::from_micros(10);
/// The timings in a row that change the verdict. One alone may be of a thread that was preempted.
const TIMINGS_TO_CHANGE: u32 = 3;
const MOST_UNTIMED_CALLS: u32 = 4096;

/// A running verdict on one kind of call. Cheap calls are timed ever more rarely.
#[derive(Default)]
pub(crate) struct Cost {
    is_high: bool,
    /// How many of the latest timings went against the verdict.
    contrary: u32,
    /// The calls to leave untimed between two timings.
    interval: u32,
    untimed_left: u32,
}

impl Cost {
    pub fn is_high(&self) -> bool {
        self.is_high
    }

    /// Counts a call, and says whether to time it. Every costly call is timed.
    #[inline]
    pub fn is_due(&mut self) -> bool {
        let is_due = self.untimed_left == 0;
        self.untimed_left = self.untimed_left.saturating_sub(1);
        is_due
    }

    /// Takes in that `copies` copies kept threads busy for `time` in all.
    pub fn record(&mut self, time: Duration, copies: usize) {
        let is_high = time > LEAST_COSTLY * copies as u32;
        self.contrary = if is_high == self.is_high { 0 } else { self.contrary + 1 };
        if self.contrary == TIMINGS_TO_CHANGE {
            *self = Self { is_high, ..Self::default() };
        }
        if !is_high && !self.is_high {
            self.interval = (2 * self.interval).clamp(1, MOST_UNTIMED_CALLS);
            self.untimed_left = self.interval;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Makes `calls` calls of 8 copies that take `micros` each, and returns how many were timed.
    fn call(cost: &mut Cost, calls: u32, micros: u64) -> u32 {
        let mut timed = 0;
        for _ in 0..calls {
            if cost.is_due() {
                cost.record(Duration::from_micros(8 * micros), 8);
                timed += 1;
            }
        }
        timed
    }

    #[test]
    fn cheap_calls_are_rarely_timed() {
        let mut cost = Cost::default();
        assert!(call(&mut cost, 1_000_000, 2) < 300);
        assert!(!cost.is_high());
    }

    #[test]
    fn a_few_slow_calls_change_nothing() {
        let mut cost = Cost::default();
        for _ in 0..10_000 {
            call(&mut cost, TIMINGS_TO_CHANGE - 1, 5000);
            assert!(!cost.is_high());
            call(&mut cost, 1, 0);
        }
    }

    #[test]
    fn the_verdict_follows_a_lasting_change() {
        let mut cost = Cost::default();
        call(&mut cost, TIMINGS_TO_CHANGE, 20);
        assert!(cost.is_high());
        call(&mut cost, 100_000, 0);
        assert!(!cost.is_high());
        call(&mut cost, MOST_UNTIMED_CALLS + TIMINGS_TO_CHANGE, 20);
        assert!(cost.is_high());
    }
}
