//! Burn modules, their fused operations, the optimiser and the choice of device.
//! Knows no environment.

#[cfg(not(any(feature = "ndarray", feature = "flex")))]
compile_error!("choose a backend with one of the features ndarray, flex and wgpu");

mod backend;
pub mod distributions;
mod extension;
mod host;
mod nn;
mod ops;
mod optim;
mod simd;
mod stored;
pub mod threads;

pub use backend::{Backend, BackendError, Compute};
pub use burn;
pub use burn::tensor::{Device, TensorReadError};
pub use definition::{Penalty, Soft, Surrogate};
pub use host::{Constant, HostBatch, HostVec};
pub use nn::{
    Activation, Block, Blueprint, Forward, Gradient, Input, Layer, Mlp, MlpConfig, Model, Origin,
    PictureConfig, Rows, Segment, Sequences, Trunk, TrunkConfig, UserModule,
};
pub use ops::{
    soft::{
        kernel::{side_by_side, squash},
        soft_loss, soft_target,
    },
    surrogate::surrogate_loss,
    td::{double_td_target, squared_error, td_loss, td_target},
};
pub use optim::{Adam, Sgd};
pub use simd::tanh::{TANH, TanhFit, tanh};
pub use stored::{Stored, load_onto};

/// The hot operations as plain Burn code: what a GPU runs, and what the CPU kernels are tested against.
pub mod definition {
    pub use crate::ops::{
        block::definition::*, gru::definition::*, mlp::definition::*, soft::definition::*,
        surrogate::definition::*, td::definition::*, trunk::definition::*, update::definition::*,
    };
}
