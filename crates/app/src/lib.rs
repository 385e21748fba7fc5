//! Bellows: reinforcement learning in pure Rust, on Burn.
//!
//! [`train`] takes an algorithm and an environment, and gives back a policy:
//!
//! ```
//! use bellows::{Dqn, envs::Value};
//!
//! let run = bellows::train(Dqn::default(), "CartPole-v1").steps(2000).unsaved().run()?;
//! let action = run.policy().action(Value::Vector(&[0.0, 0.0, 0.1, 0.5]))?;
//! assert!(action.value().index() < 2);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`main`] is the whole command line, a [`Registry`] adds your own environments, networks and
//! algorithms to it, and [`load_policy`] opens what any of them has trained.

mod catalog;
mod checkup;
mod cli;
mod config;
mod control;
mod environment;
mod error;
mod export;
mod folders;
mod heartbeat;
mod migration;
mod output;
pub mod policy_file;
pub mod probes;
mod registry;
mod run;
mod saved;
mod study;
mod task;
mod text;
mod trained;
mod training;

pub use bellows_algos::{
    self as algos, Event, dqn::Settings as Dqn, pg::Settings as Pg, ppo::Settings as Ppo,
    pqn::Settings as Pqn, q_learning::Settings as QLearning, q_network::Settings as QNetwork,
    sac::Settings as Sac, sarsa::Settings as Sarsa, td3::Settings as Td3,
};
pub use bellows_envs as envs;
pub use bellows_models::{self as models, Forward, burn};
pub use bellows_policy as policy;
pub use bellows_runs as runs;
pub use catalog::Settings;
pub use checkup::Checkup;
pub use cli::{main, main_with};
pub use error::Error;
pub use export::Format;
/// The version of `rand` that an environment's [`Stream`](envs::Stream) belongs to.
pub use rand;
pub use registry::Registry;
pub use run::{Diagnosis, Outcome, SecondsByPart, Summary, Symptom, Test, Update};
pub use saved::SavedRun;
pub use study::Findings;
pub use task::{Batched, Task};
pub use trained::{Action, Run, TrainedPolicy, load_policy};
pub use training::{Training, train};
