//! Telling the folder of a run from that of a study or a search.

use std::path::Path;

use bellows_runs::RunFolder;

use crate::error::Error;

/// The file that marks a study's folder.
pub const STUDY: &str = "study.toml";
/// The file that marks a search's folder.
pub const SEARCH: &str = "search.toml";
/// The settings in the folder of a study's arm.
pub const ARM: &str = "settings.toml";

/// The folder of a run, a study or a search.
pub fn open_any(path: &Path) -> Result<RunFolder, Error> {
    Ok(RunFolder::open_marked(path, &[RunFolder::CONFIG, STUDY, SEARCH])?)
}

/// The folder of a run. If the latest thing is a study, `latest` does not pass over it.
pub fn open_run(path: &Path) -> Result<RunFolder, Error> {
    let folder = open_any(path)?;
    if folder.file(RunFolder::CONFIG).exists() {
        return Ok(folder);
    }
    let arm = if folder.file(STUDY).exists() { "arm-1" } else { "confirmation/arm-2" };
    let problem =
        format!("it holds many runs; name one of those in {}", folder.file(arm).display());
    Err(Error::request(problem).within(folder.path().display()))
}
