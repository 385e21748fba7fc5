//! Waiting for a pipe for a limited time, on a system that cannot poll one.

use std::{
    io::{self, Cursor, Read},
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    time::Duration,
};

const CHUNK_BYTES: usize = 1 << 16;

/// What a thread has read from a pipe.
pub(super) struct Relay {
    chunks: Receiver<Vec<u8>>,
    chunk: Cursor<Vec<u8>>,
}

impl Relay {
    pub fn new(mut pipe: impl Read + Send + 'static) -> io::Result<Self> {
        let (sender, chunks) = mpsc::sync_channel(16);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; CHUNK_BYTES];
            while let Ok(length @ 1..) = pipe.read(&mut buffer)
                && sender.send(buffer[..length].to_vec()).is_ok()
            {}
        })?;
        Ok(Self { chunks, chunk: Cursor::default() })
    }

    /// Whether a read would return at once, if only to say that the pipe has ended.
    pub fn is_readable_within(&mut self, time: Duration) -> bool {
        if self.chunk.position() < self.chunk.get_ref().len() as u64 {
            return true;
        }
        let received = self.chunks.recv_timeout(time).map(|chunk| self.chunk = Cursor::new(chunk));
        received != Err(RecvTimeoutError::Timeout)
    }
}

impl Read for Relay {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.is_readable_within(Duration::MAX);
        self.chunk.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_silent_pipe_times_out_and_an_ended_one_does_not() {
        let (reader, mut writer) = io::pipe().unwrap();
        let mut relay = Relay::new(reader).unwrap();
        assert!(!relay.is_readable_within(Duration::from_millis(10)));
        writer.write_all(b"reply").unwrap();
        drop(writer);
        assert_eq!(io::read_to_string(&mut relay).unwrap(), "reply");
        assert!(relay.is_readable_within(Duration::ZERO));
    }
}
