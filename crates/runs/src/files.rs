//! Writing files that appear whole or not at all, and reading files of a limited size.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    path::{Path, PathBuf},
    thread,
    time::Duration,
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
    rename(&draft, path).map_err(|error| {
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
        if sync { sync_data(&file) } else { Ok(()) }
    });
    if let Err(error) = written {
        let _ = fs::remove_file(draft);
        return Err(failed("write", path, error));
    }
    Ok(draft.into())
}

/// Windows refuses while a virus scanner or a viewer has either file open, which seldom lasts.
pub(crate) fn rename(from: &Path, to: &Path) -> io::Result<()> {
    /// Access denied, and a sharing violation.
    const IN_USE: [i32; 2] = [5, 32];
    let is_in_use = |error: &io::Error| {
        cfg!(windows) && error.raw_os_error().is_some_and(|code| IN_USE.contains(&code))
    };
    for doublings in 0..11 {
        match fs::rename(from, to) {
            Err(error) if is_in_use(&error) => thread::sleep(Duration::from_millis(1 << doublings)),
            renamed => return renamed,
        }
    }
    fs::rename(from, to)
}

/// Waits for the disk, where the file system can: on macOS a network share cannot.
pub(crate) fn sync_data(file: &File) -> io::Result<()> {
    const ENOTSUP_OF_MACOS: i32 = 45;
    file.sync_data().or_else(|error| {
        let is_unsupported = error.kind() == io::ErrorKind::Unsupported
            || (cfg!(target_os = "macos") && error.raw_os_error() == Some(ENOTSUP_OF_MACOS));
        if is_unsupported { Ok(()) } else { Err(error) }
    })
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
