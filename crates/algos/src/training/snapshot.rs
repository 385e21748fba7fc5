//! A policy at one step of its training.

use bellows_envs::Statistics;
use serde::{Deserialize, Serialize};

use crate::{Policy, Validated};

/// A policy, with all that is known of the moment at which it was taken.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Snapshot {
    /// How it acts.
    pub policy: Policy,
    /// What its environment had learned by then.
    pub statistics: Option<Statistics>,
    /// The validation that kept it, if one did.
    pub validation: Option<Validated>,
}

/// Higher is better: the mean score, and of equals the policy that does not sample.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub(crate) struct Rank {
    pub mean: f64,
    pub is_greedy: bool,
}

impl Snapshot {
    pub(crate) fn rank(&self) -> Option<Rank> {
        Some(Rank { mean: self.validation?.mean, is_greedy: !self.policy.samples() })
    }
}

impl From<Policy> for Snapshot {
    fn from(policy: Policy) -> Self {
        Self { policy, statistics: None, validation: None }
    }
}
