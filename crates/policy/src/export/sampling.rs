//! The numbers with which every format turns uniform noise into a sample.
//!
//! Polynomials run from the highest power down. The standard normal quantile is PPND7 of Wichura's
//! Algorithm AS 241, which is made for single precision.

/// A score this far below the highest, or further, has odds of zero. Just beyond, `exp` turns
/// subnormal, and targets differ on whether that is zero.
pub(crate) const LOWEST_GAP: f32 = -87.0;

/// The Taylor series of `exp(r)`, good to single precision within `±ln(2) / 2`.
pub(crate) const EXP: [f32; 7] = [1.0 / 720.0, 1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

/// `ln(x) / s` as a series in `s²`, where `s = (x - 1) / (x + 1)`. It is good to single precision
/// for `x` within a factor of `√2` from 1.
pub(crate) const LN: [f32; 4] = [2.0 / 7.0, 2.0 / 5.0, 2.0 / 3.0, 2.0];

/// Noise is kept this far from 0 and from 1, where the quantile is infinite.
pub(crate) const LEAST_TAIL: f32 = 1e-7;

/// A ratio of two polynomials.
pub(crate) struct Ratio {
    pub numerator: &'static [f32],
    pub denominator: &'static [f32],
}

/// Up to this `q²`, where `q = noise - 0.5`, the quantile is `q` times [`CENTRE`] of what remains.
pub(crate) const CENTRE_EDGE: f32 = 0.180_625;
pub(crate) const CENTRE: Ratio = Ratio {
    numerator: &[59.109_375, 159.291_14, 50.434_273, 3.387_132_6],
    denominator: &[67.187_56, 78.757_76, 17.895_17, 1.0],
};

/// Further out, its size is [`TAIL`] of `sqrt(-ln(tail))` less this, where `tail` is the way from
/// the noise to 0 or to 1.
pub(crate) const TAIL_SHIFT: f32 = 1.6;
pub(crate) const TAIL: Ratio = Ratio {
    numerator: &[0.170_238_21, 1.306_728_5, 2.756_815_4, 1.423_437_2],
    denominator: &[0.120_211_33, 0.737_001_66, 1.0],
};
