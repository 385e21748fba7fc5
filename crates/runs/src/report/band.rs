//! The mean of many runs' curves on a common axis, in bounded memory however many they are.

use super::trace::Point;
use crate::statistics::{Estimate, t_factor};

/// The count, mean, spread and range of values that are seen one at a time (Welford's method).
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Moments {
    pub count: usize,
    pub mean: f64,
    /// The sum of squared distances from the mean.
    pub squares: f64,
    pub low: f64,
    pub high: f64,
}

impl Moments {
    pub(super) fn add(&mut self, value: f64) {
        if self.count == 0 {
            (self.low, self.high) = (value, value);
        }
        (self.low, self.high) = (self.low.min(value), self.high.max(value));
        self.count += 1;
        let gap = value - self.mean;
        self.mean += gap / self.count as f64;
        self.squares += gap * (value - self.mean);
    }
}

/// Runs sampled at evenly spaced places, whose spacing doubles when a longer run needs it to.
///
/// A run that has ended keeps its last value. Were it to drop out, the mean would drift towards
/// the seeds that learn slowly.
#[derive(Clone, Debug)]
pub(super) struct Band {
    samples: Vec<Moments>,
    most_samples: usize,
    spacing: f64,
    /// The runs' last values, which is what any place from `end` on would hold.
    last: Moments,
    end: f64,
}

/// The runs at one place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Slice {
    pub x: f64,
    pub mean: Estimate,
    /// The lowest and the highest run.
    pub range: [f64; 2],
}

impl Band {
    pub(super) fn new(most_samples: usize) -> Self {
        Self { samples: Vec::new(), most_samples, spacing: 1.0, last: Moments::default(), end: 0.0 }
    }

    /// Adds a run, which holds each of its values until the next.
    pub(super) fn add(&mut self, curve: &[Point]) {
        let Some(&[end, last]) = curve.last() else { return };
        self.end = self.end.max(end);
        while self.end / self.spacing > self.most_samples as f64 {
            self.spacing *= 2.0;
            self.samples = self.samples.iter().copied().step_by(2).collect();
        }
        self.samples.resize((self.end / self.spacing).ceil() as usize, self.last);
        let (mut ahead, mut held) = (curve.iter().peekable(), None);
        for (index, sample) in self.samples.iter_mut().enumerate() {
            while let Some(point) = ahead.next_if(|[x, _]| *x <= index as f64 * self.spacing) {
                held = Some(point[1]);
            }
            held.inspect(|&value| sample.add(value));
        }
        self.last.add(last);
    }

    /// The number of runs that had a value.
    pub(super) fn runs(&self) -> usize {
        self.last.count
    }

    /// The mean and its t interval, from where every run has begun to where the longest ends.
    pub(super) fn slices(&self) -> Vec<Slice> {
        let runs = self.runs();
        let factor = (runs > 1).then(|| t_factor(runs) / (runs as f64 - 1.0).sqrt());
        let slice = |(x, sample): (f64, &Moments)| {
            let reach = factor.map(|factor| factor * sample.squares.sqrt());
            let interval = reach.map(|reach| [sample.mean - reach, sample.mean + reach]);
            let mean = Estimate { value: sample.mean, interval };
            (runs > 0 && sample.count == runs).then_some(Slice {
                x,
                mean,
                range: [sample.low, sample.high],
            })
        };
        let places = (0..).map(|index| f64::from(index) * self.spacing);
        places.zip(&self.samples).chain([(self.end, &self.last)]).filter_map(slice).collect()
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;
    use crate::statistics;

    #[test]
    fn a_run_that_stops_early_stays_in_the_mean() {
        let mut band = Band::new(8);
        band.add(&[[1.0, 100.0], [2.0, 500.0]]);
        band.add(&[[2.0, 10.0], [4.0, 30.0]]);
        let means: Vec<_> = band.slices().iter().map(|at| [at.x, at.mean.value]).collect();
        assert_eq!(means, [[2.0, 255.0], [3.0, 255.0], [4.0, 265.0]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn streaming_matches_holding_every_run(
            runs in prop::collection::vec(prop::collection::btree_map(0..300_u32, -9.0..9.0, 1..20), 2..8),
            most_samples in 2..50_usize,
        ) {
            let mut band = Band::new(most_samples);
            for run in &runs {
                band.add(&run.iter().map(|(&x, &y)| [f64::from(x), y]).collect::<Vec<_>>());
            }
            let slices = band.slices();
            prop_assert!((1..=most_samples + 1).contains(&slices.len()));
            for slice in slices {
                let held = runs.iter().map(|run| *run.range(..=slice.x as u32).last().unwrap().1);
                let expected = statistics::mean(&held.collect::<Vec<_>>()).unwrap();
                for end in 0..2 {
                    let gap = slice.mean.interval.unwrap()[end] - expected.interval.unwrap()[end];
                    prop_assert!(gap.abs() < 1e-9);
                }
            }
        }
    }
}
