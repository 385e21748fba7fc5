//! The CSV files and TensorBoard events of a run. Both get the same values.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    time::{Duration, Instant},
};

use crate::{RunFolder, folder::failed, tensorboard};

/// How stale the files may get for someone who is watching them.
const FLUSH_INTERVAL: Duration = Duration::from_secs(1);

/// The open logs of a run.
pub struct Logs {
    folder: RunFolder,
    episodes: csv::Writer<File>,
    metrics: csv::Writer<File>,
    validations: csv::Writer<File>,
    events: BufWriter<File>,
    metric_tags: Vec<String>,
    flushed: Instant,
}

impl Logs {
    /// Creates the files, with a column of `metrics.csv` for each name.
    pub fn create(folder: &RunFolder, metric_names: &[&str]) -> io::Result<Self> {
        let create = |name: &str| {
            let path = folder.path().join(name);
            File::create_new(&path).map_err(|error| failed("create", &path, error))
        };
        let table = |name: &str, columns: &[&str]| {
            let mut writer = csv::Writer::from_writer(create(name)?);
            writer.write_record(columns)?;
            io::Result::Ok(writer)
        };
        let mut events = BufWriter::new(create(&format!(
            "events.out.tfevents.{:.0}.bellows",
            tensorboard::wall_time()
        ))?);
        tensorboard::write_header(&mut events)?;
        Ok(Self {
            folder: folder.clone(),
            episodes: table("episodes.csv", &["episode", "step", "return", "length"])?,
            metrics: table("metrics.csv", &[&["step"], metric_names].concat())?,
            validations: table("validation.csv", &["step", "return", "episodes", "kept"])?,
            events,
            metric_tags: metric_names.iter().map(|name| format!("train/{name}")).collect(),
            flushed: Instant::now(),
        })
    }

    /// Logs the training episode numbered `episode`, which ended at `step`.
    pub fn episode(&mut self, episode: u64, step: u64, score: f64, length: u64) -> io::Result<()> {
        self.append(|logs| {
            logs.episodes.serialize((episode, step, score, length))?;
            let scalars = [("episode/return", score), ("episode/length", length as f64)];
            tensorboard::write_scalars(&mut logs.events, step, scalars)
        })
    }

    /// Logs a value for each metric that has one.
    pub fn metrics(&mut self, step: u64, values: &[Option<f64>]) -> io::Result<()> {
        self.append(|logs| {
            // TensorBoard holds 32 bits, and the CSV then reads 0.1 rather than 0.10000000149.
            let short: Vec<_> =
                values.iter().map(|value| value.map(|value| value as f32)).collect();
            logs.metrics.serialize((step, short))?;
            let scalars = logs
                .metric_tags
                .iter()
                .zip(values)
                .filter_map(|(tag, value)| Some((tag.as_str(), (*value)?)));
            tensorboard::write_scalars(&mut logs.events, step, scalars)
        })
    }

    /// Logs the mean score of a validation, and whether its policy was kept.
    pub fn validation(
        &mut self,
        step: u64,
        mean: f64,
        episodes: u64,
        kept: bool,
    ) -> io::Result<()> {
        self.append(|logs| {
            logs.validations.serialize((step, mean, episodes, kept))?;
            tensorboard::write_scalars(&mut logs.events, step, [("validation/return", mean)])
        })
    }

    /// Writes out what is buffered. Dropping the logs does too, but hides a failure.
    pub fn flush(&mut self) -> io::Result<()> {
        self.flushed = Instant::now();
        let tables = [&mut self.episodes, &mut self.metrics, &mut self.validations];
        let flushed =
            tables.into_iter().try_for_each(csv::Writer::flush).and_then(|()| self.events.flush());
        flushed.map_err(|error| self.explain(error))
    }

    fn append(&mut self, write: impl FnOnce(&mut Self) -> io::Result<()>) -> io::Result<()> {
        write(self).map_err(|error| self.explain(error))?;
        if self.flushed.elapsed() < FLUSH_INTERVAL { Ok(()) } else { self.flush() }
    }

    fn explain(&self, error: io::Error) -> io::Error {
        failed("write the logs in", self.folder.path(), error)
    }
}
