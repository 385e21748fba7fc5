//! A trained policy as plain numbers. Knows nothing of Burn.
//!
//! One [`Description`] is both what the policy [`file`](mod@file) holds and what every [`export`]
//! is written from.

mod consistency;
mod description;
mod distribution;
mod encoding;
pub mod export;
pub mod file;
mod head;
mod mask;
mod table;
mod trunk;
mod validated;

pub use description::{Activation, Body, Description, Frames, Layer, Module, NamedTensor};
pub use distribution::{Distribution, Softmax};
pub use encoding::{Encoding, InputScale, InputScaleMut};
pub use head::{Bounds, Head, is_bounded};
pub use mask::{MASKED, apply_mask};
pub use table::{Axis, Cells, Table};
pub use trunk::{Block, Convolution, Gru, LayerNorm, NORM_EPSILON, PictureEncoder, Trunk};
pub use validated::Validated;
