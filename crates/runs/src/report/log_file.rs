//! Reading a run's CSV file as numbers, one row at a time.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Take},
    path::{Path, PathBuf},
};

use crate::files::failed;

/// Far longer than any row.
const TAIL_BYTES: u64 = 4096;

/// Beyond this, sums and squares would overflow, and an axis could not be drawn.
const LARGEST: f64 = 1e100;

/// The whole rows of a log that may still be growing.
pub(super) struct LogFile {
    path: PathBuf,
    reader: csv::Reader<Take<File>>,
    /// The name of each column.
    pub names: Vec<String>,
}

/// A row's cells. Those that are empty, absent or not finite read as `None`.
pub(super) struct Row<'a>(&'a csv::ByteRecord);

impl LogFile {
    /// Opens the file `name` of the run in `folder`, if there is one.
    pub(super) fn open(folder: &Path, name: &str) -> io::Result<Option<Self>> {
        let path = folder.join(name);
        let opened = File::open(&path).and_then(whole_lines).and_then(|file| {
            let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(file);
            let name = |name| String::from_utf8_lossy(name).into();
            let names = reader.byte_headers()?.iter().map(name).collect();
            Ok(Self { path: path.clone(), reader, names })
        });
        match opened {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some).map_err(|error| failed("read", &path, error)),
        }
    }

    /// The place of the column with this name.
    pub(super) fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|candidate| candidate == name)
    }

    /// Visits each row in order.
    pub(super) fn for_each(mut self, mut visit: impl FnMut(Row)) -> io::Result<()> {
        let mut record = csv::ByteRecord::new();
        let explain = |error: csv::Error| failed("read", &self.path, error.into());
        while self.reader.read_byte_record(&mut record).map_err(explain)? {
            visit(Row(&record));
        }
        Ok(())
    }
}

impl Row<'_> {
    pub(super) fn number(&self, column: Option<usize>) -> Option<f64> {
        self.text(column)?.parse().ok().filter(|&number| is_drawable(number))
    }

    pub(super) fn count(&self, column: Option<usize>) -> Option<u64> {
        self.text(column)?.parse().ok()
    }

    pub(super) fn is_true(&self, column: Option<usize>) -> bool {
        self.text(column).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    fn text(&self, column: Option<usize>) -> Option<&str> {
        str::from_utf8(self.0.get(column?)?).ok()
    }
}

/// Whether `number` can be put on an axis.
pub(super) fn is_drawable(number: f64) -> bool {
    number.abs() < LARGEST
}

/// The file up to its last line break. A row cut from "500" to "5" would otherwise pass for whole.
fn whole_lines(mut file: File) -> io::Result<Take<File>> {
    let start = file.metadata()?.len().saturating_sub(TAIL_BYTES);
    file.seek(SeekFrom::Start(start))?;
    let mut tail = Vec::with_capacity(TAIL_BYTES as usize);
    file.read_to_end(&mut tail)?;
    file.rewind()?;
    let whole = tail.iter().rposition(|&byte| byte == b'\n').map_or(0, |last| last + 1);
    Ok(file.take(start + whole as u64))
}
