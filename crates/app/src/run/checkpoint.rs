//! What a checkpoint holds, and choosing the one to resume from.

use bellows_algos::{Saved, Trainer};
use bellows_runs::{
    LogPosition, Logs, RunFolder,
    checkpoint::{self, CheckpointError, FILES},
};
use serde::{Deserialize, Serialize};

use crate::{
    config::{Config, value},
    display::text,
    error::Error,
};

/// The settings that may differ between a checkpoint and its resume, by the start of their names.
const FREE: [&str; 7] =
    ["steps", "episodes", "backend", "report", "checkpoint.", "eval.stop_at", "eval.episodes"];

#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    /// As TOML.
    settings: String,
    pub logs: LogPosition,
    /// The time taken so far.
    pub seconds: f64,
    #[serde(with = "serde_bytes")]
    pub trainer: Vec<u8>,
}

/// The checkpoint to resume from.
pub struct Found {
    pub checkpoint: Checkpoint,
    pub name: &'static str,
}

impl Checkpoint {
    /// With `sync`, it and the logs reach the disk.
    pub fn write(
        folder: &RunFolder,
        config: &Config,
        trainer: &Trainer<'_>,
        logs: &mut Logs,
        seconds: f64,
        sync: bool,
    ) -> Result<(), Error> {
        let (settings, logs) = (config.to_toml(), logs.position(sync)?);
        let trainer = trainer.save().map_err(Error::failed)?;
        let payload = Self { settings, logs, seconds, trainer }.save().map_err(Error::failed)?;
        Ok(checkpoint::write(folder, &payload, sync)?)
    }

    /// The latest checkpoint that is whole, or `None` if there has never been one.
    pub fn find(folder: &RunFolder, config: &Config) -> Result<Option<Found>, Error> {
        let mut problems = Vec::new();
        for name in FILES.into_iter().filter(|name| folder.file(name).exists()) {
            let path = folder.file(name);
            let checkpoint = match checkpoint::read(&path) {
                Err(newer @ CheckpointError::Newer(_)) => {
                    return Err(Error::request(newer).within(path.display()));
                }
                read => read
                    .map_err(Error::request)
                    .and_then(|bytes| Self::decode(&bytes, folder, config)),
            };
            match checkpoint {
                Err(error) => problems.push(error.within(path.display()).to_string()),
                Ok(checkpoint) => {
                    for problem in problems {
                        text::note(format_args!(
                            "warning: {problem}. Falling back to the previous checkpoint."
                        ));
                    }
                    return Ok(Some(Found { checkpoint, name }));
                }
            }
        }
        problems.dedup();
        if problems.is_empty() {
            return Ok(None);
        }
        Err(Error::Request(problems.join(". "))
            .followed_by("There is no other checkpoint, and nothing was changed."))
    }

    fn decode(bytes: &[u8], folder: &RunFolder, config: &Config) -> Result<Self, Error> {
        let checkpoint: Self = rmp_serde::from_slice(bytes).map_err(Error::request)?;
        let now = value::flatten(&config.portable());
        for (key, then) in value::flatten(&checkpoint.settings.parse().map_err(Error::request)?) {
            let now = now.iter().find(|(own, _)| *own == key).map(|(_, value)| value);
            if now != Some(&then) && !FREE.iter().any(|free| key.starts_with(free)) {
                return Err(Error::request(format_args!(
                    "it was saved with `{key}` = {}, which is not what {} says",
                    value::brief(&then),
                    RunFolder::CONFIG
                )));
            }
        }
        checkpoint.logs.find(folder).map_err(Error::request)?;
        Ok(checkpoint)
    }
}

impl Found {
    /// Removes a later checkpoint that was passed over, or it would take this one's place.
    pub fn discard_later(&self, folder: &RunFolder) -> Result<(), Error> {
        Ok(FILES
            .iter()
            .take_while(|&&name| name != self.name)
            .try_for_each(|name| folder.remove(name))?)
    }
}
