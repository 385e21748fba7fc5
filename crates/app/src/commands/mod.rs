//! One file for each command.

pub mod eval;
pub mod list;
pub mod train;

use std::{
    io,
    sync::{Arc, atomic::AtomicBool},
};

use signal_hook::consts::{SIGINT, SIGTERM};

/// A flag that Ctrl-C, SIGTERM and a hang-up set, in place of ending the process.
fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stop))?;
    }
    // Under `nohup` no output is a terminal, and the signal must stay ignored.
    #[cfg(unix)]
    if io::IsTerminal::is_terminal(&io::stdout()) || io::IsTerminal::is_terminal(&io::stderr()) {
        signal_hook::flag::register(signal_hook::consts::SIGHUP, Arc::clone(&stop))?;
    }
    Ok(stop)
}
