//! The blocks and the memory of a trunk, in a row.

pub mod definition;
pub mod kernel;
