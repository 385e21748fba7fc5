//! Writes a policy as ONNX, Rust or C. Knows nothing of Burn.
//!
//! Every format holds the whole way from a raw observation to an action: see [`Policy::onnx`],
//! [`Policy::rust`] and [`Policy::c`].

mod c;
mod onnx;
mod policy;
mod precompute;
mod rust;
mod sampling;
mod shape;
mod text;

pub use policy::{
    Activation, Axis, Body, Cells, Component, Example, Head, Input, Layer, Policy, TanhFit, Value,
};
