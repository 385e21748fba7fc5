//! The mean of many runs' curves on a common axis, in bounded memory however many they are.

use std::collections::HashMap;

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
#[derive(Clone, Debug)]
pub(super) struct Band {
    samples: Vec<Sample>,
    most_samples: usize,
    spacing: f64,
    /// The runs' last values, which is what any place from `end` on would hold.
    last: Moments,
    end: f64,
}

#[derive(Clone, Copy, Debug)]
struct Sample {
    /// Every run that has begun. One that has ended keeps its last value.
    held: Moments,
    /// Those that have not ended.
    going: Moments,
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
        let beyond = Sample { held: self.last, going: Moments::default() };
        self.samples.resize((self.end / self.spacing).ceil() as usize, beyond);
        let (mut ahead, mut held) = (curve.iter().peekable(), None);
        for (index, sample) in self.samples.iter_mut().enumerate() {
            let place = index as f64 * self.spacing;
            while let Some(point) = ahead.next_if(|[x, _]| *x <= place) {
                held = Some(point[1]);
            }
            held.inspect(|&value| sample.held.add(value));
            held.filter(|_| place < end).inspect(|&value| sample.going.add(value));
        }
        self.last.add(last);
    }

    /// The number of runs that had a value.
    pub(super) fn runs(&self) -> usize {
        self.last.count
    }

    /// All runs, from where every one has begun to where the longest ends. A run that has ended
    /// keeps its last value; were it to drop out, the mean would drift towards the slow seeds.
    pub(super) fn of_all(&self) -> Vec<Slice> {
        let samples = self.places().map(|(x, sample)| (x, sample.held));
        slices(samples.chain([(self.end, self.last)]).filter(|(_, held)| held.count == self.runs()))
    }

    /// Only the runs that are going at each place. This suits a schedule, which does not depend on
    /// how well a seed learns, and which held values would bend.
    pub(super) fn of_those_going(&self) -> Vec<Slice> {
        slices(self.places().map(|(x, sample)| (x, sample.going)))
    }

    fn places(&self) -> impl Iterator<Item = (f64, &Sample)> {
        (0..).map(|index| f64::from(index) * self.spacing).zip(&self.samples)
    }
}

fn slices(samples: impl Iterator<Item = (f64, Moments)>) -> Vec<Slice> {
    let mut factors = HashMap::new();
    let slice = |(x, Moments { count, mean, squares, low, high })| {
        let interval = (count > 1).then(|| {
            let std = f64::sqrt(squares / (count - 1) as f64);
            let reach = std * *factors.entry(count).or_insert_with(|| t_factor(count));
            [mean - reach, mean + reach]
        });
        Slice { x, mean: Estimate { value: mean, interval }, range: [low, high] }
    };
    samples.filter(|(_, moments)| moments.count > 0).map(slice).collect()
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::{btree_map, vec},
        prelude::*,
        test_runner::RngSeed,
    };

    use super::*;
    use crate::statistics;

    #[test]
    fn a_run_that_stops_early_stays_in_the_mean() {
        let mut band = Band::new(8);
        band.add(&[[1.0, 100.0], [2.0, 500.0]]);
        band.add(&[[2.0, 10.0], [4.0, 30.0]]);
        let means: Vec<_> = band.of_all().iter().map(|at| [at.x, at.mean.value]).collect();
        assert_eq!(means, [[2.0, 255.0], [3.0, 255.0], [4.0, 265.0]]);
        let means: Vec<_> = band.of_those_going().iter().map(|at| [at.x, at.mean.value]).collect();
        assert_eq!(means, [[1.0, 100.0], [2.0, 10.0], [3.0, 10.0]]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn streaming_matches_holding_every_run(
            runs in vec(btree_map(0..300_u32, -9.0..9.0, 1..20), 2..8),
            most_samples in 2..50_usize,
        ) {
            let mut band = Band::new(most_samples);
            for run in &runs {
                band.add(&run.iter().map(|(&x, &y)| [f64::from(x), y]).collect::<Vec<_>>());
            }
            let slices = band.of_all();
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
