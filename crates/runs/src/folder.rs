//! A run's folder: making and locking it, and the names of its files.

use std::{
    fs::{self, File, TryLockError},
    io,
    path::{Path, PathBuf},
};

use jiff::Timestamp;

use crate::files::{self, PARTIAL, failed, write_whole};

/// Where runs go unless told otherwise, under the working directory.
pub(crate) const HOME: &str = "runs";
/// The operating system's lock on this file ends with its process, so it is never stale.
pub(crate) const LOCK: &str = "lock";
/// Holds the time at which the folder was started, as text, since a file's own times
/// change when it is edited, touched or copied.
pub(crate) const STARTED: &str = "started.txt";
/// The local time in the name of a new folder.
pub(crate) const NAME_TIME: &str = "%Y%m%d-%H%M%S";

/// Why a folder cannot be made, found or written.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    /// Something is already there.
    #[error("{} is not an empty folder, and a run never overwrites anything; choose another with --out", .0.display())]
    Occupied(PathBuf),
    /// Another process writes there.
    #[error("{} is in use by another Bellows process; wait for that one, or stop it", .0.display())]
    Busy(PathBuf),
    /// No run is there.
    #[error("{} is not a run's folder: it has no {}", .0.display(), RunFolder::CONFIG)]
    NotARun(PathBuf),
    /// `latest` has nothing to choose from.
    #[error("there is no run under {HOME}/ yet; train one, or name a run's folder")]
    NoRuns,
    /// The file system refused.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Files for a new folder, by name. The last one marks the folder as made.
pub type Contents<'a> = &'a [(&'a str, &'a [u8])];

type TryLock = fn(&File) -> Result<(), TryLockError>;

/// The folder of one run, or of a study.
#[derive(Clone, Debug)]
pub struct RunFolder(pub(crate) PathBuf);

/// The right to write in a folder, until it is dropped.
#[derive(Debug)]
pub struct Lock(Option<File>);

impl Lock {
    /// Whether it keeps other processes out, which it cannot on a file system without locks.
    pub fn is_enforced(&self) -> bool {
        self.0.is_some()
    }
}

impl RunFolder {
    /// The resolved settings. Having this file is what makes a folder a run.
    pub const CONFIG: &str = "config.toml";
    /// The kept policy.
    pub const POLICY: &str = "policy.safetensors";
    /// The policy of the last step.
    pub const LAST_POLICY: &str = "last.safetensors";
    /// The policy that training started from, if it was a trained one.
    pub const INITIAL_POLICY: &str = "init.safetensors";
    /// The counts and the test score.
    pub const SUMMARY: &str = "summary.json";
    /// The episodes of the final test.
    pub const TEST: &str = "test.csv";
    /// Present if the policy's indices are not the environment's own, and says so.
    pub const RENUMBERED: &str = "renumbered.txt";
    /// The report.
    pub const REPORT: &str = "report.html";
    /// What an environment in another process printed.
    pub const ENV_OUTPUT: &str = "environment.log";
    /// An episode of the kept policy, as an animation.
    pub const FILM: &str = "playing.gif";

    /// Makes the folder `path`, which must be new or empty.
    pub fn create_at(path: &Path, contents: Contents<'_>) -> Result<(Self, Lock), FolderError> {
        Self::create_by(path, contents, File::try_lock)
    }

    fn create_by(
        path: &Path,
        contents: Contents<'_>,
        try_lock: TryLock,
    ) -> Result<(Self, Lock), FolderError> {
        let occupied = || FolderError::Occupied(path.into());
        let refuse = |error: io::Error| match error.kind() {
            io::ErrorKind::AlreadyExists => occupied(),
            _ => failed("create", path, error).into(),
        };
        // A process that was killed before it wrote the mark may have left some of the rest.
        let unmarked = contents.split_last().map_or(contents, |(_, rest)| rest);
        let is_leftover = |name: &str| {
            path.join(LOCK).metadata().is_ok_and(|lock| lock.is_file() && lock.len() == 0)
                && ([LOCK, STARTED].contains(&name)
                    || name.strip_suffix(PARTIAL) == Some(STARTED)
                    || unmarked.iter().any(|(own, _)| name == *own)
                    || contents.iter().any(|(own, _)| name.strip_suffix(PARTIAL) == Some(own)))
        };
        let check_free = || {
            for entry in fs::read_dir(path).map_err(refuse)? {
                if !is_leftover(&entry.map_err(refuse)?.file_name().to_string_lossy()) {
                    return Err(occupied());
                }
            }
            Ok(())
        };
        fs::create_dir_all(path).map_err(refuse)?;
        check_free()?;
        let folder = Self(path.into());
        let lock = folder.lock_by(try_lock)?;
        check_free()?;
        if !lock.is_enforced() {
            // Of two runs that start at once, only one can make this file.
            File::create_new(folder.file(STARTED)).map_err(refuse)?;
        }
        folder.replace(STARTED, format!("{:.9}\n", Timestamp::now()).as_bytes(), false)?;
        for (name, bytes) in contents {
            folder.write(name, bytes)?;
        }
        Ok((folder, lock))
    }

    /// Makes a new folder under `runs/`, named by `label` and the local time.
    pub fn create(label: &str, contents: Contents<'_>) -> Result<(Self, Lock), FolderError> {
        let mut attempt = 1;
        loop {
            match Self::create_at(&Self::new_name(label, attempt), contents) {
                Err(FolderError::Occupied(_) | FolderError::Busy(_)) => attempt += 1,
                result => return result,
            }
        }
    }

    /// A path under `runs/` for `label` and the local time, which differs for each `attempt`.
    pub fn new_name(label: &str, attempt: u64) -> PathBuf {
        let label = label.replace(|letter: char| !letter.is_alphanumeric(), "-");
        let time = jiff::ZonedDateTime::now().strftime(NAME_TIME);
        let suffix = if attempt > 1 { format!("-{attempt}") } else { String::new() };
        Path::new(HOME).join(format!("{label}-{time}{suffix}"))
    }

    /// Becomes the folder's one writer, as far as its file system can [enforce](Lock::is_enforced).
    pub fn lock(&self) -> Result<Lock, FolderError> {
        self.lock_by(File::try_lock)
    }

    fn lock_by(&self, try_lock: TryLock) -> Result<Lock, FolderError> {
        // Windows does not lock a file that is open only to append.
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(self.file(LOCK));
        let file = file.map_err(|error| failed("write in", &self.0, error))?;
        match try_lock(&file) {
            Ok(()) => Ok(Lock(Some(file))),
            Err(TryLockError::WouldBlock) => Err(FolderError::Busy(self.0.clone())),
            // NFS, Lustre and FUSE each say with another code that they have no locks.
            Err(TryLockError::Error(_)) => Ok(Lock(None)),
        }
    }

    /// The folder's path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The path of the file `name` in it.
    pub fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    /// The path of the kept policy, or of the last one.
    pub fn policy(&self, last: bool) -> PathBuf {
        self.file(if last { Self::LAST_POLICY } else { Self::POLICY })
    }

    /// The folder `name` in it, which the same lock covers.
    pub fn inner(&self, name: &str) -> Self {
        Self(self.file(name))
    }

    /// Writes the file `name`: see [`write_whole`].
    pub fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        write_whole(&self.file(name), contents)
    }

    /// [`write`](Self::write), which waits for the disk only with `sync`.
    pub fn replace(&self, name: &str, contents: &[u8], sync: bool) -> io::Result<()> {
        files::replace(&self.file(name), contents, sync)
    }

    /// Removes the file `name`, if it is there.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        match fs::remove_file(self.file(name)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(failed("remove", &self.file(name), error))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_keeps_a_second_writer_out_until_it_is_dropped() {
        let desk = tempfile::tempdir().unwrap();
        let (folder, lock) = RunFolder::create_at(desk.path(), &[]).unwrap();
        assert!(lock.is_enforced() && matches!(folder.lock(), Err(FolderError::Busy(_))));
        drop(lock);
        folder.lock().unwrap();
    }

    #[test]
    fn without_locks_one_run_still_gets_its_folder() {
        let desk = tempfile::tempdir().unwrap();
        let no_locks: TryLock = |_| Err(TryLockError::Error(io::ErrorKind::Unsupported.into()));
        let create = || RunFolder::create_by(desk.path(), &[], no_locks);
        let (folder, lock) = create().unwrap();
        assert!(!lock.is_enforced() && folder.lock_by(no_locks).is_ok());
        assert!(matches!(create(), Err(FolderError::Occupied(_))));
    }
}
