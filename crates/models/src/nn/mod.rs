//! Networks: the built-in perceptron, a user's own module, and the two in a row.

mod config;
mod input;
mod mlp;
mod model;
mod module;

pub use config::{Activation, Layer, MlpConfig};
pub use input::{Input, Rows};
pub use mlp::Mlp;
pub use model::{Gradient, Model};
pub use module::{Blueprint, Forward, Origin, UserModule};
