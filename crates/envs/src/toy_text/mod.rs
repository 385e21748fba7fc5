//! Gymnasium's toy text tasks: grids small enough to solve exactly.

mod cliff_walking;
mod frozen_lake;
mod taxi;

pub use cliff_walking::CliffWalking;
pub use frozen_lake::{FrozenLake, LakeMap};
pub use taxi::Taxi;
