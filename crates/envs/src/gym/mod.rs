//! Real Gymnasium environments, run by Python worker processes.

mod description;
mod launch;
mod output;
mod vec_env;
mod worker;

pub use launch::{Launch, Sharing};
pub use output::Output;
pub use vec_env::GymVecEnv;
