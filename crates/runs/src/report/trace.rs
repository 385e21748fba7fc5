//! One logged quantity of one run, in bounded memory however long the run.

/// A place on a plot, in the units of its axes.
pub(super) type Point = [f64; 2];

/// The values that fall in one stretch of the x axis.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Bucket {
    /// Where the last of them lies.
    pub x: u64,
    pub count: u64,
    pub sum: f64,
    pub low: f64,
    pub high: f64,
    pub last: f64,
}

impl Bucket {
    fn absorb(&mut self, later: &Self) {
        self.x = self.x.max(later.x);
        self.count += later.count;
        self.sum += later.sum;
        self.low = self.low.min(later.low);
        self.high = self.high.max(later.high);
        self.last = later.last;
    }
}

/// How far back a moving mean reaches. It takes whole buckets, so it may reach a little further.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Window {
    /// So many values.
    Values(u64),
    /// So far along the x axis.
    Span(u64),
}

/// Values in equal stretches of the x axis, which double in width whenever there are too many.
#[derive(Clone, Debug)]
pub(super) struct Trace {
    pub buckets: Vec<Bucket>,
    /// The first value, which its bucket's mean may be far from.
    pub first: Point,
    most_buckets: usize,
    doublings: u32,
    rises: bool,
    falls: bool,
}

impl Trace {
    pub(super) fn new(most_buckets: usize) -> Self {
        let most_buckets = most_buckets.max(2);
        Self {
            buckets: Vec::new(),
            first: [0.0; 2],
            most_buckets,
            doublings: 0,
            rises: false,
            falls: false,
        }
    }

    /// Adds a value. One that lies behind the last joins it, so that no curve doubles back.
    pub(super) fn push(&mut self, x: u64, y: f64) {
        let new = Bucket { x, count: 1, sum: y, low: y, high: y, last: y };
        if let Some(latest) = self.buckets.last_mut() {
            self.rises |= y > latest.last;
            self.falls |= y < latest.last;
            if x >> self.doublings <= latest.x >> self.doublings {
                return latest.absorb(&new);
            }
        } else {
            self.first = [x as f64, y];
        }
        self.buckets.push(new);
        self.merge_down_to(self.most_buckets);
    }

    /// Widens the buckets until there are at most so many, which must be two or more.
    pub(super) fn merge_down_to(&mut self, most_buckets: usize) {
        while self.buckets.len() > most_buckets {
            self.doublings += 1;
            self.buckets.dedup_by(|later, earlier| {
                let together = later.x >> self.doublings == earlier.x >> self.doublings;
                together.then(|| earlier.absorb(later)).is_some()
            });
        }
    }

    pub(super) fn count(&self) -> u64 {
        self.buckets.iter().map(|bucket| bucket.count).sum()
    }

    /// Where the last value lies.
    pub(super) fn end(&self) -> u64 {
        self.buckets.last().map_or(0, |bucket| bucket.x)
    }

    /// Whether some bucket holds several values.
    pub(super) fn is_merged(&self) -> bool {
        self.buckets.iter().any(|bucket| bucket.count > 1)
    }

    /// Whether it goes both up and down, as a schedule does not.
    pub(super) fn wavers(&self) -> bool {
        self.rises && self.falls
    }

    /// The first value, and the last of each bucket.
    pub(super) fn latest(&self) -> Vec<Point> {
        let first = self.buckets.first().filter(|bucket| bucket.count > 1).map(|_| self.first);
        let lasts = self.buckets.iter().map(|bucket| [bucket.x as f64, bucket.last]);
        first.into_iter().chain(lasts).collect()
    }

    /// The mean of each bucket.
    pub(super) fn means(&self) -> Vec<Point> {
        self.smoothed(Window::Values(1))
    }

    /// At each bucket, the mean of the window that ends there.
    pub(super) fn smoothed(&self, window: Window) -> Vec<Point> {
        let mean_up_to = |(index, end): (usize, &Bucket)| {
            // Summed afresh: a running sum would never recover from one huge loss.
            let (mut sum, mut count) = (end.sum, end.count);
            for bucket in self.buckets[..index].iter().rev() {
                match window {
                    Window::Values(wanted) if count >= wanted => break,
                    Window::Span(span) if end.x - bucket.x >= span => break,
                    _ => (sum, count) = (sum + bucket.sum, count + bucket.count),
                }
            }
            [end.x as f64, sum / count as f64]
        };
        self.buckets.iter().enumerate().map(mean_up_to).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn trace(most_buckets: usize, values: &[(u64, f64)]) -> Trace {
        let mut trace = Trace::new(most_buckets);
        values.iter().for_each(|&(x, y)| trace.push(x, y));
        trace
    }

    #[test]
    fn moving_means_match_hand_worked_values() {
        let trace = trace(9, &[(1, 2.0), (2, 4.0), (3, 9.0), (10, 1.0)]);
        let by_values = [[1.0, 2.0], [2.0, 3.0], [3.0, 6.5], [10.0, 5.0]];
        assert_eq!(trace.smoothed(Window::Values(2)), by_values);
        let by_span = [[1.0, 2.0], [2.0, 3.0], [3.0, 5.0], [10.0, 1.0]];
        assert_eq!(trace.smoothed(Window::Span(3)), by_span);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn merging_loses_no_value_and_no_extreme(
            most_buckets in 2..40_usize,
            values in prop::collection::vec((any::<u64>(), -1000..1000), 1..300),
            in_order: bool,
        ) {
            let mut values: Vec<_> = values.into_iter().map(|(x, y)| (x, f64::from(y))).collect();
            if in_order {
                values.sort_by_key(|value| value.0);
            }
            let trace = trace(most_buckets, &values);
            prop_assert!(trace.buckets.len() <= most_buckets);
            prop_assert!(trace.buckets.is_sorted_by(|earlier, later| earlier.x < later.x));
            let mut values = values.iter().map(|value| value.1);
            for bucket in &trace.buckets {
                let held: Vec<_> = values.by_ref().take(bucket.count as usize).collect();
                prop_assert_eq!(bucket.sum, held.iter().sum::<f64>());
                prop_assert_eq!(Some(bucket.low), held.iter().copied().reduce(f64::min));
                prop_assert_eq!(Some(bucket.high), held.iter().copied().reduce(f64::max));
            }
            prop_assert_eq!(values.next(), None);
        }
    }
}
