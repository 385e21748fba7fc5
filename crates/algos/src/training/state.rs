//! What the loop itself must remember.

use bellows_envs::{Batch, Statistics};
use serde::{Deserialize, Serialize};

use super::{metrics::LatestMetrics, validator::Validator};
use crate::{History, Progress, Seconds};

#[derive(Serialize, Deserialize)]
pub(super) struct TrainerState {
    pub(super) progress: Progress,
    /// Chosen for all copies at once. Their steps are then learned from one by one, from `turn`.
    pub(super) actions: Batch,
    pub(super) turn: usize,
    pub(super) validator: Validator,
    pub(super) validation_is_due: bool,
    pub(super) validated_step: Option<u64>,
    pub(super) logged_step: u64,
    pub(super) logged_metrics: Option<LatestMetrics>,
    /// None if it was not kept from the start.
    pub(super) history: Option<History>,
    /// The sum of the rewards since `logged_step`.
    pub(super) unlogged_reward: f64,
    /// The environment's, when it last told them.
    pub(super) statistics: Option<Statistics>,
    pub(super) seconds: Seconds,
}

impl TrainerState {
    pub(super) fn new(actions: Batch) -> Self {
        Self {
            progress: Progress::default(),
            actions,
            turn: 0,
            validator: Validator::default(),
            validation_is_due: false,
            validated_step: None,
            logged_step: 0,
            logged_metrics: None,
            history: Some(History::default()),
            unlogged_reward: 0.0,
            statistics: None,
            seconds: Seconds::default(),
        }
    }
}
