//! Writing each value of a run to its CSV file and to TensorBoard.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use serde::Serialize;

use super::{
    events::Events,
    position::LogPosition,
    reader::LogFile,
    table::{Kept, Table, TableWriter, Tally},
};
use crate::{
    RunFolder,
    files::{failed, sync_data},
    text::{inert, plain},
};

/// How stale the files may get for someone who is watching them.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// One validation.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ValidationRow {
    /// The training steps so far.
    pub step: u64,
    /// The mean score.
    pub score: f64,
    /// The episodes behind that mean.
    pub episodes: u64,
    /// Whether its policy was kept.
    pub kept: bool,
    /// The mean length of those episodes.
    pub length: f64,
    /// The training episodes so far.
    pub episode: u64,
}

/// The open logs of a run.
pub struct Logs {
    folder: RunFolder,
    episodes: TableWriter,
    metrics: TableWriter,
    validation: TableWriter,
    /// Made when there is a first number for it.
    info: Option<TableWriter>,
    events: Events,
    metric_names: Vec<String>,
    /// The metric in each column of the table, which keeps those that it was started with.
    columns: Vec<Option<usize>>,
    flushed: Instant,
}

impl Logs {
    /// Starts the logs, with a column of `metrics.csv` for each name, or cuts them back to `from`:
    /// a checkpoint's position and its training step.
    pub fn open(
        folder: &RunFolder,
        metric_names: &[&str],
        from: Option<(&LogPosition, u64)>,
    ) -> io::Result<Self> {
        let kept = from.map(|(position, step)| position.kept(folder, step)).transpose()?;
        let kept = kept.unwrap_or_default();
        let open = |table: Table, more_columns| {
            TableWriter::open(folder, table, more_columns, kept[table as usize])
        };
        let started = match kept[Table::Metrics as usize].bytes {
            0 => None,
            _ => LogFile::open_to_end(folder.path(), Table::Metrics.file())?,
        };
        let place = |name: &String| metric_names.iter().position(|own| own == name);
        Ok(Self {
            columns: match started {
                Some(table) => table.names[1..].iter().map(place).collect(),
                None => (0..metric_names.len()).map(Some).collect(),
            },
            folder: folder.clone(),
            episodes: open(Table::Episodes, &[])?,
            metrics: open(Table::Metrics, metric_names)?,
            validation: open(Table::Validation, &[])?,
            info: match kept[Table::Info as usize].tally.rows {
                0 => folder.remove(Table::Info.file()).map(|()| None)?,
                _ => Some(open(Table::Info, &[])?),
            },
            events: Events::open(folder.path(), kept.map(|kept| kept.tally))?,
            metric_names: metric_names.iter().map(|&name| name.into()).collect(),
            flushed: Instant::now(),
        })
    }

    /// Logs the training episode numbered `episode`, which ended at `step`, with the
    /// [`numbers`](Self::numbers) in its `info`.
    pub fn episode(
        &mut self,
        episode: u64,
        step: u64,
        score: f64,
        length: u64,
        info: &[(String, f64)],
    ) -> io::Result<()> {
        self.numbers(episode, step, info)?;
        self.record(|logs| {
            let own = [(["episode/", "return"], score), (["episode/", "length"], length as f64)];
            logs.events.write(step, None, own)?;
            logs.episodes.tally.add(step, None, Some(length as f64));
            Ok(logs.episodes.csv.serialize((episode, step, score, length))?)
        })
    }

    /// Logs those of `numbers` that are finite, as info. Any step will do, and a name may come more
    /// than once for one episode or step.
    pub fn numbers(
        &mut self,
        episode: u64,
        step: u64,
        numbers: &[(String, f64)],
    ) -> io::Result<()> {
        let finite = numbers.iter().filter(|(_, value)| value.is_finite());
        let numbers: Vec<_> = finite.map(|(name, value)| (plain(name), *value)).collect();
        if numbers.is_empty() {
            return Ok(());
        }
        if self.info.is_none() {
            self.info = Some(TableWriter::open(&self.folder, Table::Info, &[], Kept::default())?);
        }
        self.record(|logs| {
            let table = logs.info.as_mut().expect("it was opened above");
            for (name, value) in &numbers {
                table.csv.serialize((episode, step, inert(name), value))?;
                table.tally.add(step, Some(name), Some(*value));
            }
            let tagged = numbers.iter().map(|(name, value)| (["info/", name], *value));
            logs.events.write(step, Some(table.tally.rows), tagged)
        })
    }

    /// Logs a value for each metric that has one.
    pub fn metrics(&mut self, step: u64, values: &[Option<f64>]) -> io::Result<()> {
        self.record(|logs| {
            let named = logs.metric_names.iter().zip(values);
            let tagged = named.filter_map(|(name, value)| Some((["train/", name], (*value)?)));
            logs.events.write(step, None, tagged)?;
            // TensorBoard holds 32 bits, and the CSV then reads 0.1 rather than 0.10000000149.
            let short: Vec<_> =
                logs.columns.iter().map(|&metric| Some(values[metric?]? as f32)).collect();
            logs.metrics.tally.add(step, None, short.last().copied().flatten().map(f64::from));
            Ok(logs.metrics.csv.serialize((step, short))?)
        })
    }

    /// Logs a validation.
    pub fn validation(&mut self, row: ValidationRow) -> io::Result<()> {
        self.record(|logs| {
            let values = [("return", row.score), ("length", row.length)];
            logs.events.write(
                row.step,
                None,
                values.map(|(name, value)| (["validation/", name], value)),
            )?;
            logs.validation.tally.add(row.step, None, Some(row.episode as f64));
            Ok(logs.validation.csv.serialize(row)?)
        })
    }

    /// Writes out what is buffered. Dropping the logs does too, but hides a failure.
    pub fn flush(&mut self) -> io::Result<()> {
        self.flushed = Instant::now();
        let tables = [&mut self.episodes, &mut self.metrics, &mut self.validation];
        let flushed =
            tables.into_iter().chain(&mut self.info).try_for_each(|table| table.csv.flush());
        flushed.and_then(|()| self.events.file.flush()).map_err(|error| self.explain(error))
    }

    /// Flushes, with `sync` as far as the disk, and says how far the logs have come.
    pub fn position(&mut self, sync: bool) -> io::Result<LogPosition> {
        self.flush()?;
        let tables =
            [Some(&self.episodes), Some(&self.metrics), Some(&self.validation), self.info.as_ref()];
        if sync {
            let files = tables.iter().flatten().map(|table| table.csv.get_ref());
            let synced = files.chain([self.events.file.get_ref()]).try_for_each(sync_data);
            synced.map_err(|error| self.explain(error))?;
        }
        Ok(LogPosition::new(
            tables.map(|table| table.map_or(Tally::default(), |table| table.tally)),
        ))
    }

    /// Lets `write` add to the logs, and flushes them if that is due.
    fn record(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        write(self).map_err(|error| self.explain(error))?;
        if self.flushed.elapsed() < FLUSH_INTERVAL { Ok(()) } else { self.flush() }
    }

    fn explain(&self, error: io::Error) -> io::Error {
        failed("write the logs in", self.folder.path(), error)
    }
}
