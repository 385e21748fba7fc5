//! From observations to actions, in training and after it.

pub mod actor;
mod description;
pub mod exploration;
pub mod grid;
pub mod inputs;
pub mod network;
pub mod policy;
