//! What Python prints.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, Mutex},
};

/// An environment that prints at every step must not fill the disk that the run is saved on.
const MOST_BYTES: usize = 100 << 20;
const CUT_NOTE: &[u8] = b"\n[Bellows keeps 100 MiB of output, and has dropped the rest.]\n";
/// Room for what is printed while the environment is built, before its run has a folder.
const MOST_WAITING_BYTES: usize = 1 << 20;
const TAIL_BYTES: usize = 600;

/// Where the prints of a run's workers go. Clones write to the same place.
#[derive(Clone, Default)]
pub struct Output(Arc<Mutex<Destination>>);

#[derive(Default)]
struct Destination {
    waiting: Vec<u8>,
    path: Option<PathBuf>,
    file: Option<File>,
    written: usize,
}

impl Output {
    /// Appends what has been printed, and all that will be, to `path`. Silence makes no file.
    pub fn send_to(&self, path: PathBuf) {
        let mut destination = self.0.lock().expect("no holder panics");
        (destination.path, destination.file) = (Some(path), None);
        let waiting = std::mem::take(&mut destination.waiting);
        let _ = destination.append(&waiting);
    }

    fn append(&self, bytes: &[u8]) {
        // A run is not worth ending because its environment's prints cannot be kept.
        let _ = self.0.lock().expect("no holder panics").append(bytes);
    }
}

impl Destination {
    fn append(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Some(path) = &self.path else {
            self.waiting.extend(bytes.iter().take(MOST_WAITING_BYTES - self.waiting.len()));
            return Ok(());
        };
        if bytes.is_empty() || self.written >= MOST_BYTES {
            return Ok(());
        }
        let file = match &mut self.file {
            Some(file) => file,
            unopened => unopened.insert(File::options().append(true).create(true).open(path)?),
        };
        self.written += bytes.len();
        file.write_all(bytes)?;
        if self.written >= MOST_BYTES { file.write_all(CUT_NOTE) } else { Ok(()) }
    }
}

/// Passes one worker's prints on, and keeps the end of them to show if it dies.
#[derive(Clone)]
pub(super) struct Tee {
    output: Output,
    tail: Arc<Mutex<VecDeque<u8>>>,
}

impl Tee {
    pub fn new(output: Output) -> Self {
        Self { output, tail: Arc::default() }
    }

    pub fn tail(&self) -> String {
        one_line(self.tail.lock().expect("no holder panics").make_contiguous())
    }
}

impl Write for Tee {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.append(bytes);
        let mut tail = self.tail.lock().expect("no holder panics");
        tail.extend(bytes);
        let excess = tail.len().saturating_sub(TAIL_BYTES);
        tail.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Text that is safe to show in a terminal, as one paragraph.
pub(super) fn one_line(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace(char::is_control, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
