//! CPU kernels over plain slices. Vector instructions are chosen at run time.
//!
//! Every sum runs in an order that the network's shape fixes. While the weights are finite, a result
//! therefore does not depend on the other rows of its batch.
//! A CPU without fused multiply-add rounds differently.

mod dots;
pub mod evaluation;
mod exp;
pub mod mlp;
mod product;
mod scratch;
pub mod soft;
mod square;
pub mod surrogate;
pub mod tanh;
pub mod td;
mod tiles;
pub mod update;
mod vectors;
mod zeros;

pub use scratch::{LINE, to_next_line};
