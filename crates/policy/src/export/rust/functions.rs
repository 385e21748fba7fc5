//! The functions that a policy needs and `core` lacks, as Rust source.

use super::syntax::SYNTAX;
use crate::export::sampling::{
    CENTRE, CENTRE_EDGE, EXP, LEAST_TAIL, LN, LOWEST_GAP, TAIL, TAIL_SHIFT,
};

pub const ROUND: &str = "\
/// The nearest whole number; of two, the even one.
fn round(x: f32) -> f32 {
    // Larger floats are whole already.
    if !(-8388608.0..8388608.0).contains(&x) {
        return x;
    }
    let whole = x as i32;
    let (rest, is_odd) = (x - whole as f32, whole % 2 != 0);
    let up = rest > 0.5 || rest == 0.5 && is_odd;
    let down = rest < -0.5 || rest == -0.5 && is_odd;
    (whole + i32::from(up) - i32::from(down)) as f32
}";

pub const SQRT: &str = "\
/// Newton's method, once a positive `x` is brought between 2 and 17.
fn sqrt(mut x: f32) -> f32 {
    let mut factor = 1.0;
    while x > 17.0 && factor < 1e20 {
        (x, factor) = (x * 0.25, factor * 2.0);
    }
    while x < 2.0 && factor > 1e-20 {
        (x, factor) = (x * 4.0, factor * 0.5);
    }
    factor * (0..4).fold(2.5, |root, _| 0.5 * (root + x / root))
}";

pub fn exp() -> String {
    let series = SYNTAX.polynomial(&EXP, "r");
    format!(
        "/// For `x` up to 0. A NaN gives 0.
#[rustfmt::skip]
fn exp(x: f32) -> f32 {{
    if x.is_nan() || x <= {LOWEST_GAP:?} {{
        return 0.0;
    }}
    let halvings = (0.5 - x * core::f32::consts::LOG2_E) as u32;
    let r = x + halvings as f32 * core::f32::consts::LN_2;
    let series = {series};
    series * f32::from_bits((127 - halvings) << 23)
}}"
    )
}

/// `normal_quantile`, and its `ln`. It also calls [`SQRT`].
pub fn normal_quantile() -> [String; 2] {
    let [centre, tail] = [CENTRE, TAIL].map(|ratio| SYNTAX.ratio(&ratio, "r"));
    let quantile = format!(
        "/// The standard normal quantile, by Wichura's Algorithm AS 241.
#[rustfmt::skip]
fn normal_quantile(noise: f32) -> f32 {{
    let q = noise - 0.5;
    let r = {CENTRE_EDGE:?} - q * q;
    if r >= 0.0 {{
        return q * {centre};
    }}
    let (sign, tail) = if q > 0.0 {{ (1.0, 1.0 - noise) }} else {{ (-1.0, noise) }};
    let tail = if tail > {LEAST_TAIL:?} {{ tail }} else {{ {LEAST_TAIL:?} }};
    let r = sqrt(-ln(tail)) - {TAIL_SHIFT:?};
    sign * {tail}
}}"
    );
    let series = SYNTAX.polynomial(&LN, "t");
    let ln = format!(
        "/// For `x` above 0 and up to 1.
fn ln(mut x: f32) -> f32 {{
    let mut doublings = 0.0;
    while x < core::f32::consts::FRAC_1_SQRT_2 {{
        x *= 2.0;
        doublings += 1.0;
    }}
    let s = (x - 1.0) / (x + 1.0);
    let t = s * s;
    let series = {series};
    s * series - doublings * core::f32::consts::LN_2
}}"
    );
    [quantile, ln]
}
