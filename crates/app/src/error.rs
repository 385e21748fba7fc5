//! How a request can fail.

use std::{fmt::Display, io};

use bellows_algos::{SettingError, TrainError};
use bellows_models::BackendError;
use bellows_runs::FolderError;

/// Why a request did not do its work.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    /// The request is wrong, and nothing was done.
    #[error("{0}")]
    Request(String),
    /// The work failed.
    #[error("{0}")]
    Failed(String),
    /// The user stopped the work, and has been told what came of it.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    pub(crate) fn request(message: impl Display) -> Self {
        Self::Request(message.to_string())
    }

    pub(crate) fn failed(message: impl Display) -> Self {
        Self::Failed(message.to_string())
    }

    /// "unknown `kind` `name`", with the nearest of `known`, or all of them if none is near.
    pub(crate) fn unknown<S: AsRef<str>>(kind: &str, name: &str, known: &[S]) -> Self {
        let known: Vec<&str> = known.iter().map(AsRef::as_ref).collect();
        let likeness = |candidate: &str| {
            let (name, candidate) = (name.to_lowercase(), candidate.to_lowercase());
            let parts = candidate.split(['.', '_']).chain([candidate.as_str()]);
            parts.map(|part| strsim::jaro_winkler(&name, part)).fold(0.0, f64::max)
        };
        let nearest = known.iter().rev().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        let advice = match nearest.filter(|nearest| likeness(nearest) > 0.75) {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => format!("choose from {}", known.join(", ")),
        };
        Self::Request(format!("unknown {kind} `{}`; {advice}", name.escape_debug()))
    }

    /// The same error, saying which file or flag it is about.
    pub(crate) fn within(self, place: impl Display) -> Self {
        match self {
            Self::Request(message) => Self::Request(format!("{place}: {message}")),
            Self::Failed(message) => Self::Failed(format!("{place}: {message}")),
            other => other,
        }
    }

    /// The same error, with one more sentence.
    pub(crate) fn followed_by(mut self, sentence: impl Display) -> Self {
        if let Self::Request(message) | Self::Failed(message) = &mut self {
            let stop = if message.ends_with(['.', '?']) { "" } else { "." };
            *message += &format!("{stop} {sentence}");
        }
        self
    }
}

impl From<SettingError> for Error {
    fn from(error: SettingError) -> Self {
        Self::request(error)
    }
}

impl From<BackendError> for Error {
    fn from(error: BackendError) -> Self {
        Self::request(error)
    }
}

impl From<FolderError> for Error {
    fn from(error: FolderError) -> Self {
        match error {
            FolderError::Io(error) => error.into(),
            wrong => Self::request(wrong),
        }
    }
}

impl From<TrainError> for Error {
    fn from(error: TrainError) -> Self {
        Self::failed(error)
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::failed(error)
    }
}
