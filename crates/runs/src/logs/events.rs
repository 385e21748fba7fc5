//! A run's TensorBoard event files, which a TensorBoard that is running follows through resumes.
//!
//! TensorBoard never goes back in a file, so a resume cannot cut one and write on. It starts a
//! file whose name sorts later, copies into it the events that stay, and empties the older file.
//! A running TensorBoard then forgets what it had and reads the copy; a new one finds each point once.

use std::{
    collections::HashSet,
    fs::{self, File},
    io::{self, BufWriter, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
};

use super::table::{Table, Tally};
use crate::{
    files::{failed, rename, write_draft},
    tensorboard::{self, Event, wall_time},
};

const PREFIX: &str = "events.out.tfevents.";
const SUFFIX: &str = ".bellows";
/// What a draft is named after. TensorBoard would read any file with `tfevents` in its name.
const DRAFT: &str = "events";
const BUFFER_BYTES: usize = 1 << 16;

/// The event file that is being written.
pub(super) struct Events {
    pub file: BufWriter<File>,
    /// In a file that follows another, the tags that have a point in it.
    tags: Option<HashSet<String>>,
    /// The latest event and its bytes, kept so that a like one allocates nothing.
    event: Event,
    records: Vec<u8>,
}

impl Events {
    /// Starts a file in `folder`, with the earlier events of the rows in `tallies`. The events only
    /// repeat the tables, so any that were deleted or damaged are done without.
    pub fn open(folder: &Path, tallies: [Tally; 4]) -> io::Result<Self> {
        let older = files(folder);
        let after_older = older.last().map_or(0, |(number, _)| number.saturating_add(1));
        let number = after_older.max(wall_time() as u64);
        let path = folder.join(format!("{PREFIX}{number:010}{SUFFIX}"));
        let explain = |error| failed("write", &path, error);
        let (mut tags, mut records) = (None, Vec::new());
        if older.is_empty() {
            Event::header(wall_time()).frame(&mut records);
        } else {
            let fill = |file: &mut File| copy(folder, tallies, file, tags.insert(HashSet::new()));
            rename(&write_draft(&folder.join(DRAFT), true, fill)?, &path).map_err(explain)?;
        }
        // Not removed: the Python loader would wait for ever for the file that it was reading.
        for (_, path) in older.iter().filter(|(_, path)| has_bytes(path)) {
            File::create(path).map_err(|error| failed("write", path, error))?;
        }
        // Windows promises to sync only a file that is open to write, not just to append.
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        let mut file = file.map_err(explain)?;
        file.seek(SeekFrom::End(0)).map_err(explain)?;
        let mut file = BufWriter::with_capacity(BUFFER_BYTES, file);
        file.write_all(&records).map_err(explain)?;
        Ok(Self { file, tags, event: Event::default(), records })
    }

    /// Writes values for one step. Each tag comes in two parts, such as `episode/` and `return`.
    /// Info comes with its [`info_rows`](Event::info_rows).
    pub fn write<'a>(
        &mut self,
        step: u64,
        info_rows: Option<u64>,
        scalars: impl IntoIterator<Item = ([&'a str; 2], f64)>,
    ) -> io::Result<()> {
        let slots = &mut self.event.summary.get_or_insert_default().values;
        let (mut count, mut new_tags) = (0, Vec::new());
        for ([group, name], value) in scalars {
            if count == slots.len() {
                slots.push(Default::default());
            }
            let slot = &mut slots[count];
            if slot.tag.strip_prefix(group) != Some(name) {
                slot.tag.clear();
                slot.tag.extend([group, name]);
                if let Some(tags) = self.tags.as_mut().filter(|tags| !tags.contains(&slot.tag)) {
                    tags.insert(slot.tag.clone());
                    new_tags.push(slot.tag.clone());
                }
            }
            slot.value = Some(value as f32);
            count += 1;
        }
        slots.truncate(count);
        (self.event.wall_time, self.event.step, self.event.info_rows) =
            (wall_time(), step, info_rows);
        self.records.clear();
        // No copied point has displaced what an older file had of these, such as a closing validation.
        if !new_tags.is_empty() {
            Event::eraser(new_tags).frame(&mut self.records);
        }
        self.event.frame(&mut self.records);
        self.file.write_all(&self.records)
    }
}

/// When the run in `folder` began its first event file, in seconds since 1970.
pub(crate) fn first_wall_time(folder: &Path) -> Option<f64> {
    read(folder).next().map(|header| header.wall_time)
}

/// The rows whose events filled a file of format 1 up to `bytes`.
pub(super) fn tallies(folder: &Path, bytes: u64) -> [Tally; 4] {
    let (mut tallies, mut end) = ([Tally::default(); 4], Event::header(wall_time()).bytes());
    for event in read(folder).filter(|event| event.summary.is_some() && !event.is_eraser()) {
        end += event.bytes();
        if end > bytes {
            break;
        }
        tallies[Table::of_event(event.tags().next()) as usize].add(event.step, None, None);
    }
    tallies
}

/// Fills `file` with a restart and the events of the rows in `tallies`, and notes their `tags`.
fn copy(
    folder: &Path,
    tallies: [Tally; 4],
    file: &mut File,
    tags: &mut HashSet<String>,
) -> io::Result<()> {
    let (mut file, mut records) = (BufWriter::with_capacity(BUFFER_BYTES, file), Vec::new());
    Event::header(first_wall_time(folder).unwrap_or_else(wall_time)).frame(&mut records);
    // The first may be the first that a loader sees, which it passes over.
    Event::session_start().frame(&mut records);
    Event::session_start().frame(&mut records);
    file.write_all(&records)?;
    let mut eraser = None;
    for event in read(folder).filter(|event| event.summary.is_some()) {
        if event.is_eraser() {
            eraser = Some(event);
            continue;
        }
        let eraser = eraser.take();
        let tally = tallies[Table::of_event(event.tags().next()) as usize];
        if event.info_rows.map_or(Some(event.step) <= tally.last_step, |rows| rows <= tally.rows) {
            for tag in event.tags() {
                if !tags.contains(tag) {
                    tags.insert(tag.into());
                }
            }
            records.clear();
            eraser.iter().chain([&event]).for_each(|event| event.frame(&mut records));
            file.write_all(&records)?;
        }
    }
    file.flush()
}

/// The events of the run in `folder`, which are all in its last file that has any.
fn read(folder: &Path) -> impl Iterator<Item = Event> {
    let last = files(folder).into_iter().rfind(|(_, path)| has_bytes(path));
    last.into_iter().flat_map(|(_, path)| tensorboard::read(&path))
}

/// The event files that Bellows wrote in `folder`, in the order of the numbers in their names.
fn files(folder: &Path) -> Vec<(u64, PathBuf)> {
    let numbered = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        Some((name.strip_prefix(PREFIX)?.strip_suffix(SUFFIX)?.parse().ok()?, entry.path()))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.filter_map(numbered).collect();
    files.sort_unstable();
    files
}

fn has_bytes(path: &Path) -> bool {
    path.metadata().is_ok_and(|file| file.len() > 0)
}
