//! The range of an axis, and round numbers to mark it with.

use crate::text::trimmed;

/// About how many stretches the ticks cut an axis into.
const STRETCHES: f64 = 6.0;

/// A range of values, and its marks.
#[derive(Clone, Debug)]
pub(super) struct Axis {
    pub low: f64,
    pub high: f64,
    pub logarithmic: bool,
    /// Values and their labels.
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// An axis that holds `low` and `high`, and begins and ends on a tick. It takes in zero if
    /// that costs little.
    pub(super) fn around(low: f64, high: f64) -> Self {
        let [low, high] = widened(low, high);
        let low = if low > 0.0 && low < 0.25 * high { 0.0 } else { low };
        let step = round_step((high - low) / STRETCHES);
        let [first, last] = [(low / step + 1e-9).floor(), (high / step - 1e-9).ceil()];
        Self::stepped(first * step, last * step, step)
    }

    /// An axis from exactly `low` to `high`, whose ticks are at least `finest` apart.
    pub(super) fn between(low: f64, high: f64, finest: f64) -> Self {
        let [low, high] = widened(low, high);
        Self::stepped(low, high, round_step((high - low) / STRETCHES).max(finest))
    }

    /// An axis for a count from zero to at least `high`, which ends on a tick.
    pub(super) fn counting(high: f64) -> Self {
        let step = round_step(high.max(1.0) / STRETCHES).max(1.0);
        Self::stepped(0.0, (high.max(1.0) / step).ceil() * step, step)
    }

    /// A logarithmic axis of whole powers of ten that holds two positive values.
    pub(super) fn powers(low: f64, high: f64) -> Self {
        let first = low.log10().floor().max(-300.0) as i32;
        let last = (high.log10().ceil() as i32).max(first + 1);
        let stride = (last - first + 6) / 7;
        let tick = |power: i32| match 10_f64.powi(power) {
            value if (-3..=9).contains(&power) => (value, label(value, value, value)),
            value => (value, format!("1e{power}")),
        };
        let ticks = (first..=last).filter(|power| power % stride == 0).map(tick).collect();
        Self { low: 10_f64.powi(first), high: 10_f64.powi(last), logarithmic: true, ticks }
    }

    /// How far along `value` lies, from 0 to 1. Values beyond the ends are put at them.
    pub(super) fn share(&self, value: f64) -> f64 {
        let scaled = |value: f64| if self.logarithmic { value.ln() } else { value };
        let value = value.max(self.low).min(self.high);
        (scaled(value) - scaled(self.low)) / (scaled(self.high) - scaled(self.low))
    }

    fn stepped(low: f64, high: f64, step: f64) -> Self {
        let indices = (low / step - 1e-6).ceil() as i64..=(high / step + 1e-6).floor() as i64;
        let largest = low.abs().max(high.abs());
        let values = indices.map(|index| index as f64 * step);
        let ticks = values.map(|value| (value, label(value, step, largest))).collect();
        Self { low, high, logarithmic: false, ticks }
    }
}

/// The range itself, or one from zero where it is too narrow to label.
fn widened(low: f64, high: f64) -> [f64; 2] {
    let largest = low.abs().max(high.abs());
    if largest < 1e-100 || low > high {
        [0.0, 1.0]
    } else if high - low < 1e-6 * largest {
        [low.min(0.0), high.max(0.0)]
    } else {
        [low, high]
    }
}

/// The least of 1, 2 and 5 times a power of ten that is no smaller than `least`.
pub(super) fn round_step(least: f64) -> f64 {
    let power = 10_f64.powi(least.log10().floor() as i32);
    let steps = [1.0, 2.0, 5.0].map(|multiple| multiple * power);
    steps.into_iter().find(|&step| step >= least * (1.0 - 1e-9)).unwrap_or(10.0 * power)
}

/// The label of a tick among others that are `step` apart and reach to `largest`.
fn label(value: f64, step: f64, largest: f64) -> String {
    let decimals = |unit: f64| (-(step / unit).log10() - 1e-9).ceil().max(0.0) as usize;
    let size = value.abs();
    let text = if size == 0.0 {
        "0".into()
    } else if !(1e-3..1e12).contains(&largest) {
        let power = (size.log10() + 1e-9).floor() as i32;
        let unit = 10_f64.powi(power);
        format!("{}e{power}", trimmed(size / unit, decimals(unit)))
    } else {
        let units = [(1e9, "G"), (1e6, "M"), (1e3, "k")];
        let suits = |&(unit, _): &(f64, &str)| size >= unit && largest >= 1e4 && decimals(unit) < 3;
        let (unit, suffix) = units.into_iter().find(suits).unwrap_or((1.0, ""));
        trimmed(size / unit, decimals(unit)) + suffix
    };
    if value < 0.0 { format!("−{text}") } else { text }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn labels(axis: Axis) -> String {
        axis.ticks.into_iter().map(|(_, label)| label).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn ticks_are_round() {
        assert_eq!(labels(Axis::around(9.0, 500.0)), "0 100 200 300 400 500");
        assert_eq!(labels(Axis::around(-0.25, 0.3)), "−0.3 −0.2 −0.1 0 0.1 0.2 0.3");
        assert_eq!(labels(Axis::around(500.0, 500.0)), "0 100 200 300 400 500");
        assert_eq!(labels(Axis::around(0.0, 1e-4)), "0 2e-5 4e-5 6e-5 8e-5 1e-4");
        assert_eq!(labels(Axis::between(0.0, 52_000.0, 1.0)), "0 10k 20k 30k 40k 50k");
        assert_eq!(labels(Axis::between(0.0, 2e6, 1.0)), "0 500k 1M 1.5M 2M");
        assert_eq!(labels(Axis::counting(2.0)), "0 1 2");
        assert_eq!(labels(Axis::powers(2e-4, 30.0)), "1e-4 0.001 0.01 0.1 1 10 100");
    }

    #[test]
    fn small_ranges_keep_their_digits() {
        assert_eq!(
            labels(Axis::around(0.00121, 0.00123)),
            "0.00121 0.001215 0.00122 0.001225 0.00123"
        );
        assert_eq!(labels(Axis::around(3.2e-5, 3.4e-5)), "3.2e-5 3.25e-5 3.3e-5 3.35e-5 3.4e-5");
        assert_eq!(labels(Axis::around(-4e-9, -4e-9)), "−4e-9 −3e-9 −2e-9 −1e-9 0");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_range_gets_a_few_different_labels(
            start in -1.0..1.0,
            power in -90..90,
            narrowness in 0..18,
        ) {
            let low: f64 = start * 10_f64.powi(power);
            let high = low + 10_f64.powi(power - narrowness);
            let axis = Axis::around(low, high);
            prop_assert!((2..=9).contains(&axis.ticks.len()), "{axis:?}");
            prop_assert!(axis.ticks.windows(2).all(|pair| pair[0].1 != pair[1].1), "{axis:?}");
            let slack = 1e-6 * (axis.high - axis.low);
            prop_assert!(axis.low <= low + slack && high - slack <= axis.high, "{axis:?}");
        }
    }
}
