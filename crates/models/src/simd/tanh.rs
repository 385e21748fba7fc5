//! The hyperbolic tangent as a ratio of polynomials, which vectorises and is the same everywhere.

/// `tanh(x)` is `x * p(x²) / q(x²)` to within 4e-7, once `x` is clamped to `±limit`.
#[derive(Clone, Copy, Debug)]
pub struct TanhFit {
    /// Where the input is clamped.
    pub limit: f32,
    /// The coefficients of `p`, from the highest power down.
    pub numerator: [f32; 5],
    /// The coefficients of `q`, likewise.
    pub denominator: [f32; 5],
}

/// A minimax fit of the relative error.
pub const TANH: TanhFit = TanhFit {
    limit: 8.0,
    numerator: [1.529_244_8e-8, 2.193_911_5e-5, 0.003_574_312_7, 0.134_467_94, 1.0],
    denominator: [8.547_688_7e-7, 0.000_341_571_78, 0.026_174_802, 0.467_801_24, 1.0],
};

/// The hyperbolic tangent that networks use on the CPU. A NaN stays a NaN.
#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    let x = x.clamp(-TANH.limit, TANH.limit);
    let square = x * x;
    let at =
        |[a, b, c, d, e]: [f32; 5]| (((a * square + b) * square + c) * square + d) * square + e;
    x * at(TANH.numerator) / at(TANH.denominator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_within_its_stated_error_and_never_past_one() {
        for x in (-200_000..=200_000).map(|step| step as f32 * 1e-4).chain([f32::INFINITY]) {
            assert!((f64::from(tanh(x)) - f64::from(x).tanh()).abs() < 4e-7, "{x}");
            assert!(tanh(x).abs() <= 1.0, "{x}");
        }
        assert!(tanh(f32::NAN).is_nan());
    }
}
