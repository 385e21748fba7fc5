//! Bellows: reinforcement learning in pure Rust, on Burn.
//!
//! [`main`] is the whole command line, [`main_with`] is the same for an environment of your own, and
//! [`load_policy`] opens what either has trained. The parts that they are made of are here too:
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
mod control;
mod display;
mod environment;
mod error;
mod export;
pub mod policy_file;
#[cfg(test)]
mod probes;
mod run;
mod study;

use std::{path::Path, process::ExitCode};

pub use bellows_algos as algos;
pub use bellows_envs as envs;
pub use bellows_models as models;
pub use bellows_runs as runs;
use clap::CommandFactory;
pub use error::Error;
/// The version of `rand` that an environment's [`Stream`](envs::Stream) belongs to.
pub use rand;

use crate::cli::{Cli, Command};

/// Runs the command that this process was started with, and returns its exit status.
pub fn main() -> ExitCode {
    dispatch(Cli::from_process().command).map_or_else(Error::report, |()| ExitCode::SUCCESS)
}

/// [`main`] with one more environment, named `id`, which is the default one for every algorithm.
pub fn main_with<E: envs::Env + 'static>(
    id: &'static str,
    make: impl Fn() -> E + Send + Sync + 'static,
) -> ExitCode {
    environment::register(id, Box::new(move || Box::new(make())));
    main()
}

/// The kept policy of the run in the folder `path`, or the policy in the file `path`, on the CPU.
pub fn load_policy(path: impl AsRef<Path>) -> Result<algos::Policy, Error> {
    let path = path.as_ref();
    let file = if path.is_file() { path.into() } else { commands::open_run(path)?.policy(false) };
    Ok(policy_file::open(&file, &commands::cpu()?)?.policy)
}

fn dispatch(command: Command) -> Result<(), Error> {
    // A file that outgrows its quota then gives an error, in place of ending the process.
    #[cfg(unix)]
    signal_hook::flag::register(signal_hook::consts::SIGXFSZ, Default::default())?;

    match command {
        Command::Train(arguments) => commands::train::run(&arguments),
        Command::Resume(arguments) => commands::resume::run(&arguments),
        Command::Eval(arguments) => commands::eval::run(&arguments),
        Command::Play(arguments) => commands::play::run(&arguments),
        Command::Report(arguments) => commands::report::run(&arguments),
        Command::Study(arguments) => commands::study::run(&arguments),
        Command::Tune(arguments) => commands::tune::run(&arguments),
        Command::Reproduce(arguments) => commands::reproduce::run(&arguments),
        Command::Export(arguments) => commands::export::run(&arguments),
        Command::Check(arguments) => commands::check::run(&arguments),
        Command::List => commands::list::run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "bellows", &mut script);
            display::text::result(String::from_utf8_lossy(&script).trim_end())
        }
        Command::Work { arm, seed } => study::worker::work(&arm, seed),
        Command::Task { study, index, count } => study::worker::task(&study, index, count.get()),
    }
}
