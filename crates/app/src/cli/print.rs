//! Printing.

use std::{
    fmt::Display,
    io::{self, Write},
};

use serde::Serialize;

use crate::error::Error;

/// Prints a result to standard output. A reader that has left, such as `head`, is no failure.
pub fn result(text: impl Display) -> Result<(), Error> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::failed(format_args!("cannot print the result: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> Result<(), Error> {
    result(serde_json::to_string(value).map_err(Error::failed)?)
}

/// Prints progress to standard error. A run is not worth ending because nobody is watching it.
pub fn note(text: impl Display) {
    let _ = io::stderr().write_all(format!("{text}\n").as_bytes());
}
