//! The hyperbolic tangent that a source export computes, having no library to call.

/// `tanh(x)` as `x * p(x²) / q(x²)`, once `x` is clamped to `±limit`.
#[derive(Clone, Copy, Debug)]
pub struct TanhFit {
    /// Where the input is clamped.
    pub limit: f32,
    /// The coefficients of `p`, from the highest power down.
    pub numerator: [f32; 5],
    /// The coefficients of `q`, likewise.
    pub denominator: [f32; 5],
}

impl TanhFit {
    pub(super) fn at(&self, x: f32) -> f32 {
        let x = x.clamp(-self.limit, self.limit);
        let horner = |terms: [f32; 5]| terms.iter().fold(0.0, |sum, term| sum * (x * x) + term);
        x * horner(self.numerator) / horner(self.denominator)
    }
}
