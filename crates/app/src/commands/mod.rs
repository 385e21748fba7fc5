//! One file for each command.

pub mod check;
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

use std::{fs, path::Path};

use bellows_envs::Statistics;
use bellows_models::{Backend, Device, threads};
use bellows_runs::{
    RunFolder, failed,
    output::{self, Kind},
    write_whole,
};

use crate::{
    control::Control,
    display::text,
    error::Error,
    study::{Search, Study},
};

/// Lets a run compute on this many threads, or on every core, and lets signals stop it.
fn control(threads: Option<u64>, backend: Backend) -> Result<Control, Error> {
    let control = Control::by_signals()?.with_cores(threads);
    if backend != Backend::Wgpu {
        threads::allow(control.cores());
    }
    Ok(control)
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

/// Refuses to replace a file that Bellows did not write, or that was edited since, unless by `force`.
fn check_output(path: &Path, force: bool) -> Result<(), Error> {
    let problem = match path.is_dir() {
        true => "it is a folder; name a file",
        false if force || output::is_replaceable(path) => return Ok(()),
        false => {
            "it exists and is not as Bellows wrote it, so it is not replaced; choose another name, or add --force"
        }
    };
    Err(Error::request(problem).within(path.display()))
}

/// Writes a file outside a run's folder, sealed so that it can be told from the user's own. Gives its size.
fn write_output(path: &Path, bytes: Vec<u8>, kind: Kind) -> Result<usize, Error> {
    let (folder, bytes) = (path.parent().unwrap_or(path), output::sealed(bytes, kind));
    fs::create_dir_all(folder).map_err(|error| failed("create", folder, error))?;
    Ok(write_whole(path, &bytes).map(|()| bytes.len())?)
}

fn outside_the_policy(statistics: &Statistics) -> String {
    format!(
        "the running statistics of {} lie outside the policy",
        text::plain(&statistics.holders.join(" and "))
    )
}
