//! Checkpoint files: any bytes, under a format version and a checksum, with the previous one kept.
//!
//! Every format starts with the same header, so that any version can tell newer from damaged.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom, Write},
    path::Path,
};

use crc32c::{Crc32cReader, Crc32cWriter, crc32c, crc32c_combine};

use crate::{
    RunFolder,
    files::{failed, rename, write_draft},
};

/// The latest checkpoint, and the one before it.
pub const FILES: [&str; 2] = ["checkpoint.bin", "checkpoint.previous.bin"];

const MAGIC: &[u8; 16] = b"Bellows run data";
const FORMAT: u32 = 2;
/// The magic, and then the checksum of all that follows, the format and the length of the rest.
const HEADER_BYTES: usize = MAGIC.len() + 4 + 4 + 8;
const MAX_GIB: u64 = 32;
const BUFFER_BYTES: usize = 1 << 16;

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
    #[error("it has format {0}, from a newer Bellows; this one reads formats up to {FORMAT}")]
    Newer(u32),
    /// The file system refused.
    #[error("cannot read it: {0}")]
    Io(#[from] io::Error),
}

/// A checkpoint whose length and checksum hold.
#[derive(Debug)]
pub struct Payload {
    /// The format that it was written in, from 1.
    pub format: u32,
    /// At the payload's start. The payload ends where the file does.
    pub reader: BufReader<File>,
}

/// Makes what `payload` writes the latest checkpoint. Its writes go straight to the file, so it
/// should buffer them. With `sync` the checkpoint reaches the disk before it takes that place.
pub fn write(
    folder: &RunFolder,
    sync: bool,
    payload: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let [latest, previous] = FILES.map(|name| folder.file(name));
    let replaces = latest.exists();
    let draft = write_draft(&latest, sync || replaces, |file| {
        // The length and the checksum are known only afterwards.
        file.write_all(&[0; HEADER_BYTES])?;
        let mut summing = Crc32cWriter::new(&mut *file);
        payload(&mut summing)?;
        let payload_checksum = summing.crc32c();
        let length = file.stream_position()? - HEADER_BYTES as u64;
        let fields = [&FORMAT.to_le_bytes()[..], &length.to_le_bytes()].concat();
        let checksum = crc32c_combine(crc32c(&fields), payload_checksum, length as usize);
        file.rewind()?;
        file.write_all(&[&MAGIC[..], &checksum.to_le_bytes(), &fields].concat())
    })?;
    if replaces {
        rename(&latest, &previous).map_err(|error| failed("write", &previous, error))?;
    }
    rename(&draft, &latest).map_err(|error| failed("write", &latest, error))
}

/// Checks all of the checkpoint at `path`, in constant memory, and opens its payload.
pub fn open(path: &Path) -> Result<Payload, CheckpointError> {
    let (file, mut header) = (File::open(path)?, Vec::new());
    (&file).take(HEADER_BYTES as u64).read_to_end(&mut header)?;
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
    let summing = Crc32cReader::new_with_seed(&file, crc32c(fields));
    let mut summing = BufReader::with_capacity(BUFFER_BYTES, summing);
    io::copy(&mut summing, &mut io::sink())?;
    if summing.get_ref().crc32c() != u32::from_le_bytes(*checksum) {
        return Err(CheckpointError::Checksum);
    }
    let mut reader = BufReader::with_capacity(BUFFER_BYTES, file);
    reader.seek(SeekFrom::Start(HEADER_BYTES as u64))?;
    match u32::from_le_bytes(*format) {
        0 => Err(CheckpointError::Foreign),
        format @ 1..=FORMAT => Ok(Payload { format, reader }),
        newer => Err(CheckpointError::Newer(newer)),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use proptest::{collection::vec, prelude::*, sample::Index, test_runner::RngSeed};

    use super::*;

    fn read(path: &Path) -> Result<Vec<u8>, CheckpointError> {
        let mut payload = Vec::new();
        open(path)?.reader.read_to_end(&mut payload)?;
        Ok(payload)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_payload_comes_back_whole_and_no_cut_or_flip_goes_unnoticed(
            payload in vec(any::<u8>(), 0..40), at: Index, bit in 0..8_u8,
        ) {
            let desk = tempfile::tempdir().unwrap();
            let (folder, _lock) = RunFolder::create_at(desk.path(), &[]).unwrap();
            let in_pieces = |file: &mut dyn Write| payload.chunks(7).try_for_each(|piece| file.write_all(piece));
            write(&folder, false, in_pieces).unwrap();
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
            write(&folder, false, |file| file.write_all(&[payload])).unwrap();
        }
        assert_eq!(FILES.map(|name| read(&folder.file(name)).unwrap()), [[3], [2]]);
    }

    #[test]
    fn a_write_that_fails_midway_changes_nothing() {
        let desk = tempfile::tempdir().unwrap();
        let (folder, _lock) = RunFolder::create_at(desk.path(), &[]).unwrap();
        write(&folder, false, |file| file.write_all(&[1])).unwrap();
        let failing = |file: &mut dyn Write| file.write_all(&[2]).and(Err(io::Error::other("why")));
        let error = write(&folder, false, failing).unwrap_err().to_string();
        assert_eq!(error, format!("cannot write {}: why", folder.file(FILES[0]).display()));
        assert_eq!(read(&folder.file(FILES[0])).unwrap(), [1]);
        assert!(!folder.file("checkpoint.bin.partial").exists() && !folder.file(FILES[1]).exists());
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_full_disk_is_named() {
        let desk = tempfile::tempdir().unwrap();
        let (folder, _lock) = RunFolder::create_at(desk.path(), &[]).unwrap();
        std::os::unix::fs::symlink("/dev/full", folder.file("checkpoint.bin.partial")).unwrap();
        let error = write(&folder, false, |file| file.write_all(&[1])).unwrap_err();
        assert!(error.to_string().contains("checkpoint.bin: No space left"), "{error}");
    }

    #[test]
    fn formats_1_and_2_are_read_and_a_later_one_is_newer() {
        let desk = tempfile::tempdir().unwrap();
        let (folder, _lock) = RunFolder::create_at(desk.path(), &[]).unwrap();
        let path = folder.file(FILES[0]);
        let by_hand = |format: u8| {
            let rest = [format, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, b'x'];
            [&MAGIC[..], &crc32c(&rest).to_le_bytes(), &rest].concat()
        };
        write(&folder, false, |file| file.write_all(b"x")).unwrap();
        assert_eq!(fs::read(&path).unwrap(), by_hand(2));
        let format_of = |format| {
            fs::write(&path, by_hand(format)).unwrap();
            open(&path).map(|payload| payload.format)
        };
        assert!(matches!([1, 2, 3].map(format_of), [Ok(1), Ok(2), Err(CheckpointError::Newer(3))]));
    }
}
