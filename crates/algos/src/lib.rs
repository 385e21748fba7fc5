//! The algorithms, and the one loop that trains them. Knows no file and no terminal.

mod agent;
pub mod dqn;
mod encoding;
mod error;
mod evaluate;
mod exploration;
mod n_step;
mod policy;
mod replay;
mod trainer;
mod validation;

pub use agent::{Agent, Algorithm, Setup};
pub use encoding::{Encoding, Scaling};
pub use error::{Fault, SettingError, TrainError};
pub use evaluate::evaluate;
pub use exploration::Epsilon;
pub use policy::Policy;
pub use trainer::{Budget, Ending, Event, Progress, Sink, Trainer};
pub use validation::{Validation, Verdict};
