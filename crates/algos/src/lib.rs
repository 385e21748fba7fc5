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
mod distribution;
mod encoding;
mod error;
mod evaluate;
mod exploration;
mod format_1;
mod head;
mod limits;
mod moments;
mod n_step;
mod network;
mod policy;
mod priorities;
mod progress;
mod replay;
mod rollout;
mod snapshot;
mod state;
mod stopwatch;
mod table;
#[cfg(test)]
mod testing;
mod trainer;
mod validation;
mod validator;

pub use agent::{Agent, Algorithm, Saved, Setup};
pub use distribution::{Distribution, Softmax};
pub use encoding::{Encoding, Scaling};
pub use error::{Fault, SettingError, StateError, TrainError};
pub use evaluate::{Allowance, Played, SIDE_BY_SIDE, Stage, Watcher, sampling_stream};
pub use exploration::Epsilon;
pub use head::{Bounds, Head};
pub use network::Network;
pub use policy::{Body, Policy};
pub use priorities::Priority;
pub use progress::{Budget, Ending, Event, Progress, Sink};
pub use snapshot::{Snapshot, Validated};
pub use stopwatch::Seconds;
pub use table::{Axis, Cells, Table};
pub use trainer::Trainer;
pub use validation::{Play, Validation, Verdict};
