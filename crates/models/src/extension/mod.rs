//! Burn backend extensions, which run the kernels on the storage of ndarray and flex tensors and
//! join them to Burn's autodiff.

#![allow(deprecated, reason = "Burn 0.22 deprecates ndarray; flex ships beside it")]

mod autodiff;
mod dispatch;
mod evaluation;
mod host;
mod traits;

pub use dispatch::{binary, has_kernels, in_place, unary};
pub use evaluation::{Evaluation, Partial};
pub use traits::{Differentiable, Untracked};
