//! What a checkpoint holds, and choosing the one to resume from.

use std::io::{self, Read};

use bellows_algos::{Checkpointed, StateError, Trainer};
use bellows_runs::{
    LogPosition, RunFolder,
    checkpoint::{self, CheckpointError, FILES, Payload},
};
use serde::{Deserialize, Serialize};
use toml::Table;

use crate::{
    config::{Config, kwargs, value},
    control::Control,
    error::Error,
    migration,
};

/// The settings that may differ between a checkpoint and its resume, by the start of their names.
const FREE: [&str; 9] = [
    "steps",
    "episodes",
    "backend",
    "report",
    "checkpoint.",
    "eval.stop_at",
    "eval.confirm_from",
    "eval.episodes",
    "eval.test_share",
];

/// What comes before the trainer.
#[derive(Serialize, Deserialize)]
pub struct Header {
    /// As TOML.
    pub settings: String,
    pub logs: LogPosition,
    /// The time taken so far.
    pub seconds: f64,
    /// The part of it that went on building the environment.
    pub building_seconds: f64,
}

/// The checkpoint to resume from, read as far as its trainer.
pub struct Found {
    pub header: Header,
    pub trainer: Box<dyn Read>,
    pub name: &'static str,
}

/// With `sync`, it reaches the disk.
pub fn write(
    folder: &RunFolder,
    header: &Header,
    trainer: &Trainer<'_>,
    sync: bool,
) -> io::Result<()> {
    checkpoint::write(folder, sync, |to| {
        header.write(to).and_then(|()| trainer.save(to)).map_err(|error| match error {
            StateError::Io(error) => error,
            other => io::Error::other(other),
        })
    })
}

/// Refuses `config`, which comes from `source`, unless a run with the `stored` settings may go on under it.
pub fn check_unchanged(stored: Table, config: &Config, source: &str) -> Result<(), Error> {
    let [then, now] = [stored, config.portable()].map(|table| value::flatten(&table));
    // Any other key that the checkpoint lacks is a setting that was added since.
    let keys = then.iter().chain(now.iter().filter(|(key, _)| kwargs::is_argument(key)));
    for (key, _) in keys.filter(|(key, _)| !FREE.iter().any(|free| key.starts_with(free))) {
        let [then, now] = [&then, &now]
            .map(|settings| settings.iter().find(|(own, _)| own == key).map(|(_, value)| value));
        // As text, in which NaN equals itself.
        if then.map(ToString::to_string) != now.map(ToString::to_string) {
            let saved = then
                .map_or(format!("no `{key}`"), |then| format!("`{key}` = {}", value::brief(then)));
            return Err(Error::request(format_args!(
                "it was saved with {saved}, which is not what {source} says"
            )));
        }
    }
    Ok(())
}

impl Found {
    /// The latest checkpoint that is whole, or `None` if there has never been one.
    pub fn latest(
        folder: &RunFolder,
        config: &Config,
        control: &Control,
    ) -> Result<Option<Self>, Error> {
        let mut problems = Vec::new();
        for name in FILES.into_iter().filter(|name| folder.file(name).exists()) {
            let path = folder.file(name);
            let found = match checkpoint::open(&path) {
                Err(newer @ CheckpointError::Newer(_)) => {
                    return Err(Error::request(newer).within(path.display()));
                }
                opened => opened
                    .map_err(Error::request)
                    .and_then(|payload| Self::read(payload, name, config)),
            };
            match found {
                Err(error) => problems.push(error.within(path.display()).to_string()),
                Ok(found) => {
                    for problem in problems {
                        control.note(format_args!(
                            "warning: {problem}. Falling back to the previous checkpoint."
                        ));
                    }
                    return Ok(Some(found));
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

    fn read(payload: Payload, name: &'static str, config: &Config) -> Result<Self, Error> {
        let mut trainer = migration::checkpoint(payload)?;
        let header: Header = rmp_serde::from_read(&mut trainer).map_err(Error::request)?;
        check_unchanged(
            header.settings.parse().map_err(Error::request)?,
            config,
            RunFolder::CONFIG,
        )?;
        Ok(Self { header, trainer, name })
    }

    /// Removes a later checkpoint that was passed over, or it would take this one's place.
    pub fn discard_later(&self, folder: &RunFolder) -> Result<(), Error> {
        Ok(FILES
            .iter()
            .take_while(|&&name| name != self.name)
            .try_for_each(|name| folder.remove(name))?)
    }
}
