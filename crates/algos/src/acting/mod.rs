//! From observations to actions, in training and after it.

pub mod actor;
pub mod bounded;
pub mod critic;
mod description;
pub mod exploration;
pub mod grid;
pub mod inputs;
pub mod masks;
pub mod memory;
pub mod network;
pub mod policy;
pub mod scaler;
pub mod stacking;
