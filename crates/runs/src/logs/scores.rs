//! The scores that a run's CSV files hold.

use std::io;

use super::{
    reader::{LogFile, Row},
    table::Table,
    writer::ValidationRow,
};
use crate::RunFolder;

/// The validation of the policy that the run kept, if it kept one by validating.
pub fn last_kept_validation(folder: &RunFolder) -> io::Result<Option<ValidationRow>> {
    let Some(log) = LogFile::open_to_end(folder.path(), Table::Validation.file())? else {
        return Ok(None);
    };
    let [step, score, episodes, kept, length, episode] =
        ["step", "return", "episodes", "kept", "length", "episode"].map(|name| log.column(name));
    let read = |row: Row| {
        // A row that lacks a cell was cut.
        Some(ValidationRow {
            kept: row.is_true(kept).then_some(true)?,
            step: row.count(step)?,
            score: row.number(score)?,
            episodes: row.count(episodes)?,
            length: row.number(length)?,
            episode: row.count(episode)?,
        })
    };
    let mut last = None;
    log.for_each(|row| last = read(row).or(last))?;
    Ok(last)
}

/// The score of each episode of the run's final test; none if it had no test.
pub fn test_scores(folder: &RunFolder) -> io::Result<Vec<f64>> {
    let mut scores = Vec::new();
    if let Some(log) = LogFile::open_to_end(folder.path(), RunFolder::TEST)? {
        let (score, last) = (log.column("return"), log.names.len().checked_sub(1));
        // A row without its last cell may have been cut within its score.
        log.for_each(|row| scores.extend(row.text(last).and(row.number(score))))?;
    }
    Ok(scores)
}
