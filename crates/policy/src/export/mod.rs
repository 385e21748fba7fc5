//! Writes a policy as ONNX, Rust or C.
//!
//! Every format holds the whole way from a raw observation to an action: see [`Export::onnx`],
//! [`Export::rust`] and [`Export::c`].

mod c;
mod candidates;
mod examples;
mod exportable;
mod inputs;
mod members;
mod names;
mod onnx;
mod pictures;
mod precompute;
mod rust;
mod sampling;
mod shape;
mod tanh;
mod text;

pub use examples::{Example, Value, examples};
pub use exportable::{Error, Export};
pub use tanh::TanhFit;
