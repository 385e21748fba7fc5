//! The algorithms, and the one loop that trains them. Knows no file and no terminal.

pub mod dqn;
pub mod pg;
pub mod ppo;
pub mod q_learning;
pub mod q_network;
pub mod sac;
pub mod sarsa;

mod actor;
mod agent;
mod encoding;
mod error;
mod evaluate;
mod exploration;
mod limits;
mod moments;
mod n_step;
mod network;
mod policy;
mod priorities;
mod progress;
mod replay;
mod rollout;
mod table;
#[cfg(test)]
mod testing;
mod trainer;
mod validation;

pub use agent::{Agent, Algorithm, Saved, Setup};
pub use encoding::{Encoding, Scaling};
pub use error::{Fault, SettingError, StateError, TrainError};
pub use evaluate::evaluate;
pub use exploration::Epsilon;
pub use network::Network;
pub use policy::{Body, Bounds, Head, Policy};
pub use priorities::Priority;
pub use progress::{Budget, Ending, Event, Progress, Sink};
pub use table::{Axis, Cells, Table};
pub use trainer::Trainer;
pub use validation::{Validation, Verdict};
