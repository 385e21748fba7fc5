//! Reading a run's CSV file one row at a time, also after a spreadsheet has saved it again.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Take},
    path::{Path, PathBuf},
};

use crate::files::failed;

/// Far longer than any row.
const TAIL_BYTES: u64 = 4096;

/// The rows of a log.
pub(crate) struct LogFile {
    path: PathBuf,
    reader: csv::Reader<Take<File>>,
    record: csv::ByteRecord,
    /// The name of each column.
    pub names: Vec<String>,
}

/// A row's cells. Those that are absent or hold something else read as `None`.
pub(crate) struct Row<'a>(&'a csv::ByteRecord);

impl LogFile {
    /// Opens the whole lines of the file `name` in `folder`, if there is one. It may still be growing.
    pub fn open(folder: &Path, name: &str) -> io::Result<Option<Self>> {
        Self::open_part(folder.join(name), whole_lines)
    }

    /// [`open`](Self::open) with a last line that has no line break, which may have been cut.
    pub fn open_to_end(folder: &Path, name: &str) -> io::Result<Option<Self>> {
        Self::open_part(folder.join(name), |file| Ok(file.take(u64::MAX)))
    }

    fn open_part(
        path: PathBuf,
        part: fn(File) -> io::Result<Take<File>>,
    ) -> io::Result<Option<Self>> {
        let opened = File::open(&path).and_then(part).and_then(|file| {
            let mut reader = csv::ReaderBuilder::new().flexible(true).from_reader(file);
            let name = |name| String::from_utf8_lossy(name).into();
            let names = reader.byte_headers()?.iter().map(name).collect();
            Ok(Self { path: path.clone(), reader, record: csv::ByteRecord::new(), names })
        });
        match opened {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some).map_err(|error| failed("read", &path, error)),
        }
    }

    /// The place of the column with this name.
    pub fn column(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|candidate| candidate == name)
    }

    /// The next row that is not blank.
    pub fn next_row(&mut self) -> io::Result<Option<Row<'_>>> {
        let explain = |error: csv::Error| failed("read", &self.path, error.into());
        while self.reader.read_byte_record(&mut self.record).map_err(explain)? {
            if !self.record.as_slice().trim_ascii().is_empty() {
                return Ok(Some(Row(&self.record)));
            }
        }
        Ok(None)
    }

    /// Visits each row in order.
    pub fn for_each(mut self, mut visit: impl FnMut(Row)) -> io::Result<()> {
        while let Some(row) = self.next_row()? {
            visit(row);
        }
        Ok(())
    }

    /// The bytes up to the end of the latest row, with the first byte of its line break.
    pub fn bytes_read(&self) -> u64 {
        self.reader.position().byte()
    }
}

impl Row<'_> {
    pub fn number(&self, column: Option<usize>) -> Option<f64> {
        self.text(column)?.parse().ok()
    }

    /// A whole number, which other programs may write as `100.0` or `1e+05`.
    pub fn count(&self, column: Option<usize>) -> Option<u64> {
        let is_exact = |number: &f64| number.fract() == 0.0 && (0.0..1e15).contains(number);
        let respelled = || self.number(column).filter(is_exact).map(|number| number as u64);
        self.text(column)?.parse().ok().or_else(respelled)
    }

    pub fn is_true(&self, column: Option<usize>) -> bool {
        self.text(column).is_some_and(|text| text.eq_ignore_ascii_case("true"))
    }

    pub fn text(&self, column: Option<usize>) -> Option<&str> {
        str::from_utf8(self.0.get(column?)?).ok()
    }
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
