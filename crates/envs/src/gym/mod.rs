//! Real Gymnasium environments, run by Python worker processes or by the caller's own Python.

mod description;
mod host;
mod launch;
mod output;
mod process;
mod python;
#[cfg(any(not(unix), test))]
mod relay;
mod values;
mod vec_env;
mod worker;

pub use description::describe_spaces;
pub use host::{Host, MakeHost};
pub use launch::{Launch, Sharing};
pub use output::Output;
pub use values::{read_observations, write_actions};
pub use vec_env::GymVecEnv;
