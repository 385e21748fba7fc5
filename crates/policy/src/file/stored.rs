//! What a policy file holds.

use bellows_envs::Statistics;

use crate::{Description, Validated};

/// A policy, with all that is known of the moment at which it was taken.
#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    /// How it acts.
    pub policy: Description,
    /// The validation that kept it, if one did.
    pub validation: Option<Validated>,
    /// What its environment had learned by then.
    pub statistics: Option<Statistics>,
}
