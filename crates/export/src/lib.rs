//! Writes a policy as ONNX, Rust or C. Knows nothing of Burn.

mod policy;

pub use policy::{
    Activation, Axis, Body, Cells, Component, Head, Input, Layer, Policy, TanhFit, Value,
};
