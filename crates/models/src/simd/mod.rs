//! The arithmetic that kernels are made of. Vector instructions are chosen at run time.
//!
//! Every sum runs in an order that the network's shape fixes. While the weights are finite, a result
//! therefore does not depend on the other rows of its batch.
//! A CPU without fused multiply-add rounds differently.

mod dots;
pub mod exp;
pub mod matrix;
pub mod product;
pub mod scratch;
mod square;
pub mod tanh;
mod tiles;
pub mod vectors;
mod zeros;

pub use scratch::{LINE, to_next_line};
