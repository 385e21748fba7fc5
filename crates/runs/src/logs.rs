//! The CSV files and TensorBoard events of a run. Both get the same values.

use std::{
    fs::{self, File},
    io::{self, BufRead, BufReader, BufWriter, Seek, SeekFrom, Write},
    path::Path,
    time::{Duration, Instant},
};

use serde::{Deserialize, Serialize};

use crate::{RunFolder, files::failed, tensorboard};

/// How stale the files may get for someone who is watching them.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);
const TABLES: [&str; 3] = ["episodes.csv", "metrics.csv", "validation.csv"];
const EVENTS: &str = "events.out.tfevents.";

/// How far the logs had come.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogPosition {
    /// Lines and not bytes, so that a table saved again with other line ends is still cut right.
    lines: [u64; 3],
    event_bytes: u64,
}

/// One validation.
#[derive(Clone, Copy, Debug, Serialize)]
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
    tables: [csv::Writer<File>; 3],
    lines: [u64; 3],
    events: BufWriter<File>,
    metric_tags: Vec<String>,
    flushed: Instant,
}

impl LogPosition {
    /// For each table in `folder`, the bytes that it had then. Fails if one has lost rows since.
    pub fn find(&self, folder: &RunFolder) -> io::Result<[u64; 3]> {
        let mut ends = [0; 3];
        for (end, (name, lines)) in ends.iter_mut().zip(TABLES.iter().zip(self.lines)) {
            let path = folder.file(name);
            *end =
                length_of_lines(&path, lines).map_err(|error| failed("continue", &path, error))?;
        }
        Ok(ends)
    }
}

fn length_of_lines(path: &Path, lines: u64) -> io::Result<u64> {
    let (mut reader, mut line) = (BufReader::new(File::open(path)?), Vec::new());
    for _ in 0..lines {
        line.clear();
        reader.read_until(b'\n', &mut line)?;
        if !line.ends_with(b"\n") {
            return Err(io::Error::other("it has lost rows that were there at the checkpoint"));
        }
    }
    reader.stream_position()
}

/// Opens `path` to go on from its first `length` bytes.
fn cut(path: &Path, length: u64) -> io::Result<File> {
    let opened = File::options().write(true).create(true).truncate(false).open(path);
    let cut = opened.and_then(|mut file| {
        file.set_len(length)?;
        file.seek(SeekFrom::End(0)).map(|_| file)
    });
    cut.map_err(|error| failed("write", path, error))
}

impl Logs {
    /// Starts the logs, with a column of `metrics.csv` for each name, or cuts them back to `from`.
    pub fn open(
        folder: &RunFolder,
        metric_names: &[&str],
        from: Option<&LogPosition>,
    ) -> io::Result<Self> {
        let ends = from.map(|from| from.find(folder)).transpose()?.unwrap_or_default();
        let table = |index: usize, columns: &[&str]| {
            let file = cut(&folder.file(TABLES[index]), ends[index])?;
            let mut writer = csv::WriterBuilder::new().has_headers(false).from_writer(file);
            if from.is_none() {
                writer.write_record(columns)?;
            }
            io::Result::Ok(writer)
        };
        Ok(Self {
            folder: folder.clone(),
            tables: [
                table(0, &["episode", "step", "return", "length"])?,
                table(1, &[&["step"], metric_names].concat())?,
                table(2, &["step", "return", "episodes", "kept", "length", "episode"])?,
            ],
            lines: from.map_or([1; 3], |from| from.lines),
            events: open_events(folder, from.map_or(0, |from| from.event_bytes))?,
            metric_tags: metric_names.iter().map(|name| format!("train/{name}")).collect(),
            flushed: Instant::now(),
        })
    }

    /// Logs the training episode numbered `episode`, which ended at `step`.
    pub fn episode(&mut self, episode: u64, step: u64, score: f64, length: u64) -> io::Result<()> {
        let scalars = [("episode/return", score), ("episode/length", length as f64)];
        let written = tensorboard::write_scalars(&mut self.events, step, scalars);
        self.append(written, 0, (episode, step, score, length))
    }

    /// Logs a value for each metric that has one.
    pub fn metrics(&mut self, step: u64, values: &[Option<f64>]) -> io::Result<()> {
        let tagged = self.metric_tags.iter().zip(values);
        let scalars = tagged.filter_map(|(tag, value)| Some((tag.as_str(), (*value)?)));
        let written = tensorboard::write_scalars(&mut self.events, step, scalars);
        // TensorBoard holds 32 bits, and the CSV then reads 0.1 rather than 0.10000000149.
        let short: Vec<_> = values.iter().map(|value| value.map(|value| value as f32)).collect();
        self.append(written, 1, (step, short))
    }

    /// Logs a validation.
    pub fn validation(&mut self, row: ValidationRow) -> io::Result<()> {
        let scalars = [("validation/return", row.score), ("validation/length", row.length)];
        let written = tensorboard::write_scalars(&mut self.events, row.step, scalars);
        self.append(written, 2, row)
    }

    /// Writes out what is buffered. Dropping the logs does too, but hides a failure.
    pub fn flush(&mut self) -> io::Result<()> {
        self.flushed = Instant::now();
        let flushed = self.tables.iter_mut().try_for_each(csv::Writer::flush);
        flushed.and_then(|()| self.events.flush()).map_err(|error| self.explain(error))
    }

    /// Flushes, with `sync` as far as the disk, and says how far the logs have come.
    pub fn position(&mut self, sync: bool) -> io::Result<LogPosition> {
        self.flush()?;
        if sync {
            let mut files =
                self.tables.iter().map(csv::Writer::get_ref).chain([self.events.get_ref()]);
            files.try_for_each(File::sync_data).map_err(|error| self.explain(error))?;
        }
        Ok(LogPosition { lines: self.lines, event_bytes: self.events.stream_position()? })
    }

    fn append(
        &mut self,
        event: io::Result<()>,
        table: usize,
        row: impl Serialize,
    ) -> io::Result<()> {
        let written = event.and_then(|()| Ok(self.tables[table].serialize(row)?));
        written.map_err(|error| self.explain(error))?;
        self.lines[table] += 1;
        if self.flushed.elapsed() < FLUSH_INTERVAL { Ok(()) } else { self.flush() }
    }

    fn explain(&self, error: io::Error) -> io::Error {
        failed("write the logs in", self.folder.path(), error)
    }
}

/// The events only repeat the tables, so a file that was deleted or cut starts afresh.
fn open_events(folder: &RunFolder, length: u64) -> io::Result<BufWriter<File>> {
    let names = fs::read_dir(folder.path())?
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let existing =
        names.filter(|name| name.starts_with(EVENTS) && name.ends_with(".bellows")).max();
    let name =
        existing.unwrap_or_else(|| format!("{EVENTS}{:.0}.bellows", tensorboard::wall_time()));
    let path = folder.file(&name);
    let length = if path.metadata().is_ok_and(|file| file.len() >= length) { length } else { 0 };
    let mut events = BufWriter::with_capacity(1 << 16, cut(&path, length)?);
    if length == 0 {
        tensorboard::write_header(&mut events)?;
    }
    Ok(events)
}
