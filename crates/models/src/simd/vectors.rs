//! Compiling a closure once for each set of vector instructions, and running the best.
//!
//! The closure must be `#[inline(always)]`. Taking it as `FnOnce` spares it a wrapper, which the
//! compiler may leave out of line and without those instructions.

use pulp::Arch;

#[inline(always)]
pub fn with_widest<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

/// Replaces each value by `change` of it and of `other`, which is repeated for each row of its length.
#[inline(always)]
pub fn zip_with(values: &mut [f32], other: &[f32], change: impl Fn(f32, f32) -> f32) {
    with_widest(
        #[inline(always)]
        move || {
            for row in values.chunks_exact_mut(other.len().max(1)) {
                row.iter_mut()
                    .zip(other)
                    .for_each(|(value, &other)| *value = change(*value, other));
            }
        },
    );
}

/// Adds `other` to each row of its length.
pub fn add(values: &mut [f32], other: &[f32]) {
    zip_with(values, other, |value, other| value + other);
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn with_avx2<T>(simd: pulp::x86::V3, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}
