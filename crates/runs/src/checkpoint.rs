//! Checkpoint files: any bytes, under a format version and a checksum, with the previous one kept.
//!
//! Every format starts with the same header, so that any version can tell newer from damaged.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::Path,
};

use crate::{
    RunFolder,
    folder::{failed, write_draft},
};

/// The latest checkpoint, and the one before it.
pub const FILES: [&str; 2] = ["checkpoint.bin", "checkpoint.previous.bin"];

const MAGIC: &[u8; 16] = b"Bellows run data";
const FORMAT: u32 = 1;
/// The magic, and then the checksum of all that follows, the format and the length of the rest.
const HEADER_BYTES: usize = MAGIC.len() + 4 + 4 + 8;
const MAX_GIB: u64 = 32;

/// Why a checkpoint cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum CheckpointError {
    /// It does not start as one.
    #[error("it is not a Bellows checkpoint")]
    Foreign,
    /// It is not as long as it says.
    #[error("it is cut short, or its length is damaged")]
    Length,
    /// Its bytes have changed.
    #[error("it is damaged: its checksum does not match")]
    Checksum,
    /// It is past the limit.
    #[error("a checkpoint may have at most {MAX_GIB} GiB")]
    TooLarge,
    /// It is of a later format.
    #[error("it has format {0}, from a newer Bellows; this one reads format {FORMAT}")]
    Newer(u32),
    /// The file system refused.
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
}

/// Makes `payload` the latest checkpoint. With `sync` it reaches the disk before it takes that place.
pub fn write(folder: &RunFolder, payload: &[u8], sync: bool) -> io::Result<()> {
    let [latest, previous] = FILES.map(|name| folder.file(name));
    let fields = [&FORMAT.to_le_bytes()[..], &(payload.len() as u64).to_le_bytes()].concat();
    let checksum = crc32c::crc32c_append(crc32c::crc32c(&fields), payload).to_le_bytes();
    let replaces = latest.exists();
    let draft = write_draft(&latest, &[MAGIC, &checksum, &fields, payload], sync || replaces)?;
    if replaces {
        fs::rename(&latest, &previous).map_err(|error| failed("write", &previous, error))?;
    }
    fs::rename(draft, &latest).map_err(|error| failed("write", &latest, error))
}

/// The payload of the checkpoint at `path`.
pub fn read(path: &Path) -> Result<Vec<u8>, CheckpointError> {
    let (mut file, mut header) = (File::open(path)?, Vec::new());
    file.by_ref().take(HEADER_BYTES as u64).read_to_end(&mut header)?;
    if !header.iter().zip(MAGIC).all(|(found, expected)| found == expected) {
        return Err(CheckpointError::Foreign);
    }
    let (checksum, fields) = (header.get(MAGIC.len()..))
        .and_then(<[u8]>::split_first_chunk)
        .ok_or(CheckpointError::Length)?;
    let length = file.metadata()?.len().saturating_sub(HEADER_BYTES as u64);
    let (format, _) = (fields.split_first_chunk())
        .filter(|(_, stated)| *stated == length.to_le_bytes())
        .ok_or(CheckpointError::Length)?;
    if length > MAX_GIB << 30 {
        return Err(CheckpointError::TooLarge);
    }
    let mut payload = Vec::new();
    file.read_to_end(&mut payload)?;
    if crc32c::crc32c_append(crc32c::crc32c(fields), &payload) != u32::from_le_bytes(*checksum) {
        return Err(CheckpointError::Checksum);
    }
    match u32::from_le_bytes(*format) {
        ..=FORMAT => Ok(payload),
        newer => Err(CheckpointError::Newer(newer)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_payload_comes_back_whole_and_no_cut_or_flip_goes_unnoticed(
            payload in vec(any::<u8>(), 0..40), at: Index, bit in 0..8_u8,
        ) {
            let desk = tempfile::tempdir().unwrap();
            let (folder, _lock) = RunFolder::create_at(desk.path(), &[]).unwrap();
            write(&folder, &payload, false).unwrap();
            let path = folder.file(FILES[0]);
            assert_eq!(read(&path).unwrap(), payload);

            let mut bytes = fs::read(&path).unwrap();
            let at = at.index(bytes.len());
            fs::write(&path, &bytes[..at]).unwrap();
            assert!(matches!(read(&path), Err(CheckpointError::Length)));
            bytes[at] ^= 1 << bit;
            fs::write(&path, bytes).unwrap();
            assert!(!matches!(read(&path), Ok(_) | Err(CheckpointError::Newer(_))));
        }
    }

    #[test]
    fn the_previous_checkpoint_is_kept() {
        let desk = tempfile::tempdir().unwrap();
        let (folder, _lock) = RunFolder::create_at(desk.path(), &[]).unwrap();
        for payload in 1..=3 {
            write(&folder, &[payload], false).unwrap();
        }
        assert_eq!(FILES.map(|name| read(&folder.file(name)).unwrap()), [[3], [2]]);
    }
}
