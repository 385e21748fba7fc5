//! What an agent keeps of its experience, and the returns that follow from it.

mod frame_pool;
mod minibatches;
mod moments;
mod n_step;
mod priorities;
mod replay;
mod returns;
mod rollout;
mod slot;

pub use minibatches::{Shuffle, Steps};
pub use moments::Moments;
pub use priorities::{Priorities, Priority};
pub use replay::{Minibatch, Replay};
pub use returns::discounted_returns;
pub use rollout::Rollout;
pub(crate) use slot::slot;
