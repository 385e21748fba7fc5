//! Burn modules, their fused operations, the optimiser and the choice of device.
//! Knows no environment.

#[cfg(not(any(feature = "ndarray", feature = "flex")))]
compile_error!("choose a backend with one of the features ndarray, flex and wgpu");

mod adam;
mod backend;
mod constants;
pub mod definition;
mod fused;
mod input;
mod kernel;
mod mlp;
mod stored;
pub mod threads;
mod widths;

pub use adam::Adam;
pub use backend::{Backend, BackendError, Compute};
pub use burn::tensor::{Device, TensorReadError};
pub use constants::{Constant, Numbers, Samples};
pub use definition::{Penalty, Soft, Surrogate};
pub use fused::losses::{
    double_td_target, soft_loss, soft_target, squared_error, surrogate_loss, td_loss, td_target,
};
pub use input::{Input, Rows};
pub use kernel::{
    soft::{side_by_side, squash},
    tanh::{TANH, TanhFit, tanh},
};
pub use mlp::Mlp;
pub use stored::{Stored, load_onto};
pub use widths::{Activation, Layer, Widths};
