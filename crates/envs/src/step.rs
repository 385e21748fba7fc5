//! What one action leads to.

use serde::{Deserialize, Serialize};

/// The result of one action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step {
    /// The reward for the action.
    pub reward: f64,
    /// Whether the episode goes on.
    pub status: Status,
}

/// How a step left its episode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Status {
    /// The episode goes on.
    Running,
    /// The task itself ended, so the state is worth nothing.
    Terminated,
    /// The episode was cut short in a state that still has value.
    Truncated,
}

impl Status {
    /// `Terminated` if `terminal`, else `Running`.
    pub fn terminated_if(terminal: bool) -> Self {
        if terminal { Self::Terminated } else { Self::Running }
    }
}

/// One way in which an action can turn out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Move {
    /// The chance of it.
    pub probability: f64,
    /// The state that it ends in.
    pub cell: usize,
    /// Its reward, and whether it ends the episode.
    pub step: Step,
}
