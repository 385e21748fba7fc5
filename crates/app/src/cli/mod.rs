//! The command line: a client of the library that reads arguments, prints and draws.

mod arguments;
mod commands;
mod display;
mod print;
mod request;
#[cfg(test)]
mod settings_tests;
mod signals;
mod workers;

use std::{ffi::OsString, process::ExitCode, sync::Arc};

use bellows_envs::Env;
use clap::CommandFactory;

use self::arguments::{Cli, Command};
use crate::{catalog::ALGORITHMS, error::Error, registry::Registry, text};

/// Runs the command that this process was started with, and returns its exit status.
pub fn main() -> ExitCode {
    Registry::default().main()
}

/// [`main`] with one more environment, named `id`, which is the default one for every algorithm.
pub fn main_with<E: Env + 'static>(
    id: &'static str,
    make: impl Fn() -> E + Send + Sync + 'static,
) -> ExitCode {
    Registry::default().environment(id, make).main()
}

impl Registry {
    /// [`main`], with all that was added to this registry.
    pub fn main(self) -> ExitCode {
        self.run_command(&Vec::from_iter(std::env::args_os())).into()
    }

    /// [`main`](Self::main) inside another program, such as an interpreter, which the words of
    /// `launcher` start. Gives the exit status for these `arguments`.
    pub fn main_within(self, launcher: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
        Self { launcher, ..self }.run_command(&[vec!["bellows".into()], arguments].concat())
    }

    fn run_command(self, words: &[OsString]) -> u8 {
        let is_extended = self.algorithms.len() > ALGORITHMS.len()
            || !self.own_envs.is_empty()
            || !self.modules.is_empty();
        let program = std::env::var("BELLOWS_COMMAND").unwrap_or_else(|_| {
            let own = words.first().filter(|_| is_extended);
            own.map_or("bellows".into(), |program| text::quoted(&program.to_string_lossy()))
        });
        let registry = Self { program: Some(program), ..self }.shared();
        let (status, message) = match dispatch(Cli::from_words(words).command, &registry) {
            Ok(()) => return 0,
            Err(Error::Interrupted) => return 130,
            Err(Error::Failed(message)) => (1, message),
            Err(Error::Request(message)) => (2, message),
        };
        print::note(format_args!("error: {message}"));
        status
    }
}

fn dispatch(command: Command, registry: &Arc<Registry>) -> Result<(), Error> {
    // A file that outgrows its quota then gives an error, in place of ending the process.
    #[cfg(unix)]
    signal_hook::flag::register(
        signal_hook::consts::SIGXFSZ,
        Arc::<std::sync::atomic::AtomicBool>::default(),
    )?;

    match command {
        Command::Train(arguments) => commands::train::run(registry, &arguments),
        Command::Resume(arguments) => commands::resume::run(registry, &arguments),
        Command::Eval(arguments) => commands::eval::run(registry, &arguments),
        Command::Play(arguments) => commands::play::run(registry, &arguments),
        Command::Report(arguments) => commands::report::run(registry, &arguments),
        Command::Study(arguments) => commands::study::run(registry, &arguments),
        Command::Tune(arguments) => commands::tune::run(registry, &arguments),
        Command::Reproduce(arguments) => commands::reproduce::run(registry, &arguments),
        Command::Export(arguments) => commands::export::run(registry, &arguments),
        Command::Check(arguments) => commands::check::run(registry, &arguments),
        Command::List => commands::list::run(registry),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "bellows", &mut script);
            print::result(String::from_utf8_lossy(&script).trim_end())
        }
        Command::Work { arm, seed } => workers::worker::work(registry, &arm, seed),
        Command::Task { study, index, count } => {
            workers::worker::task(registry, &study, index, count.get())
        }
    }
}
