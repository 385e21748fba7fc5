//! One file for each command.

pub mod eval;
pub mod export;
pub mod list;
pub mod play;
pub mod report;
pub mod reproduce;
pub mod resume;
pub mod study;
pub mod train;
pub mod tune;

use std::{
    fs, io,
    path::Path,
    sync::{Arc, atomic::AtomicBool},
};

use bellows_models::{Backend, Device, threads};
use bellows_runs::{RunFolder, failed};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::{
    error::Error,
    study::{Search, Study},
};

/// A flag that Ctrl-C, SIGTERM and a hang-up set, in place of ending the process.
pub fn stop_on_signals() -> io::Result<Arc<AtomicBool>> {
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

/// Lets a run on the CPU compute on this many threads, or on every core.
fn allow_threads(limit: Option<u64>, backend: Backend) {
    if backend != Backend::Wgpu {
        threads::allow(limit.map_or(usize::MAX, |limit| limit as usize));
    }
}

/// The folder of a run, a study or a search.
fn open_any(path: &Path) -> Result<RunFolder, Error> {
    Ok(RunFolder::open_marked(path, &[RunFolder::CONFIG, Study::FILE, Search::FILE])?)
}

/// The folder of a run. If the latest thing is a study, `latest` does not pass over it.
pub fn open_run(path: &Path) -> Result<RunFolder, Error> {
    let folder = open_any(path)?;
    if folder.file(RunFolder::CONFIG).exists() {
        return Ok(folder);
    }
    let arm = if folder.file(Study::FILE).exists() { "arm-1" } else { "confirmation/arm-2" };
    let problem =
        format!("it holds many runs; name one of those in {}", folder.file(arm).display());
    Err(Error::request(problem).within(folder.path().display()))
}

/// Looking at a policy is too little work for a GPU.
pub fn cpu() -> Result<Device, Error> {
    Ok(Backend::cpu().open()?.device)
}

/// Makes the folder for an output file. Only an earlier output of the same kind may be replaced.
fn prepare_output(path: &Path, extensions: &[&str]) -> Result<(), Error> {
    let is_same_kind = path
        .extension()
        .is_some_and(|own| extensions.iter().any(|kind| own.eq_ignore_ascii_case(kind)));
    if path.exists() && !(is_same_kind && path.is_file()) {
        let problem =
            format_args!("it exists and is not a .{} file, so it is not replaced", extensions[0]);
        return Err(Error::request(problem).within(path.display()));
    }
    let folder = path.parent().unwrap_or(path);
    Ok(fs::create_dir_all(folder).map_err(|error| failed("create", folder, error))?)
}
