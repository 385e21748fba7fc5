//! Compiling a closure once for each set of vector instructions, and running the best.
//!
//! The closure must be `#[inline(always)]`. Taking it as `FnOnce` spares it a wrapper, which the
//! compiler may leave out of line and without those instructions.

use pulp::Arch;

#[inline(always)]
pub fn with_widest<T>(work: impl FnOnce() -> T) -> T {
    Arch::new().dispatch(work)
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
pub fn with_avx2<T>(simd: pulp::x86::V3, work: impl FnOnce() -> T) -> T {
    simd.vectorize(work)
}
