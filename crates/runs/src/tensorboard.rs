//! TensorBoard's event files: protocol buffers in TFRecord frames.

use std::{
    fs::File,
    io::{BufReader, Read},
    iter,
    path::Path,
    time::SystemTime,
};

use prost::Message;

/// A length and its checksum before a record, and another checksum after it.
const FRAME_BYTES: usize = 8 + 4 + 4;
const SESSION_START: i32 = 1;
const DATA_CLASS_SCALAR: i32 = 1;

#[derive(Message)]
pub struct Event {
    #[prost(double, tag = "1")]
    pub wall_time: f64,
    #[prost(uint64, tag = "2")]
    pub step: u64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    pub summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    session_log: Option<SessionLog>,
    /// In an event of info, the rows of `info.csv` up to its last. Info may come on both sides of a
    /// checkpoint at one step, so a resume cannot go by the step. The field is Bellows' own, and
    /// TensorBoard skips it.
    #[prost(uint64, optional, tag = "1000")]
    pub info_rows: Option<u64>,
}

#[derive(Message)]
pub struct Summary {
    #[prost(message, repeated, tag = "1")]
    pub values: Vec<Scalar>,
}

#[derive(Message)]
pub struct Scalar {
    #[prost(string, tag = "1")]
    pub tag: String,
    /// Optional, because a plain field would leave a zero out and TensorBoard would skip the point.
    #[prost(float, optional, tag = "2")]
    pub value: Option<f32>,
    #[prost(bytes = "vec", optional, tag = "3")]
    obsolete_histogram: Option<Vec<u8>>,
    #[prost(message, optional, tag = "9")]
    metadata: Option<Metadata>,
}

#[derive(Message)]
struct Metadata {
    #[prost(message, optional, tag = "1")]
    plugin: Option<Plugin>,
    #[prost(int32, tag = "4")]
    data_class: i32,
}

#[derive(Message)]
struct Plugin {
    #[prost(string, tag = "1")]
    name: String,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

impl Event {
    /// What a file starts with.
    pub fn header(wall_time: f64) -> Self {
        Self { wall_time, file_version: Some("brain.Event:2".into()), ..Self::default() }
    }

    /// Makes TensorBoard's Python loader forget every point, unless this is the first that it sees.
    pub fn session_start() -> Self {
        let session_log = Some(SessionLog { status: SESSION_START });
        Self { wall_time: wall_time(), session_log, ..Self::default() }
    }

    /// Makes TensorBoard's fast loader, which ignores sessions, forget every point of `tags`. Any
    /// value preempts those of its step and later ones, and neither loader shows one of this kind.
    ///
    /// A point of each tag must follow at once: the Python loader fails on a tag that has none.
    pub fn eraser(tags: Vec<String>) -> Self {
        let blank = |tag| {
            let plugin = Some(Plugin { name: "scalars".into() });
            let metadata = Some(Metadata { plugin, data_class: DATA_CLASS_SCALAR });
            Scalar { tag, value: None, obsolete_histogram: Some(Vec::new()), metadata }
        };
        let summary = Some(Summary { values: tags.into_iter().map(blank).collect() });
        Self { wall_time: wall_time(), summary, ..Self::default() }
    }

    pub fn is_eraser(&self) -> bool {
        self.tags().next().is_some() && self.scalars().iter().all(|scalar| scalar.value.is_none())
    }

    pub fn tags(&self) -> impl Iterator<Item = &str> {
        self.scalars().iter().map(|scalar| scalar.tag.as_str())
    }

    /// What it takes in a file.
    pub fn bytes(&self) -> u64 {
        (FRAME_BYTES + self.encoded_len()) as u64
    }

    /// Appends it, framed, to `records`.
    pub fn frame(&self, records: &mut Vec<u8>) {
        let length = (self.encoded_len() as u64).to_le_bytes();
        records.extend_from_slice(&length);
        records.extend_from_slice(&masked_checksum(&length));
        let start = records.len();
        self.encode(records).expect("a vector grows");
        records.extend_from_slice(&masked_checksum(&records[start..]));
    }

    fn scalars(&self) -> &[Scalar] {
        self.summary.as_ref().map_or(&[], |summary| &summary.values)
    }
}

/// Seconds since 1970.
pub fn wall_time() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// The events in the file at `path`, up to the first that is cut, damaged or cannot be read.
pub fn read(path: &Path) -> impl Iterator<Item = Event> + use<> {
    let (mut file, mut data) = (File::open(path).ok().map(BufReader::new), Vec::new());
    iter::from_fn(move || {
        let file = file.as_mut()?;
        read_checked(file, 8, &mut data)?;
        read_checked(file, u64::from_le_bytes(*data.first_chunk()?), &mut data)?;
        Event::decode(&data[..]).ok()
    })
}

/// Reads `length` bytes into `data`, if the checksum after them holds.
fn read_checked(file: &mut impl Read, length: u64, data: &mut Vec<u8>) -> Option<()> {
    let mut checksum = [0; 4];
    data.clear();
    file.take(length).read_to_end(data).and_then(|_| file.read_exact(&mut checksum)).ok()?;
    (checksum == masked_checksum(data)).then_some(())
}

fn masked_checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}
