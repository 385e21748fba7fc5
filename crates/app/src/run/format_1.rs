//! What differs in the runs of format 1.

use std::io::Read;

use bellows_algos::Validated;
use bellows_runs::{RunFolder, last_kept_validation};
use rmp_serde::{decode::Error, from_read};
use serde::de::DeserializeOwned;

use super::{Summary, checkpoint::Header};

/// Reads a checkpoint up to its trainer. It was one map, with the trainer last in a byte string.
pub fn read_header(mut from: &mut dyn Read) -> Result<Header, Error> {
    fn field<T: DeserializeOwned>(mut from: &mut dyn Read) -> Result<T, Error> {
        from_read::<_, String>(&mut from).and_then(|_key| from_read(from))
    }
    rmp::decode::read_map_len(&mut from)?;
    let header = Header {
        settings: field(from)?,
        logs: field(from)?,
        seconds: field(from)?,
        building_seconds: 0.0,
    };
    let _key: String = from_read(&mut from)?;
    rmp::decode::read_bin_len(&mut from)?;
    Ok(header)
}

/// The validation of an ended run's kept policy, which neither its file nor the checkpoint holds.
pub fn kept_validation(folder: &RunFolder) -> Option<Validated> {
    let (row, summary) = (last_kept_validation(folder).ok()??, Summary::read(folder)?);
    (summary.kept_step == Some(row.step)).then_some(Validated {
        step: row.step,
        mean: row.score,
        length: row.length,
        episodes: row.episodes,
    })
}
