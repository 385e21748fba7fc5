//! State that is saved and restored whole.

use std::io::{BufReader, BufWriter, Read, Write};

use serde::{Serialize, de::DeserializeOwned};

use crate::StateError;

const BUFFER_BYTES: usize = 1 << 16;

/// Whole state as bytes: MessagePack with field names, so that later versions can add fields.
pub trait Checkpointed {
    /// Writes everything that decides what this does next, without holding a copy of it.
    fn write(&self, to: &mut dyn Write) -> Result<(), StateError>;

    /// Becomes what was written, which must be the last thing in `from`. Tensors need
    /// [`load_onto`](bellows_models::load_onto) around this.
    fn read(&mut self, from: &mut dyn Read) -> Result<(), StateError>;

    /// [`write`](Self::write) into memory.
    fn save(&self) -> Result<Vec<u8>, StateError> {
        let mut bytes = Vec::new();
        self.write(&mut bytes).map(|()| bytes)
    }

    /// [`read`](Self::read) from memory.
    fn restore(&mut self, mut bytes: &[u8]) -> Result<(), StateError> {
        self.read(&mut bytes)
    }
}

impl<T: Serialize + DeserializeOwned> Checkpointed for T {
    fn write(&self, to: &mut dyn Write) -> Result<(), StateError> {
        let mut buffered = BufWriter::with_capacity(BUFFER_BYTES, to);
        rmp_serde::encode::write_named(&mut buffered, self)?;
        Ok(buffered.flush()?)
    }

    fn read(&mut self, from: &mut dyn Read) -> Result<(), StateError> {
        *self = rmp_serde::from_read(BufReader::with_capacity(BUFFER_BYTES, from))?;
        Ok(())
    }
}
