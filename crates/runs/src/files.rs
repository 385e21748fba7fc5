//! Writing files that appear whole or not at all, and reading files of a limited size.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
};

/// The end of a draft's name.
pub(crate) const PARTIAL: &str = ".partial";

/// Writes a file that appears whole or not at all. One that replaces another reaches the disk first.
pub fn write_whole(path: &Path, contents: &[u8]) -> io::Result<()> {
    replace(path, contents, path.exists())
}

/// [`write_whole`], which waits for the disk only with `sync`.
pub(crate) fn replace(path: &Path, contents: &[u8], sync: bool) -> io::Result<()> {
    let draft = write_draft(path, sync, |file| file.write_all(contents))?;
    fs::rename(&draft, path).map_err(|error| {
        let _ = fs::remove_file(draft);
        failed("write", path, error)
    })
}

/// Lets `fill` write a file beside `path`, and says where. A failure leaves no such file.
pub(crate) fn write_draft(
    path: &Path,
    sync: bool,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<PathBuf> {
    let mut draft = path.as_os_str().to_owned();
    draft.push(PARTIAL);
    let written = File::create(&draft).and_then(|mut file| {
        fill(&mut file)?;
        if sync { file.sync_data() } else { Ok(()) }
    });
    if let Err(error) = written {
        let _ = fs::remove_file(draft);
        return Err(failed("write", path, error));
    }
    Ok(draft.into())
}

/// The file's bytes, unless it has more than `mebibytes`.
pub fn read_limited(path: &Path, mebibytes: u64) -> io::Result<Vec<u8>> {
    let (file, limit, mut bytes) = (File::open(path)?, mebibytes << 20, Vec::new());
    // A pipe or a device has no length to ask for.
    if file.metadata()?.len() > limit
        || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit
    {
        return Err(io::Error::other(format!("such a file may have at most {mebibytes} MiB")));
    }
    Ok(bytes)
}

/// The same error, saying what was done to which path.
pub fn failed(action: &str, path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {action} {}: {error}", path.display()))
}
