//! How far the logs had come at a checkpoint, and finding that place in them again.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
    path::Path,
};

use serde::{Deserialize, Serialize};

use super::{
    events,
    reader::LogFile,
    table::{Kept, Table, Tally},
};
use crate::{RunFolder, files::failed};

/// How far a spreadsheet's rounding may move a number, as a share of it.
const ROUNDING: f64 = 1e-4;

/// How far the logs had come. It counts rows and not bytes, so that a table that an editor or a
/// spreadsheet has saved again is still cut right.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LogPosition {
    tallies: Option<[Tally; 4]>,
    /// What format 1 has instead: the lines of the first three tables, with their headers.
    lines: [u64; 3],
    /// And the length of the event file.
    event_bytes: u64,
}

/// What is known of the rows that a table had.
#[derive(Clone, Copy)]
enum Expected {
    Tally(Tally),
    /// Only their number, and that their steps rise no further than `last_step`.
    Rising {
        rows: u64,
        last_step: u64,
    },
}

impl LogPosition {
    pub(super) fn new(tallies: [Tally; 4]) -> Self {
        Self { tallies: Some(tallies), ..Self::default() }
    }

    /// Fails if a table in `folder` has lost or gained a row before this position, which is that
    /// of a checkpoint at `step`.
    pub fn find(&self, folder: &RunFolder, step: u64) -> io::Result<()> {
        self.kept(folder, step).map(drop)
    }

    /// The part of each table that was there at this position.
    pub(super) fn kept(&self, folder: &RunFolder, step: u64) -> io::Result<[Kept; 4]> {
        let expected = match self.tallies {
            Some(tallies) => tallies.map(Expected::Tally),
            None => self.expected_by_format_1(folder, step),
        };
        let [episodes, metrics, validation, info] =
            Table::ALL.map(|table| find_rows(folder, table, expected[table as usize]));
        Ok([episodes?, metrics?, validation?, info?])
    }

    /// Format 1 has no checksums, but events that are still whole have the step of every row.
    fn expected_by_format_1(&self, folder: &RunFolder, step: u64) -> [Expected; 4] {
        let rows = |table: Table| self.lines.get(table as usize).map_or(0, |n| n.saturating_sub(1));
        let tallies = events::tallies(folder.path(), self.event_bytes);
        if Table::ALL.iter().all(|&table| tallies[table as usize].rows == rows(table)) {
            return tallies.map(Expected::Tally);
        }
        Table::ALL.map(|table| Expected::Rising { rows: rows(table), last_step: step })
    }
}

fn find_rows(folder: &RunFolder, table: Table, expected: Expected) -> io::Result<Kept> {
    let (Expected::Tally(Tally { rows, .. }) | Expected::Rising { rows, .. }) = expected;
    if table == Table::Info && rows == 0 {
        return Ok(Kept::default());
    }
    let path = folder.file(table.file());
    let lost = || {
        let problem =
            "it has lost rows that were there at the checkpoint, or has others among them";
        failed("continue", &path, io::Error::other(problem))
    };
    let log = LogFile::open_to_end(folder.path(), table.file())?;
    let [episode, step, name] = ["episode", "step", "name"].map(|name| table.column(name));
    let mut log = log.filter(|log| log.column("step") == step).ok_or_else(lost)?;
    let (mut tally, last_column) = (Tally::default(), Some(log.names.len() - 1));
    while tally.rows < rows {
        let row = log.next_row()?.ok_or_else(lost)?;
        let step = row.count(step).ok_or_else(lost)?;
        if let Expected::Rising { last_step, .. } = expected {
            let is_next = table != Table::Episodes || row.count(episode) == Some(tally.rows + 1);
            if !is_next || Some(step) <= tally.last_step || step > last_step {
                return Err(lost());
            }
        }
        tally.add(step, row.text(name), row.number(last_column));
    }
    let bytes = log.bytes_read();
    let last_byte = byte_at(&path, bytes - 1).map_err(|error| failed("read", &path, error))?;
    let (checksum, last_cell) = match expected {
        Expected::Tally(then) => (then.checksum, then.last_cell),
        Expected::Rising { .. } => (tally.checksum, None),
    };
    let is_whole = match (tally.last_cell, last_cell) {
        _ if rows == 0 || matches!(last_byte, b'\n' | b'\r') => true,
        (Some(now), Some(then)) => now == then || (now - then).abs() <= ROUNDING * then.abs(),
        (now, _) => now.is_some(),
    };
    // Info may repeat a step and a name, and then only its value tells a row from its neighbour.
    let is_another = table == Table::Info
        && tally.last_cell.zip(last_cell).is_some_and(|(now, then)| !may_be_rounded(now, then));
    if tally.checksum != checksum || !is_whole || is_another {
        return Err(lost());
    }
    Ok(Kept { tally, bytes, lacks_line_feed: last_byte != b'\n' })
}

/// Whether a spreadsheet may have made `now` of `then`, by showing fewer decimals or as few as
/// three digits.
fn may_be_rounded(now: f64, then: f64) -> bool {
    let decimals = now.to_string().split_once('.').map_or(0, |(_, decimals)| decimals.len());
    (now - then).abs() <= 0.5 * 0.1_f64.powi(decimals as i32) + 0.005 * then.abs()
}

fn byte_at(path: &Path, offset: u64) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::Start(offset))?;
    file.read_exact(&mut byte).map(|()| byte[0])
}
