//! TensorBoard's event files: protocol buffers in TFRecord frames.

use std::{
    io::{self, Write},
    time::SystemTime,
};

use prost::Message;

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(uint64, tag = "2")]
    step: u64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// Optional, because a plain field would leave a zero out and TensorBoard would skip the point.
    #[prost(float, optional, tag = "2")]
    value: Option<f32>,
}

/// Seconds since 1970.
pub fn wall_time() -> f64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64()
}

/// Writes the record that a file starts with.
pub fn write_header(file: &mut impl Write) -> io::Result<()> {
    let event = Event {
        wall_time: wall_time(),
        file_version: Some("brain.Event:2".into()),
        ..Event::default()
    };
    write_record(file, &event.encode_to_vec())
}

/// Writes tagged values for one step.
pub fn write_scalars<'a>(
    file: &mut impl Write,
    step: u64,
    scalars: impl IntoIterator<Item = (&'a str, f64)>,
) -> io::Result<()> {
    let values = scalars
        .into_iter()
        .map(|(tag, value)| Scalar { tag: tag.into(), value: Some(value as f32) });
    let summary = Some(Summary { values: values.collect() });
    write_record(
        file,
        &Event { wall_time: wall_time(), step, file_version: None, summary }.encode_to_vec(),
    )
}

fn write_record(file: &mut impl Write, data: &[u8]) -> io::Result<()> {
    for part in [&(data.len() as u64).to_le_bytes(), data] {
        let masked_checksum = crc32c::crc32c(part).rotate_right(15).wrapping_add(0xa282_ead8);
        file.write_all(part)?;
        file.write_all(&masked_checksum.to_le_bytes())?;
    }
    Ok(())
}
