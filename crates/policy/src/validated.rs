//! How well a policy did when it was kept.

use serde::{Deserialize, Serialize};

/// The validation of a kept policy.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Validated {
    /// The training step of the policy.
    pub step: u64,
    /// The mean score.
    pub mean: f64,
    /// The mean length of the same episodes.
    pub length: f64,
    /// Their number.
    pub episodes: u64,
}
