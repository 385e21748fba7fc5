//! `policy.safetensors`: everything that acting needs, and nothing that can run.

use std::path::Path;

use bellows_algos::{Fault, Policy, Snapshot};
use bellows_models::{Backend, Blueprint, Device};
use bellows_policy::file::{self, Stored};
use bellows_runs::read_limited;

use crate::error::Error;

const MAX_FILE_MIB: u64 = 1024;

/// Why a policy cannot be written or read.
#[derive(Debug, thiserror::Error)]
pub enum PolicyFileError {
    /// The bytes are not a sound policy, or the policy is not.
    #[error(transparent)]
    File(#[from] file::Error),
    /// It holds a user's module that this program lacks.
    #[error("{0}")]
    Module(String),
    /// The device did not return the weights.
    #[error(transparent)]
    Device(#[from] Fault),
}

/// The bytes of a policy file.
pub fn encode(policy: &Policy) -> Result<Vec<u8>, PolicyFileError> {
    encode_snapshot(&policy.clone().into())
}

/// [`encode`], with what else is known of the policy.
pub fn encode_snapshot(snapshot: &Snapshot) -> Result<Vec<u8>, PolicyFileError> {
    let (validation, statistics) = (snapshot.validation, snapshot.statistics.clone());
    Ok(file::encode(&Stored { policy: snapshot.policy.describe()?, validation, statistics })?)
}

/// The policy in these bytes, on `device`.
pub fn decode(bytes: &[u8], device: &Device) -> Result<Policy, PolicyFileError> {
    Ok(decode_snapshot(bytes, &[], device)?.policy)
}

/// [`decode`] for a policy that may hold one of `modules`, with what else is known of it.
pub fn decode_snapshot(
    bytes: &[u8],
    modules: &[Blueprint],
    device: &Device,
) -> Result<Snapshot, PolicyFileError> {
    let Stored { policy, validation, statistics } = file::decode(bytes)?;
    let policy =
        Policy::from_description(policy, modules, device).map_err(PolicyFileError::Module)?;
    Ok(Snapshot { policy, validation, statistics })
}

/// The bytes of the policy file at `path`.
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let problem = match read_limited(path, MAX_FILE_MIB) {
        Ok(bytes) => return Ok(bytes),
        Err(_) if !path.exists() => "there is no policy; its run has not saved this one".into(),
        Err(error) => format!("cannot read the policy: {error}"),
    };
    Err(Error::Request(problem).within(path.display()))
}

/// What the file at `path` holds, as plain numbers.
pub(crate) fn stored(path: &Path) -> Result<Stored, Error> {
    file::decode(&read(path)?).map_err(|error| Error::request(error).within(path.display()))
}

pub(crate) fn open(path: &Path, modules: &[Blueprint], device: &Device) -> Result<Snapshot, Error> {
    decode_snapshot(&read(path)?, modules, device)
        .map_err(|error| Error::request(error).within(path.display()))
}

/// Looking at a policy is too little work for a GPU.
pub(crate) fn cpu() -> Result<Device, Error> {
    Ok(Backend::cpu().open()?.device)
}
