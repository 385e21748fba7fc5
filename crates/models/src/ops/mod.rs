//! The hot operations. Each has a folder, in which
//!
//! - `definition.rs` is plain Burn code: the operation's meaning, and what a GPU runs;
//! - `kernel.rs` is the same over slices, with its gradient, for the CPU backends;
//! - `mod.rs` checks the shapes, and runs one of the two. A trunk, its blocks and its GRU run
//!   inside the one operation of their network.

pub mod block;
pub mod gru;
pub mod mlp;
mod shapes;
pub mod soft;
pub mod surrogate;
pub mod td;
pub mod trunk;
pub mod update;
