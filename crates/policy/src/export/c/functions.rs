//! The functions that a policy would take from libm, as C source.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::syntax::SYNTAX;
use crate::export::sampling::{
    CENTRE, CENTRE_EDGE, EXP, LEAST_TAIL, LN, LOWEST_GAP, TAIL, TAIL_SHIFT,
};

pub const ROUND: &str = "\
/* The nearest whole number; of two, the even one. */
static inline float $_round(float x) {
    /* Larger floats are whole already. */
    if (!(x > -8388608.0f && x < 8388608.0f)) return x;
    const int32_t whole = (int32_t)x;
    const float rest = x - (float)whole;
    const int is_odd = whole % 2 != 0;
    const int up = is_odd ? rest >= 0.5f : rest > 0.5f;
    const int down = is_odd ? rest <= -0.5f : rest < -0.5f;
    return (float)(whole + up - down);
}";

pub const SQRT: &str = "\
/* Newton's method, once a positive `x` is brought between 2 and 17. */
static inline float $_sqrt(float x) {
    float root = 2.5f, factor = 1.0f;
    for (; x > 17.0f && factor < 1e20f; x *= 0.25f) factor *= 2.0f;
    for (; x < 2.0f && factor > 1e-20f; x *= 4.0f) factor *= 0.5f;
    for (int i = 0; i < 4; i++) root = 0.5f * (root + x / root);
    return factor * root;
}";

pub fn exp() -> String {
    let series = SYNTAX.polynomial(&EXP, "r");
    format!(
        "/* For `x` up to 0. A NaN gives 0. */
static inline float $_exp(float x) {{
    if (!(x > {LOWEST_GAP:?}f)) return 0.0f;
    unsigned halvings = (unsigned)(0.5f - x * {LOG2_E:?}f);
    const float r = x + (float)halvings * {LN_2:?}f;
    float result = {series};
    /* C and C++ share no way to set a float's exponent without a library. */
    for (float factor = 0.5f; halvings > 0; halvings /= 2, factor *= factor)
        if (halvings % 2 != 0) result *= factor;
    return result;
}}"
    )
}

/// `normal_quantile`, after its `ln`. It also calls [`SQRT`].
pub fn normal_quantile() -> [String; 2] {
    let series = SYNTAX.polynomial(&LN, "t");
    let ln = format!(
        "/* For `x` above 0 and up to 1. */
static inline float $_ln(float x) {{
    float doublings = 0.0f;
    for (; x < {FRAC_1_SQRT_2:?}f; x *= 2.0f) doublings += 1.0f;
    const float s = (x - 1.0f) / (x + 1.0f), t = s * s;
    return s * ({series}) - doublings * {LN_2:?}f;
}}"
    );
    let [centre, tail] = [CENTRE, TAIL].map(|ratio| SYNTAX.ratio(&ratio, "r"));
    let quantile = format!(
        "/* The standard normal quantile, by Wichura's Algorithm AS 241. */
static inline float $_normal_quantile(float noise) {{
    const float q = noise - 0.5f;
    float r = {CENTRE_EDGE:?}f - q * q;
    if (r >= 0.0f)
        return q * {centre};
    const float sign = q > 0.0f ? 1.0f : -1.0f, tail = q > 0.0f ? 1.0f - noise : noise;
    r = $_sqrt(-$_ln(tail > {LEAST_TAIL:?}f ? tail : {LEAST_TAIL:?}f)) - {TAIL_SHIFT:?}f;
    return sign * {tail};
}}"
    );
    [ln, quantile]
}
