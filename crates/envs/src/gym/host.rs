//! A Python that Bellows itself runs within.

use std::sync::Arc;

use crate::EnvError;

/// Answers the link's requests without a child process, as `bellows_link.in_process.InProcess` does.
///
/// One host holds every copy. Its last request is the call of `close`, whose failure is ignored.
pub trait Host: Send {
    /// Appends the answer to `reply`, which comes empty.
    fn answer(
        &mut self,
        operation: u8,
        request: &[u8],
        reply: &mut Vec<u8>,
    ) -> Result<(), EnvError>;
}

/// Gives a new host, with no copies yet.
pub type MakeHost = Arc<dyn Fn() -> Result<Box<dyn Host>, EnvError> + Send + Sync>;

/// A host, and its latest answer until that is received.
pub(super) struct Hosted {
    host: Box<dyn Host>,
    request: Vec<u8>,
    reply: Vec<u8>,
    failure: Option<EnvError>,
}

impl Hosted {
    pub fn new(host: Box<dyn Host>) -> Self {
        Self { host, request: Vec::new(), reply: Vec::new(), failure: None }
    }

    pub fn send(&mut self, operation: u8, write: impl FnOnce(&mut Vec<u8>)) {
        self.request.clear();
        self.reply.clear();
        write(&mut self.request);
        self.failure = self.host.answer(operation, &self.request, &mut self.reply).err();
    }

    pub fn receive(&mut self) -> Result<&[u8], EnvError> {
        self.failure.take().map_or(Ok(&self.reply), Err)
    }
}
