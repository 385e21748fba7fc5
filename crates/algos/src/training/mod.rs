//! The loop, and the validation that picks a policy.

pub mod evaluate;
pub mod history;
mod metrics;
pub mod progress;
pub mod snapshot;
mod state;
pub mod stopwatch;
pub mod trainer;
pub mod validation;
mod validator;
