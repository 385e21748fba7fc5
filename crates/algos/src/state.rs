//! What the loop itself must remember.

use bellows_envs::{Batch, Statistics};
use serde::{Deserialize, Serialize};

use crate::{Progress, Seconds, validator::Validator};

#[derive(Serialize, Deserialize)]
pub(crate) struct State {
    pub progress: Progress,
    /// Chosen for all copies at once. Their steps are then learned from one by one, from `turn`.
    pub actions: Batch,
    pub turn: usize,
    pub validator: Validator,
    pub validation_is_due: bool,
    pub validated_step: Option<u64>,
    pub logged_step: u64,
    /// The sum of the rewards since `logged_step`.
    pub unlogged_reward: f64,
    /// The environment's, when it last told them.
    pub statistics: Option<Statistics>,
    pub seconds: Seconds,
}

impl State {
    pub fn new(actions: Batch) -> Self {
        Self {
            progress: Progress::default(),
            actions,
            turn: 0,
            validator: Validator::default(),
            validation_is_due: false,
            validated_step: None,
            logged_step: 0,
            unlogged_reward: 0.0,
            statistics: None,
            seconds: Seconds::default(),
        }
    }
}
