//! A Python process, and the frames that pass to and from it.
//!
//! A frame is a code (u8), a length (u32, little-endian) and that many bytes. A request's code is its
//! operation. A reply of code 1 holds the text of a failure.

use std::{
    ffi::OsStr,
    io::{self, BufRead, BufReader, Read, Write},
    process::{Child, Command, Stdio},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc,
    },
    time::{Duration, Instant},
};

use super::{
    output::{Output, Tee, one_line},
    worker::Operation,
};
use crate::EnvError;

/// The package that a worker runs, each module after those that it imports.
const MODULES: [(&str, &str); 17] = [
    ("errors", include_str!("bellows_link/errors.py")),
    ("process", include_str!("bellows_link/process.py")),
    ("attributes", include_str!("bellows_link/attributes.py")),
    ("fields", include_str!("bellows_link/fields.py")),
    ("spaces", include_str!("bellows_link/spaces.py")),
    ("actions", include_str!("bellows_link/actions.py")),
    ("masks", include_str!("bellows_link/masks.py")),
    ("seeding", include_str!("bellows_link/seeding.py")),
    ("statistics", include_str!("bellows_link/statistics.py")),
    ("loading", include_str!("bellows_link/loading.py")),
    ("pictures", include_str!("bellows_link/pictures.py")),
    ("copies", include_str!("bellows_link/copies.py")),
    ("rows", include_str!("bellows_link/rows.py")),
    ("autoreset", include_str!("bellows_link/autoreset.py")),
    ("lockstep", include_str!("bellows_link/lockstep.py")),
    ("server", include_str!("bellows_link/server.py")),
    ("worker", include_str!("bellows_link/worker.py")),
];
#[cfg(windows)]
const NEW_PROCESS_GROUP: u32 = 0x200;
const GREETING: &[u8] = b"bellows link\n";
/// How long a request may still take once the run has been asked to stop.
const GRACE: Duration = Duration::from_secs(2);
/// From hanging up to killing. Longer than the watchdog waits for a worker that is stuck.
const TIME_TO_EXIT: Duration = Duration::from_millis(1500);

#[cfg(unix)]
type Replies = std::process::ChildStdout;
#[cfg(not(unix))]
type Replies = super::relay::Relay;

pub(super) struct Process {
    child: Child,
    replies: BufReader<Replies>,
    has_greeted: bool,
    request: Vec<u8>,
    reply: Vec<u8>,
    printed: Tee,
    /// Hangs up when nothing is left that could print.
    output_open: mpsc::Receiver<()>,
    stop: Arc<AtomicBool>,
    hung_up: Option<Instant>,
    /// How it ended, once it has.
    ending: Option<String>,
}

impl Process {
    pub fn spawn(python: &OsStr, output: &Output, stop: &Arc<AtomicBool>) -> io::Result<Self> {
        let mut command = Command::new(python);
        command
            .args(["-u", "-c", "import os; exec(os.environ.pop('BELLOWS_LAUNCHER'))"])
            .env("BELLOWS_LAUNCHER", include_str!("bellows_link/launcher.py"))
            .env("BELLOWS_MODULES", MODULES.map(|(name, _)| name).join(" "))
            // Together they are more than one variable may hold on Windows.
            .envs(MODULES.map(|(name, source)| (format!("BELLOWS_MODULE_{name}"), source)))
            .env("PYTHONIOENCODING", "utf-8:replace")
            // The order of a set of strings must follow from the seed too.
            .env("PYTHONHASHSEED", std::env::var_os("PYTHONHASHSEED").unwrap_or("0".into()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        // A group of its own is out of reach of Ctrl-C, and its watchdog may kill all of it.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        #[cfg(windows)]
        std::os::windows::process::CommandExt::creation_flags(&mut command, NEW_PROCESS_GROUP);
        let mut child = command.spawn()?;

        let replies = child.stdout.take().expect("it is piped");
        #[cfg(not(unix))]
        let replies = Replies::new(replies)?;
        let (mut source, printed) =
            (child.stderr.take().expect("it is piped"), Tee::new(output.clone()));
        let (mut tee, (open, output_open)) = (printed.clone(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            let _ = io::copy(&mut source, &mut tee);
            drop(open);
        })?;
        Ok(Self {
            child,
            replies: BufReader::new(replies),
            has_greeted: false,
            request: Vec::new(),
            reply: Vec::new(),
            printed,
            output_open,
            stop: Arc::clone(stop),
            hung_up: None,
            ending: None,
        })
    }

    /// Sends what `write` appends. If the process has died, the reply will say so.
    pub fn send(&mut self, operation: Operation, write: impl FnOnce(&mut Vec<u8>)) {
        self.request.clear();
        self.request.extend([operation as u8, 0, 0, 0, 0]);
        write(&mut self.request);
        let length = self.request.len() as u32 - 5;
        self.request[1..5].copy_from_slice(&length.to_le_bytes());
        if let Some(requests) = &mut self.child.stdin {
            let _ = requests.write_all(&self.request);
        }
    }

    /// The next reply, unless `deadline` passes or a stopped run has waited long enough.
    pub fn receive(&mut self, deadline: Option<Instant>) -> Result<&[u8], EnvError> {
        if !self.is_linked() {
            return Err(EnvError::Failed(self.end()));
        }
        match self.read_frame(deadline) {
            Ok(0) => Ok(&self.reply),
            Ok(_) => Err(EnvError::Failed(one_line(&self.reply))),
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Err(EnvError::Interrupted),
            Err(_) => Err(EnvError::Failed(self.end())),
        }
    }

    fn read_frame(&mut self, deadline: Option<Instant>) -> io::Result<u8> {
        // What starts Python may print before the link does.
        while !self.has_greeted {
            self.wait(deadline)?;
            self.reply.clear();
            if (&mut self.replies).take(1 << 20).read_until(b'\n', &mut self.reply)? == 0 {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
            self.has_greeted = self.reply == GREETING;
        }
        self.wait(deadline)?;
        let mut header = [0; 5];
        self.replies.read_exact(&mut header)?;
        let [code, length @ ..] = header;
        self.reply.resize(u32::from_le_bytes(length) as usize, 0);
        self.replies.read_exact(&mut self.reply)?;
        Ok(code)
    }

    /// Returns once there is something to read.
    fn wait(&mut self, mut deadline: Option<Instant>) -> io::Result<()> {
        /// Waking takes longer than a quick step, so the wait starts without sleeping.
        const AWAKE: Duration = Duration::from_micros(100);
        const NAP: Duration = Duration::from_millis(50);

        let (started, mut is_stopping) = (Instant::now(), false);
        while self.replies.buffer().is_empty() {
            if self.is_readable_within(if started.elapsed() < AWAKE { Duration::ZERO } else { NAP })
            {
                break;
            }
            if !is_stopping && self.stop.load(Ordering::Relaxed) {
                let last = Instant::now() + GRACE;
                (is_stopping, deadline) = (true, Some(deadline.map_or(last, |own| own.min(last))));
            }
            if deadline.is_some_and(|deadline| Instant::now() > deadline) {
                return Err(io::ErrorKind::TimedOut.into());
            }
            std::thread::yield_now();
        }
        Ok(())
    }

    #[cfg(unix)]
    fn is_readable_within(&mut self, time: Duration) -> bool {
        use rustix::event::{PollFd, PollFlags, Timespec, poll};

        let timeout = Timespec::try_from(time).expect("it is short");
        let mut pipe = [PollFd::new(self.replies.get_ref(), PollFlags::IN)];
        poll(&mut pipe, Some(&timeout)).is_ok_and(|ready| ready > 0)
    }

    #[cfg(not(unix))]
    fn is_readable_within(&mut self, time: Duration) -> bool {
        self.replies.get_mut().is_readable_within(time)
    }

    pub fn is_linked(&self) -> bool {
        self.child.stdin.is_some()
    }

    /// Tells the process to close its copies and go. Its watchdog sees that it does.
    pub fn hang_up(&mut self) {
        self.child.stdin = None;
        self.hung_up.get_or_insert_with(Instant::now);
    }

    /// Sees that the process ends, and tells how it did.
    fn end(&mut self) -> String {
        self.hang_up();
        let ending = self.ending.get_or_insert_with(|| {
            // Workers that were hung up on together must not be waited for in turn.
            let waited = self.hung_up.map_or(Duration::ZERO, |time| time.elapsed());
            let _ = self.output_open.recv_timeout(TIME_TO_EXIT.saturating_sub(waited));
            #[cfg(unix)]
            {
                use rustix::process::{Pid, Signal, kill_process_group};
                let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            }
            let status = self.child.kill().and_then(|()| self.child.wait());
            let status = status.map_or_else(|error| error.to_string(), |status| status.to_string());
            match self.printed.tail().as_str() {
                "" => format!("Python ended ({status})"),
                tail => format!("Python ended ({status}); its last output was: {tail}"),
            }
        });
        ending.clone()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}
