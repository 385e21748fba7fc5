//! Statistics over seeds. Every interval is a 95% one.

use bellows_envs::Stream;
use rand::{RngExt, SeedableRng};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The standard normal distribution's 97.5% point.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// As many as SciPy draws by default.
const RESAMPLES: usize = 9_999;

/// A figure, and how far other seeds might move it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Estimate {
    /// The figure for these seeds.
    pub value: f64,
    /// The ends of its 95% interval. Fewer than two values give none.
    pub interval: Option<[f64; 2]>,
}

/// The mean with Student's t interval. An infinite value leaves it without an interval.
pub fn mean(values: &[f64]) -> Option<Estimate> {
    let value = average(values)?;
    let reach = sample_std(values).map(|std| std * t_factor(values.len()));
    let interval =
        reach.filter(|reach| reach.is_finite()).map(|reach| [value - reach, value + reach]);
    Some(Estimate { value, interval })
}

/// The interquartile mean, as SciPy's `trim_mean(values, 0.25)`, with a percentile bootstrap
/// interval. The same values, in any order, always give the same interval.
pub fn iqm(values: &[f64]) -> Option<Estimate> {
    let sorted = sorted(values);
    let (count, trim) = (sorted.len(), sorted.len() / 4);
    let value = average(&sorted[trim..count - trim])?;
    let interval = (count > 1).then(|| {
        let mut stream = Stream::seed_from_u64(0);
        let mut copies = vec![0; count];
        let mut means = vec![0.0; RESAMPLES];
        for mean in &mut means {
            // Counting the draws of each sorted value saves sorting every resample.
            copies.fill(0);
            (0..count).for_each(|_| copies[stream.random_range(0..count)] += 1);
            *mean = middle_mean(&sorted, &copies);
        }
        means.sort_by(f64::total_cmp);
        let tail = RESAMPLES / 40;
        [means[tail], means[RESAMPLES - 1 - tail]]
    });
    Some(Estimate { value, interval })
}

/// The middle value, or the mean of the middle two.
pub fn median(values: &[f64]) -> Option<f64> {
    let sorted = sorted(values);
    Some(sorted.get(sorted.len() / 2)?.midpoint(sorted[(sorted.len() - 1) / 2]))
}

/// The standard deviation of two or more values, dividing by one less than their number.
pub fn sample_std(values: &[f64]) -> Option<f64> {
    let mean = average(values).filter(|_| values.len() > 1)?;
    let squares: f64 = values.iter().map(|value| (value - mean).powi(2)).sum();
    Some((squares / (values.len() - 1) as f64).sqrt())
}

/// The share of successes with Wilson's interval, unless `total` is zero or below `successes`.
pub fn share(successes: usize, total: usize) -> Option<Estimate> {
    (total > 0 && successes <= total).then(|| {
        let value = successes as f64 / total as f64;
        Estimate { value, interval: (total > 1).then(|| wilson(value, total as f64)) }
    })
}

/// The probability that a seed of `a` beats a seed of `b`, a tie counting half: Mann and Whitney's
/// U over the number of pairs. Give a failed seed as negative infinity; NaN counts as that too.
///
/// The interval is Wilson's, for the number of trials that has the variance which DeLong's method
/// estimates. That estimate is poor for few seeds and zero when the arms do not overlap, so the
/// number is held between the smaller arm's size, which is safe for any two distributions, and
/// what two equal distributions would give.
pub fn improvement(a: &[f64], b: &[f64]) -> Option<Estimate> {
    let (a, b) = (sorted(a), sorted(b));
    let (wins, losses) = (shares_beaten(&a, &b), shares_beaten(&b, &a));
    let value = average(&wins).filter(|_| !b.is_empty())?;
    let interval = sample_std(&wins).zip(sample_std(&losses)).map(|(std_a, std_b)| {
        let (size_a, size_b) = (a.len() as f64, b.len() as f64);
        let variance = std_a.powi(2) / size_a + std_b.powi(2) / size_b;
        let fewest = size_a.min(size_b);
        let most = 3.0 * size_a * size_b / (size_a + size_b + 1.0);
        // Arms that do not overlap give 0 / 0, which `max` passes over.
        let trials = (value * (1.0 - value) / variance).max(fewest).min(most);
        // Seeds that either succeed or fail move the value in steps. Without this half of the usual
        // continuity correction, the interval would hold the truth only 92 times in 100.
        let slack = 0.25 / trials;
        [wilson((value - slack).max(0.0), trials)[0], wilson((value + slack).min(1.0), trials)[1]]
    });
    Some(Estimate { value, interval })
}

/// Half the width of the t interval of `count` values whose standard deviation is 1.
pub(crate) fn t_factor(count: usize) -> f64 {
    let quantile =
        StudentsT::new(0.0, 1.0, count as f64 - 1.0).map_or(f64::NAN, |t| t.inverse_cdf(0.975));
    quantile / (count as f64).sqrt()
}

fn average(values: &[f64]) -> Option<f64> {
    (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
}

/// In rising order, with NaN as negative infinity.
fn sorted(values: &[f64]) -> Vec<f64> {
    let mut sorted: Vec<_> = values.iter().map(|value| value.max(f64::NEG_INFINITY)).collect();
    sorted.sort_by(f64::total_cmp);
    sorted
}

/// The interquartile mean of a resample that holds `copies` of each of the `sorted` values.
fn middle_mean(sorted: &[f64], copies: &[usize]) -> f64 {
    let (first, end) = (sorted.len() / 4, sorted.len() - sorted.len() / 4);
    let (mut rank, mut sum) = (0, 0.0);
    for (value, copies) in sorted.iter().zip(copies) {
        let inside = (rank + copies).clamp(first, end) - rank.clamp(first, end);
        sum += if inside > 0 { value * inside as f64 } else { 0.0 };
        rank += copies;
    }
    sum / (end - first) as f64
}

/// For each of `values`, the share of the sorted `rivals` that it beats.
fn shares_beaten(values: &[f64], rivals: &[f64]) -> Vec<f64> {
    let beaten = |value: &f64| {
        let below = rivals.partition_point(|rival| rival < value);
        let not_above = rivals.partition_point(|rival| rival <= value);
        (below + not_above) as f64 / (2 * rivals.len()) as f64
    };
    values.iter().map(beaten).collect()
}

fn wilson(share: f64, trials: f64) -> [f64; 2] {
    let pull = NORMAL_QUANTILE.powi(2) / trials;
    let centre = (share + pull / 2.0) / (1.0 + pull);
    let reach = (pull * share * (1.0 - share) + pull * pull / 4.0).sqrt() / (1.0 + pull);
    [(centre - reach).clamp(0.0, share), (centre + reach).clamp(share, 1.0)]
}
