//! Files outside a run's folder, which must never replace the user's own.

use std::{fs, path::Path};

use bellows_runs::{
    failed,
    output::{self, Kind},
    write_whole,
};

use crate::error::Error;

/// Refuses to replace a file that Bellows did not write, or that was edited since, unless by `force`.
pub fn check(path: &Path, force: bool) -> Result<(), Error> {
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
pub fn write(path: &Path, bytes: Vec<u8>, kind: Kind) -> Result<usize, Error> {
    let (folder, bytes) = (path.parent().unwrap_or(path), output::sealed(bytes, kind));
    fs::create_dir_all(folder).map_err(|error| failed("create", folder, error))?;
    Ok(write_whole(path, &bytes).map(|()| bytes.len())?)
}
