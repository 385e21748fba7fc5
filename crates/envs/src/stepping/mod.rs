//! Playing episodes, in one environment or in a batch of copies.

mod collector;
pub(crate) mod random_play;
mod runner;
mod sync_vec_env;
mod trail;
mod vec_runner;

pub use collector::{Collector, CollectorState};
pub use random_play::{Extent, RandomPlay, random_action};
pub use runner::{Episode, Runner};
pub use sync_vec_env::SyncVecEnv;
pub use vec_runner::{Transition, VecRunner};
