//! The Python process, and the frames that pass to and from it.
//!
//! Numbers are little-endian. A request is an operation (u8), a copy (u32) and a seed or action
//! index (u64), then the f32s of a box action. A reply is a status (u8), a reward (f64) and a
//! length (u32), then that many bytes: an observation, the text of a failure, or at first the
//! spaces as JSON.

use std::collections::VecDeque;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{self, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use crate::{Status, Step, Value};

/// Runs the server without the working directory on the path, or its whole text in `ps`.
const LAUNCHER: &str = "import os, sys; sys.path = [entry for entry in sys.path if entry]; \
                        exec(compile(os.environ.pop('BELLOWS_SERVER'), '<bellows>', 'exec'))";
const GREETING: &[u8] = b"bellows link\n";
const RESET: u8 = 0;
const STEP: u8 = 1;
const KEPT_OUTPUT_BYTES: usize = 600;
/// Longer than the server's own watchdog waits.
const TIME_TO_EXIT: Duration = Duration::from_secs(2);

/// What to do with one copy of the environment.
pub(super) enum Request<'a> {
    Reset { seed: u64 },
    Step(Value<'a>),
}

/// The result of a step and the bytes that came with it, or why there are none.
pub(super) type Reply<'a> = Result<(Step, &'a [u8]), String>;

pub(super) struct Child {
    process: process::Child,
    replies: BufReader<ChildStdout>,
    buffer: Vec<u8>,
    output: Tail,
    /// Hangs up when nothing is left that could print.
    output_open: mpsc::Receiver<()>,
    /// How it ended, once it has.
    ending: Option<String>,
}

impl Child {
    pub fn spawn(python: &OsStr, id: &str, step_limit: u64) -> io::Result<Self> {
        let mut command = Command::new(python);
        command
            .args(["-u", "-c", LAUNCHER, id, &step_limit.to_string()])
            .env("BELLOWS_SERVER", include_str!("server.py"))
            .env("PYTHONIOENCODING", "utf-8:replace")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // A group of its own is out of reach of Ctrl-C, and its watchdog may kill all of it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, 0x200);
        let mut process = command.spawn()?;

        let replies = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut printed = process.stderr.take().expect("it is piped");
        let output = Tail::default();
        let (mut tail, (open, output_open)) = (output.clone(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            let _ = io::copy(&mut printed, &mut tail);
            drop(open);
        })?;
        Ok(Self { process, replies, buffer: Vec::new(), output, output_open, ending: None })
    }

    /// The first reply, after anything that was printed while Python started.
    pub fn greet(&mut self) -> Reply<'_> {
        const MOST_BYTES: u64 = 1 << 20;
        let mut start = (&mut self.replies).take(MOST_BYTES);
        while self.buffer != GREETING {
            self.buffer.clear();
            if !matches!(start.read_until(b'\n', &mut self.buffer), Ok(1..)) {
                return Err(self.stop());
            }
        }
        self.receive()
    }

    pub fn ask(&mut self, slot: u32, request: Request<'_>) -> Reply<'_> {
        let (operation, number, vector) = match request {
            Request::Reset { seed } => (RESET, seed, &[][..]),
            Request::Step(Value::Index(index)) => (STEP, index as u64, &[][..]),
            Request::Step(Value::Vector(vector)) => (STEP, 0, vector),
        };
        self.buffer.clear();
        self.buffer.push(operation);
        self.buffer.extend(slot.to_le_bytes());
        self.buffer.extend(number.to_le_bytes());
        self.buffer.extend(vector.iter().flat_map(|value| value.to_le_bytes()));
        match self.process.stdin.as_mut().map(|requests| requests.write_all(&self.buffer)) {
            Some(Ok(())) => self.receive(),
            _ => Err(self.stop()),
        }
    }

    fn receive(&mut self) -> Reply<'_> {
        let (code, reward) = self.read_frame().map_err(|_| self.stop())?;
        let statuses = [Status::Running, Status::Terminated, Status::Truncated];
        match statuses.get(usize::from(code)) {
            Some(&status) => Ok((Step { reward, status }, &self.buffer)),
            None => Err(one_line(&self.buffer)),
        }
    }

    fn read_frame(&mut self) -> io::Result<(u8, f64)> {
        #[cfg(unix)]
        self.stay_awake();
        let mut header = [0; 13];
        self.replies.read_exact(&mut header)?;
        let [code, reward @ .., a, b, c, d] = header;
        self.buffer.resize(u32::from_le_bytes([a, b, c, d]) as usize, 0);
        self.replies.read_exact(&mut self.buffer)?;
        Ok((code, f64::from_le_bytes(reward)))
    }

    /// Waits a short while for a reply without sleeping, since waking takes longer than a quick step.
    #[cfg(unix)]
    fn stay_awake(&self) {
        const PATIENCE: Duration = Duration::from_micros(100);
        let started = std::time::Instant::now();
        while self.replies.buffer().is_empty()
            && rustix::io::ioctl_fionread(self.replies.get_ref()) == Ok(0)
            && started.elapsed() < PATIENCE
        {
            std::thread::yield_now();
        }
    }

    /// Lets the process close its environments, sees that it ends, and tells how it did.
    fn stop(&mut self) -> String {
        let ending = self.ending.get_or_insert_with(|| {
            drop(self.process.stdin.take());
            let _ = self.output_open.recv_timeout(TIME_TO_EXIT);
            let status = self.process.kill().and_then(|()| self.process.wait());
            describe_ending(status, &self.output.text())
        });
        ending.clone()
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.stop();
    }
}

/// The end of what the process has printed.
#[derive(Clone, Default)]
struct Tail(Arc<Mutex<VecDeque<u8>>>);

impl Tail {
    fn text(&self) -> String {
        one_line(self.0.lock().expect("no holder panics").make_contiguous())
    }
}

impl Write for Tail {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut kept = self.0.lock().expect("no holder panics");
        kept.extend(bytes);
        let excess = kept.len().saturating_sub(KEPT_OUTPUT_BYTES);
        kept.drain(..excess);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn describe_ending(status: io::Result<ExitStatus>, output: &str) -> String {
    let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
    match output {
        "" => format!("Python ended ({status})"),
        output => format!("Python ended ({status}); its last output was: {output}"),
    }
}

/// Text that is safe to show in a terminal, as one paragraph.
fn one_line(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes).replace(char::is_control, " ");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
