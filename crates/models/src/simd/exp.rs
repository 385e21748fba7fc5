//! The exponential and a logarithm as polynomials, which vectorise and are the same everywhere.

use std::f32::consts::LOG2_E;

use super::vectors::with_widest;

/// `e^x`, to within three parts in ten million. It is 0 below -87.7, and infinite above 88.4.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    // Adding this rounds to a whole number, and leaves it in the low bits as a float's exponent.
    const ROUNDER: f32 = (3 << 22) as f32 + 127.0;
    // ln 2 in two parts, of which the first times a whole number is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];

    let x = x.clamp(-88.0, 89.0);
    let rounded = x * LOG2_E + ROUNDER;
    let doublings = rounded - ROUNDER;
    let rest = x - doublings * LN_2[0] - doublings * LN_2[1];
    let factorials = [5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0];
    series(factorials, rest) * f32::from_bits(rounded.to_bits() << (f32::MANTISSA_DIGITS - 1))
}

/// Replaces each value by its [`exp`].
pub fn exp_each(values: &mut [f32]) {
    with_widest(
        #[inline(always)]
        || {
            for value in values {
                *value = exp(*value);
            }
        },
    );
}

/// `ln(1 + x)` for `x` from 0 to 1, to within 2e-7.
#[inline(always)]
pub fn ln_1p(x: f32) -> f32 {
    let ratio = x / (2.0 + x);
    2.0 * ratio * series([13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0], ratio * ratio)
}

/// The sum of the powers of `x`, from the highest down, each over its divisor.
#[inline(always)]
fn series<const N: usize>(divisors: [f32; N], x: f32) -> f32 {
    divisors[1..].iter().fold(divisors[0].recip(), |sum, divisor| sum * x + divisor.recip())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_are_within_their_stated_errors() {
        for x in (-87_000..=88_000).map(|step| step as f32 * 1e-3) {
            assert!((f64::from(exp(x)) / f64::from(x).exp() - 1.0).abs() < 3e-7, "{x}");
        }
        for x in (0..=100_000).map(|step| step as f32 / 1e5) {
            assert!((f64::from(ln_1p(x)) - f64::from(x).ln_1p()).abs() < 2e-7, "{x}");
        }
    }

    #[test]
    fn the_exponential_hides_no_overflow_and_no_nan() {
        let inputs = [f32::NEG_INFINITY, -87.7, 0.0, 88.4, f32::INFINITY];
        assert_eq!(inputs.map(exp), [0.0, 0.0, 1.0, f32::INFINITY, f32::INFINITY]);
        assert!(exp(f32::NAN).is_nan() && ln_1p(f32::NAN).is_nan());
    }
}
