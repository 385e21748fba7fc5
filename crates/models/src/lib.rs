//! Burn modules, their fused operations, the optimiser and the choice of device.
//! Knows no environment.

#[cfg(not(any(feature = "ndarray", feature = "flex")))]
compile_error!("choose a backend with one of the features ndarray, flex and wgpu");

mod adam;
mod backend;
pub mod definition;
mod fused;
mod kernel;
mod mlp;
mod widths;

pub use adam::Adam;
pub use backend::{Backend, BackendError, Compute};
pub use burn::tensor::{Device, TensorReadError};
pub use definition::Penalty;
pub use fused::{td_loss, td_target};
pub use mlp::Mlp;
pub use widths::{Layer, Widths};
