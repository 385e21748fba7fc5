//! Seals for the files that go outside a run's folder, so that only what Bellows wrote is replaced.
//!
//! A seal ends its file and holds the CRC-32C of all that comes before it, so any edit breaks it.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Seek, SeekFrom},
    path::Path,
};

use crc32c::{Crc32cReader, crc32c};
use prost::Message;

const LABEL: &str = "bellows.crc32c";
const GIF_TRAILER: u8 = b';';

/// The syntax of a file, which decides how a seal is written in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Rust source.
    Rust,
    /// C source.
    C,
    /// An ONNX model.
    Onnx,
    /// HTML and SVG.
    Markup,
    /// A GIF image.
    Gif,
}

/// The one field of `ModelProto` that a seal adds. Protocol buffers that are joined are merged.
#[derive(Message)]
struct OnnxModel {
    #[prost(message, repeated, tag = "14")]
    metadata_props: Vec<OnnxEntry>,
}

#[derive(Message)]
struct OnnxEntry {
    #[prost(string, tag = "1")]
    key: String,
    #[prost(string, tag = "2")]
    value: String,
}

impl Kind {
    const ALL: [Self; 5] = [Self::Rust, Self::C, Self::Onnx, Self::Markup, Self::Gif];

    /// Equally long for every checksum.
    fn seal(self, checksum: u32) -> Vec<u8> {
        let digits = format!("{checksum:08x}");
        let comment = format!("{LABEL} {digits}");
        match self {
            Self::Rust => format!("// {comment}\n").into(),
            Self::C => format!("/* {comment} */\n").into(),
            Self::Markup => format!("<!-- {comment} -->\n").into(),
            // A comment extension of one block, and then the trailer.
            Self::Gif => {
                [&[0x21, 0xfe, comment.len() as u8], comment.as_bytes(), &[0, GIF_TRAILER]].concat()
            }
            Self::Onnx => {
                let metadata_props = vec![OnnxEntry { key: LABEL.into(), value: digits }];
                OnnxModel { metadata_props }.encode_to_vec()
            }
        }
    }

    /// Whether `file`, of `length` bytes, ends in a seal of this kind that holds.
    fn seals(self, mut file: &File, length: u64) -> io::Result<bool> {
        let [lowest, highest] = [0, u32::MAX].map(|checksum| self.seal(checksum));
        let Some(start) = length.checked_sub(lowest.len() as u64) else { return Ok(false) };
        let mut found = vec![0; lowest.len()];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(&mut found)?;
        // All but the digits must match first, so that a huge file of the user's is never read.
        if (0..found.len()).any(|at| lowest[at] == highest[at] && lowest[at] != found[at]) {
            return Ok(false);
        }
        file.rewind()?;
        let mut summing = Crc32cReader::new(file.take(start));
        io::copy(&mut summing, &mut io::sink())?;
        Ok(found == self.seal(summing.crc32c()))
    }
}

/// The file `bytes` with a seal, which changes nothing of what it means.
pub fn sealed(mut bytes: Vec<u8>, kind: Kind) -> Vec<u8> {
    match kind {
        Kind::Gif => drop(bytes.pop_if(|last| *last == GIF_TRAILER)),
        Kind::Rust | Kind::C | Kind::Markup if !bytes.ends_with(b"\n") => bytes.push(b'\n'),
        _ => {}
    }
    bytes.extend(kind.seal(crc32c(&bytes)));
    bytes
}

/// Whether writing to `path` would lose nothing of the user's: nothing is there, or a regular file
/// that is empty or whose seal holds. A link is the user's own, wherever it leads.
pub fn is_replaceable(path: &Path) -> bool {
    match fs::symlink_metadata(path) {
        Err(error) => matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory),
        Ok(found) if !found.is_file() => false,
        Ok(found) if found.len() == 0 => true,
        Ok(found) => File::open(path).is_ok_and(|file| {
            Kind::ALL.iter().any(|kind| kind.seals(&file, found.len()).unwrap_or(false))
        }),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{
        collection::vec,
        prelude::*,
        sample::{Index, select},
        test_runner::RngSeed,
    };

    use super::*;

    #[test]
    fn seals_match_hand_worked_bytes() {
        // The check value of CRC-32C is that of these nine digits.
        let onnx = b"123456789\x72\x1a\x0a\x0ebellows.crc32c\x12\x08e3069283";
        assert_eq!(sealed(b"123456789".into(), Kind::Onnx), onnx);
        let gif = b"123456789\x21\xfe\x17bellows.crc32c e3069283\0;";
        assert_eq!(sealed(b"123456789;".into(), Kind::Gif), gif);
        let texts = [Kind::Rust, Kind::C, Kind::Markup].map(|kind| kind.seal(0xbeef));
        let expected = "// bellows.crc32c 0000beef\n/* bellows.crc32c 0000beef */\n\
            <!-- bellows.crc32c 0000beef -->\n";
        assert_eq!(texts.concat(), expected.as_bytes());
        assert!(sealed(b"#endif".into(), Kind::C).starts_with(b"#endif\n/*"));
    }

    #[test]
    fn a_sealed_gif_shows_the_same() {
        let mut bytes = Vec::new();
        let frame = gif::Frame::from_indexed_pixels(2, 1, [1, 0], None);
        let palette = [0, 0, 0, 9, 9, 9];
        gif::Encoder::new(&mut bytes, 2, 1, &palette).unwrap().write_frame(&frame).unwrap();
        let bytes = sealed(bytes, Kind::Gif);
        let frames = gif::Decoder::new(&bytes[..]).unwrap().into_iter();
        assert_eq!(Vec::from_iter(frames.map(|frame| frame.unwrap().buffer.to_vec())), [[1, 0]]);
    }

    #[test]
    #[cfg(unix)]
    fn without_a_seal_only_nothing_and_an_empty_file_are_replaceable() {
        let desk = tempfile::tempdir().unwrap();
        let path = |name: &str| desk.path().join(name);
        fs::write(path("empty"), "").unwrap();
        fs::write(path("short"), "x").unwrap();
        File::create(path("huge")).unwrap().set_len(1 << 40).unwrap();
        std::os::unix::fs::symlink("absent", path("dangling")).unwrap();
        std::os::unix::fs::symlink("empty", path("link")).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(path("fifo")).status().unwrap().success());
        for name in ["absent", "absent/deeper", "empty"] {
            assert!(is_replaceable(&path(name)), "{name}");
        }
        for name in ["short", "huge", "dangling", "link", "fifo", ".", "/dev/null"] {
            assert!(!is_replaceable(&path(name)), "{name}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn a_seal_holds_until_any_edit(
            bytes in vec(any::<u8>(), 0..60), kind in select(&Kind::ALL), at: Index, bit in 0..8_u8,
        ) {
            let file = tempfile::NamedTempFile::new().unwrap();
            let holds = |bytes: &[u8]| {
                fs::write(file.path(), bytes).unwrap();
                is_replaceable(file.path())
            };
            let mut bytes = sealed(bytes, kind);
            let at = at.index(bytes.len());
            prop_assert!(holds(&bytes));
            prop_assert!(!holds(&[&bytes[..at], &bytes[at + 1..]].concat()));
            prop_assert!(!holds(&[&bytes[..], b"\n"].concat()));
            bytes[at] ^= 1 << bit;
            prop_assert!(!holds(&bytes));
        }
    }
}
