//! Networks: the built-in layers with their trunk, a user's own module, and the two in a row.

mod config;
mod input;
mod layer;
mod mlp;
mod model;
mod module;
mod trunk;

pub use config::MlpConfig;
pub use input::{Input, Rows, Sequences};
pub use layer::{Activation, Layer};
pub use mlp::Mlp;
pub use model::{Gradient, Model};
pub use module::{Blueprint, Forward, Origin, UserModule};
pub use trunk::{Block, PictureConfig, Segment, Trunk, TrunkConfig};
