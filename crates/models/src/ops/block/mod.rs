//! A convolution or a dense layer, with its LayerNorm and ReLU.

pub mod definition;
pub mod kernel;
mod layer_norm;
mod patches;
