//! A gated recurrent unit over sequences.

pub mod definition;
pub mod kernel;
