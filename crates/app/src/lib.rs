//! Bellows: reinforcement learning in pure Rust, on Burn.
//!
//! [`main`] is the whole command line. The parts that it is made of are here too:
//!
//! ```
//! use std::sync::atomic::AtomicBool;
//!
//! use bellows::{
//!     algos::{Algorithm, Budget, Scaling, Setup, Trainer, Validation, dqn},
//!     envs::{CartPole, Env, Seed},
//!     models::Backend,
//! };
//!
//! let make = || -> Box<dyn Env> { Box::new(CartPole::default()) };
//! let (seed, device) = (Seed(0), Backend::cpu().open()?.device);
//! let setup = Setup { spec: &make().spec(), scaling: &Scaling::default(), seed, device: &device };
//! let agent = dqn::Settings::default().agent(&setup)?;
//!
//! let mut trainer = Trainer::new(agent, &make, 1, Validation::default(), seed)?;
//! trainer.run(Budget { steps: 2000, episodes: 0 }, &mut [], &AtomicBool::new(false))?;
//! assert_eq!(trainer.progress().steps, 2000);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod catalog;
mod cli;
mod commands;
mod config;
mod display;
mod error;
pub mod policy_file;

use std::process::ExitCode;

pub use bellows_algos as algos;
pub use bellows_envs as envs;
pub use bellows_models as models;
pub use bellows_runs as runs;

use crate::cli::{Cli, Command};

/// Runs the command that this process was started with, and returns its exit status.
pub fn main() -> ExitCode {
    let result = match Cli::from_process().command {
        Command::Train(arguments) => commands::train::run(&arguments),
        Command::Eval(arguments) => commands::eval::run(&arguments),
        Command::List => commands::list::run(),
    };
    result.map_or_else(|error| error.report(), |()| ExitCode::SUCCESS)
}
