//! Creating and finding run folders, and writing whole files in them.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

/// Where runs go unless told otherwise, under the working directory.
const HOME: &str = "runs";

/// Why a run folder cannot be made or found.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    /// Something is already there.
    #[error("{} is not an empty folder, and a run never overwrites anything; choose another with --out", .0.display())]
    Occupied(PathBuf),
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

/// The folder of one run.
#[derive(Clone, Debug)]
pub struct RunFolder(PathBuf);

impl RunFolder {
    /// The resolved settings. Having this file is what makes a folder a run.
    pub const CONFIG: &str = "config.toml";
    /// The kept policy.
    pub const POLICY: &str = "policy.safetensors";
    /// The counts and the test score.
    pub const SUMMARY: &str = "summary.json";

    /// Starts a run in `path`, which must be new or empty.
    pub fn create_at(path: &Path, config: &str) -> Result<Self, FolderError> {
        let occupied = || FolderError::Occupied(path.into());
        let refuse = |error: io::Error| match error.kind() {
            io::ErrorKind::AlreadyExists => occupied(),
            _ => failed("create", path, error).into(),
        };
        fs::create_dir_all(path).map_err(refuse)?;
        if fs::read_dir(path).map_err(refuse)?.next().is_some() {
            return Err(occupied());
        }
        // Of two processes that both found the folder empty, only one can create this file.
        let mut file = File::create_new(path.join(Self::CONFIG)).map_err(refuse)?;
        file.write_all(config.as_bytes()).map_err(refuse)?;
        Ok(Self(path.into()))
    }

    /// Starts a run in a new folder under `runs/`, named by `label` and the local time.
    pub fn create(label: &str, config: &str) -> Result<Self, FolderError> {
        let stem = format!("{label}-{}", jiff::Zoned::now().strftime("%Y%m%d-%H%M%S"));
        fs::create_dir_all(HOME).map_err(|error| failed("create", HOME.as_ref(), error))?;
        let (mut name, mut attempt) = (stem.clone(), 1);
        loop {
            match Self::create_at(&Path::new(HOME).join(name), config) {
                Err(FolderError::Occupied(_)) => attempt += 1,
                result => return result,
            }
            name = format!("{stem}-{attempt}");
        }
    }

    /// Opens the run in `path`. The word `latest` means the one last started under `runs/`.
    pub fn open(path: &Path) -> Result<Self, FolderError> {
        if path.join(Self::CONFIG).is_file() {
            return Ok(Self(path.into()));
        } else if path != Path::new("latest") {
            return Err(FolderError::NotARun(path.into()));
        }
        let started = |entry: fs::DirEntry| {
            let config = entry.path().join(Self::CONFIG).metadata().ok()?;
            Some((config.modified().ok()?, entry.path()))
        };
        let entries = fs::read_dir(HOME).into_iter().flatten().flatten();
        entries.filter_map(started).max().map(|(_, path)| Self(path)).ok_or(FolderError::NoRuns)
    }

    /// The folder's path.
    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Writes the file `name`, which appears whole or not at all.
    pub fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let (path, draft) = (self.0.join(name), self.0.join(format!("{name}.partial")));
        let written = fs::write(&draft, contents).and_then(|()| fs::rename(&draft, &path));
        written.map_err(|error| failed("write", &path, error))
    }
}

/// The same error, saying what was done to which path.
pub(crate) fn failed(action: &str, path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot {action} {}: {error}", path.display()))
}
