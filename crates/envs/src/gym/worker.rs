//! What holds some of the copies, and the requests that it answers.
//!
//! | Request | For each copy | Reply, for each copy |
//! |---|---|---|
//! | `Reset` | Its slot (u32) and a seed (u32) | The observation |
//! | `Step` | Its slot and the action | The reward (f64), the status (u8), whether there is info (u8) and the observation |
//! | `Call` | JSON: a method of `server.py` and its arguments | What that returns |
//!
//! Numbers are little-endian.

use std::time::Instant;

use super::{host::Hosted, process::Process};
use crate::EnvError;

#[derive(Clone, Copy)]
pub(super) enum Operation {
    Reset,
    Step,
    Call,
}

pub(super) enum Worker {
    Process(Process),
    Hosted(Hosted),
}

impl Worker {
    /// Sends what `write` appends. Any failure shows in the reply.
    pub fn send(&mut self, operation: Operation, write: impl FnOnce(&mut Vec<u8>)) {
        match self {
            Self::Process(process) => process.send(operation, write),
            Self::Hosted(hosted) => hosted.send(operation as u8, write),
        }
    }

    /// Sends a call of `method`, whose result is the next reply.
    pub fn call(&mut self, method: &str, arguments: &serde_json::Value) {
        let call = serde_json::json!([method, arguments]).to_string();
        self.send(Operation::Call, |request| request.extend(call.as_bytes()));
    }

    /// The next reply. A process has until `deadline` for it.
    pub fn receive(&mut self, deadline: Option<Instant>) -> Result<&[u8], EnvError> {
        match self {
            Self::Process(process) => process.receive(deadline),
            Self::Hosted(hosted) => hosted.receive(),
        }
    }

    pub fn is_linked(&self) -> bool {
        match self {
            Self::Process(process) => process.is_linked(),
            Self::Hosted(_) => true,
        }
    }

    pub fn hang_up(&mut self) {
        if let Self::Process(process) = self {
            process.hang_up();
        }
    }
}
