//! A running mean and standard deviation (Welford, 1962).

use serde::{Deserialize, Serialize};

/// The mean and the spread of the values seen so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Moments {
    count: f64,
    /// Their mean.
    pub mean: f64,
    squares: f64,
}

impl Moments {
    /// The number of values.
    pub fn count(&self) -> f64 {
        self.count
    }

    /// Whether it has seen none.
    pub fn is_empty(&self) -> bool {
        self.count == 0.0
    }

    /// Of these values alone.
    pub fn of(values: &[f32]) -> Self {
        let mut moments = Self::default();
        moments.add(values.iter().copied());
        moments
    }

    /// Counts a batch, which needs no division per value.
    #[inline]
    pub fn add<T: Into<f64>>(&mut self, values: impl ExactSizeIterator<Item = T> + Clone) {
        let count = values.len() as f64;
        let mean = values.clone().map(T::into).sum::<f64>() / count;
        let squares = values.map(|value| (value.into() - mean).powi(2)).sum();
        self.merge(Self { count, mean, squares });
    }

    /// Counts the values of `other` too (Chan, Golub and LeVeque, 1979).
    #[inline]
    pub fn merge(&mut self, other: Self) {
        if !other.is_empty() {
            let (shift, share) = (other.mean - self.mean, other.count / (self.count + other.count));
            self.squares += other.squares + shift * shift * self.count * share;
            self.mean += shift * share;
            self.count += other.count;
        }
    }

    /// The standard deviation, without Bessel's correction.
    pub fn std(&self) -> f64 {
        (self.squares / self.count.max(1.0)).sqrt()
    }

    /// Whether the values differ by more than their rounding.
    pub fn varies(&self) -> bool {
        self.std() > 1e-6 * self.mean.abs()
    }

    /// The deviation, or 1 while the values do not vary.
    pub fn divisor(&self) -> f32 {
        if self.varies() { self.std() as f32 } else { 1.0 }
    }

    /// The root mean square, or 1 while that is 0.
    pub fn size(&self) -> f32 {
        let size = (self.mean * self.mean + self.std() * self.std()).sqrt() as f32;
        if size > 0.0 { size } else { 1.0 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_merge_to_the_hand_worked_whole() {
        let mut moments = Moments::of(&[2.0, 4.0, 4.0]);
        moments.add([4.0, 5.0, 5.0, 7.0, 9.0].into_iter());
        assert!((moments.mean - 5.0).abs() < 1e-12 && (moments.std() - 2.0).abs() < 1e-12);
        assert_eq!([&[7.0][..], &[0.1; 9]].map(|same| Moments::of(same).divisor()), [1.0; 2]);
    }
}
