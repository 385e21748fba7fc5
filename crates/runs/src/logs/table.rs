//! Writing one CSV file of a run, and keeping a tally by which its rows are known again.

use std::{
    fs::File,
    io::{self, Seek, SeekFrom, Write},
};

use crc32c::crc32c_append;
use serde::{Deserialize, Serialize};

use crate::{RunFolder, files::failed};

/// The CSV files that grow as a run trains.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Table {
    Episodes,
    Metrics,
    Validation,
    Info,
}

impl Table {
    pub const ALL: [Self; 4] = [Self::Episodes, Self::Metrics, Self::Validation, Self::Info];

    pub fn file(self) -> &'static str {
        match self {
            Self::Episodes => "episodes.csv",
            Self::Metrics => "metrics.csv",
            Self::Validation => "validation.csv",
            Self::Info => "info.csv",
        }
    }

    /// Without the metrics, which differ from one algorithm to the next.
    pub fn columns(self) -> &'static [&'static str] {
        match self {
            Self::Episodes => &["episode", "step", "return", "length"],
            Self::Metrics => &["step"],
            Self::Validation => &["step", "return", "episodes", "kept", "length", "episode"],
            Self::Info => &["episode", "step", "name", "value"],
        }
    }

    pub fn column(self, name: &str) -> Option<usize> {
        self.columns().iter().position(|&own| own == name)
    }

    /// The table that a TensorBoard event repeats, by its first tag.
    pub fn of_event(first_tag: Option<&str>) -> Self {
        match first_tag.and_then(|tag| tag.split_once('/')) {
            Some(("episode", _)) => Self::Episodes,
            Some(("validation", _)) => Self::Validation,
            Some(("info", _)) => Self::Info,
            _ => Self::Metrics,
        }
    }
}

/// Which rows a table has, in terms that survive a spreadsheet's spelling and rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Tally {
    pub rows: u64,
    /// The CRC-32C of each row's step, and of its name if it has one.
    pub checksum: u32,
    pub last_step: Option<u64>,
    /// Tells a last row that has only lost its line break from one that was cut, and the last
    /// row of info from another of its step and name.
    pub last_cell: Option<f64>,
}

impl Tally {
    pub fn add(&mut self, step: u64, name: Option<&str>, last_cell: Option<f64>) {
        self.checksum = crc32c_append(self.checksum, &step.to_le_bytes());
        if let Some(name) = name {
            // A spreadsheet may drop an apostrophe, and respell names such as `true` and `1.0`.
            let name = name.trim_start_matches('\'').trim();
            let name = name
                .parse()
                .map_or_else(|_| name.to_lowercase(), |as_number: f64| as_number.to_string());
            self.checksum = crc32c_append(self.checksum, name.as_bytes());
        }
        (self.rows, self.last_step, self.last_cell) = (self.rows + 1, Some(step), last_cell);
    }
}

/// The start of a table, which a run goes on from.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Kept {
    pub tally: Tally,
    /// With the header; 0 if the table starts afresh.
    pub bytes: u64,
    pub lacks_line_feed: bool,
}

/// A table that is open for more rows.
pub(super) struct TableWriter {
    pub csv: csv::Writer<File>,
    pub tally: Tally,
}

impl TableWriter {
    /// Cuts the table back to `kept`. A new one gets `more_columns` after its own.
    pub fn open(
        folder: &RunFolder,
        table: Table,
        more_columns: &[&str],
        kept: Kept,
    ) -> io::Result<Self> {
        let path = folder.file(table.file());
        let open = || {
            let mut file = File::options().write(true).create(true).truncate(false).open(&path)?;
            file.set_len(kept.bytes)?;
            file.seek(SeekFrom::End(0))?;
            if kept.lacks_line_feed {
                file.write_all(b"\n")?;
            }
            let mut csv = csv::WriterBuilder::new().has_headers(false).from_writer(file);
            if kept.bytes == 0 {
                csv.write_record([table.columns(), more_columns].concat())?;
            }
            Ok(Self { csv, tally: kept.tally })
        };
        open().map_err(|error| failed("write", &path, error))
    }
}
