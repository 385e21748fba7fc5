//! Reading the keys before Burn's dashboard does.
//!
//! Burn reads standard input itself. It ignores Ctrl-C, and its `q` opens a menu in which one
//! choice panics. So while it runs, standard input is a private pseudo-terminal, and we pass on to
//! it only the escape sequences of the real one: the arrow keys and the mouse.

use std::{
    fs::File,
    io::{self, PipeReader, PipeWriter, Read, Write},
    os::fd::AsFd,
    panic,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread::JoinHandle,
};

use rustix::{
    event::{PollFd, PollFlags, poll},
    fs::{Mode, OFlags},
    pty::{self, OpenptFlags},
    termios::{self, InputModes, LocalModes, OptionalActions, SpecialCodeIndex, Termios},
};

const CTRL_C: u8 = 0x03;
const ESCAPE: u8 = 0x1b;

/// Holds the keyboard until dropped, then leaves the terminal as it was.
pub struct Keyboard {
    terminal: File,
    original: Termios,
    any_key_stops: Arc<AtomicBool>,
    /// Closing the pipe ends the thread.
    relay: Option<(PipeWriter, JoinHandle<()>)>,
}

impl Keyboard {
    /// Whether this process is in the background, where touching the terminal would suspend it.
    pub fn belongs_to_another_job() -> bool {
        termios::tcgetpgrp(io::stdin()).is_ok_and(|group| group != rustix::process::getpgrp())
    }

    /// From now on `q`, Ctrl-C and the closing of the terminal set `stop`.
    pub fn capture(stop: &Arc<AtomicBool>) -> io::Result<Self> {
        let terminal = File::from(io::stdin().as_fd().try_clone_to_owned()?);
        let original = termios::tcgetattr(&terminal)?;
        let mut keyboard = Self { terminal, original, any_key_stops: Arc::default(), relay: None };

        let mut immediate = keyboard.original.clone();
        immediate.local_modes -= LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG;
        immediate.input_modes -= InputModes::IXON;
        immediate.special_codes[SpecialCodeIndex::VMIN] = 1;
        immediate.special_codes[SpecialCodeIndex::VTIME] = 0;
        // Flushing drops whatever was typed during the build.
        termios::tcsetattr(&keyboard.terminal, OptionalActions::Flush, &immediate)?;

        let to_burn = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
        pty::grantpt(&to_burn)?;
        pty::unlockpt(&to_burn)?;
        let name = pty::ptsname(&to_burn, Vec::new())?;
        rustix::stdio::dup2_stdin(rustix::fs::open(
            name,
            OFlags::RDWR | OFlags::NOCTTY,
            Mode::empty(),
        )?)?;
        // If Burn has stopped reading, keys are dropped rather than left to block `q`.
        rustix::io::ioctl_fionbio(&to_burn, true)?;

        survive_closing(keyboard.terminal.try_clone()?)?;
        let (finished, finish) = io::pipe()?;
        let mut relay = Relay {
            terminal: keyboard.terminal.try_clone()?,
            to_burn: to_burn.into(),
            stop: Arc::clone(stop),
            any_key_stops: Arc::clone(&keyboard.any_key_stops),
        };
        let thread = std::thread::spawn(move || {
            if relay.run(&finished).is_err() {
                relay.stop.store(true, Ordering::Relaxed);
                // Burn's end of the pseudo-terminal must stay open for as long as Burn reads it.
                let _ = io::copy(&mut &finished, &mut io::sink());
            }
        });
        keyboard.relay = Some((finish, thread));
        Ok(keyboard)
    }

    /// Makes every key but the arrows set `stop`.
    pub fn let_any_key_stop(&self) {
        self.any_key_stops.store(true, Ordering::Relaxed);
    }
}

impl Drop for Keyboard {
    fn drop(&mut self) {
        if let Some((finish, thread)) = self.relay.take() {
            drop(finish);
            let _ = thread.join();
        }
        // These fail only if the terminal is gone.
        let _ = rustix::stdio::dup2_stdin(&self.terminal);
        let _ = termios::tcsetattr(&self.terminal, OptionalActions::Flush, &self.original);
    }
}

/// Burn's drawing thread panics if the terminal closes. Unwinding, it writes again and panics again,
/// which would abort the process with the run unsaved. So that second write goes nowhere.
fn survive_closing(terminal: File) -> io::Result<()> {
    let (nowhere, report) = (File::create("/dev/null")?, panic::take_hook());
    panic::set_hook(Box::new(move |details| {
        if termios::isatty(&terminal) || rustix::stdio::dup2_stdout(&nowhere).is_err() {
            report(details);
        }
    }));
    Ok(())
}

struct Relay {
    terminal: File,
    to_burn: File,
    stop: Arc<AtomicBool>,
    any_key_stops: Arc<AtomicBool>,
}

impl Relay {
    /// Fails if the terminal goes away.
    fn run(&mut self, finished: &PipeReader) -> io::Result<()> {
        let (mut buffer, mut unfinished) = ([0; 1024], Vec::new());
        loop {
            let mut sources =
                [PollFd::new(finished, PollFlags::IN), PollFd::new(&self.terminal, PollFlags::IN)];
            rustix::io::retry_on_intr(|| poll(&mut sources, None))?;
            if !sources[0].revents().is_empty() {
                return Ok(());
            }
            let typed = match self.terminal.read(&mut buffer)? {
                0 => return Err(io::ErrorKind::UnexpectedEof.into()),
                count => &buffer[..count],
            };
            let (keys, sequences) = sort_input(typed, &mut unfinished);
            let _ = self.to_burn.write_all(&sequences);
            let stops = |key: &u8| {
                matches!(*key, b'q' | b'Q' | CTRL_C) || self.any_key_stops.load(Ordering::Relaxed)
            };
            if keys.iter().any(stops) {
                self.stop.store(true, Ordering::Relaxed);
            }
        }
    }
}

/// Splits input into plain keys and whole escape sequences. One that is cut off waits in `pending`.
fn sort_input(typed: &[u8], pending: &mut Vec<u8>) -> (Vec<u8>, Vec<u8>) {
    let (mut keys, mut sequences) = (Vec::new(), Vec::new());
    for &byte in typed {
        match (pending.len(), byte) {
            (0, ESCAPE) | (1, b'[' | b'O') | (2.., b' '..=b'?') => pending.push(byte),
            (2.., b'@'..=b'~') => sequences.extend(pending.drain(..).chain([byte])),
            _ => {
                pending.clear();
                keys.push(byte);
            }
        }
    }
    // The Escape key is an escape that nothing follows.
    if pending.len() == 1 {
        keys.append(pending);
    }
    (keys, sequences)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_escape_sequences_reach_burn() {
        let mut pending = Vec::new();
        let mut sort = |typed: &str| {
            let (keys, sequences) = sort_input(typed.as_bytes(), &mut pending);
            [keys, sequences].map(|bytes| String::from_utf8(bytes).unwrap())
        };
        assert_eq!(sort("\x1b[Cq\x1bOAk"), ["qk", "\x1b[C\x1bOA"]);
        assert_eq!(sort("\x1bq"), ["q", ""], "Alt-q");
        assert_eq!(sort("\x1b"), ["\x1b", ""]);
        assert_eq!(sort("\x1b[<35;1"), ["", ""], "half of a mouse report");
        assert_eq!(sort("0;4M"), ["", "\x1b[<35;10;4M"]);
        assert_eq!(sort("\x1b[\x03"), ["\x03", ""]);
    }
}
