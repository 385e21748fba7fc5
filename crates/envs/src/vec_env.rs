//! Copies of an environment that step as a batch.

use serde::{Deserialize, Serialize};

use crate::{Batch, Env, EnvError, Info, Spec, Status, Step, Stream};

/// Numbered copies of one environment, which write into buffers that the caller owns.
///
/// Every buffer has a row for each copy, and a call touches only the rows of `copies`, which
/// names no copy twice. A [`VecRunner`](crate::VecRunner) checks what is written, and applies the
/// step limit.
pub trait VecEnv: Send {
    /// The spaces and the step limit.
    fn spec(&self) -> &Spec;

    /// The number of copies.
    fn count(&self) -> usize;

    /// Starts an episode in each of `copies`.
    fn reset(
        &mut self,
        copies: &[usize],
        streams: &mut [Stream],
        observations: &mut Batch,
    ) -> Result<(), EnvError>;

    /// Applies an action in each of `copies`. None of them is reset, even if its episode ends.
    fn step(
        &mut self,
        copies: &[usize],
        actions: &Batch,
        streams: &mut [Stream],
        outcomes: &mut Outcomes,
    ) -> Result<(), EnvError>;

    /// Whether the same stream and actions always give the same episode, as exact resume needs.
    fn is_repeatable(&self) -> bool;

    /// Whether a step or a reset of some copies may lose the episodes of the others, which then
    /// refuse to step. So none can be borrowed while training goes on.
    fn steps_together(&self) -> bool {
        false
    }

    /// Whether it can still be stepped: not once it has been ended for not answering.
    fn is_alive(&self) -> bool {
        true
    }

    /// What the latest step of `copy` reported.
    fn info(&mut self, _copy: usize) -> Result<Info, EnvError> {
        Ok(Info::new())
    }

    /// The running statistics of `copy`, if it has any.
    fn statistics(&mut self, _copy: usize) -> Result<Option<Statistics>, EnvError> {
        Ok(None)
    }

    /// Gives `copy` these statistics, or else its first ones. While `frozen`, every episode starts
    /// from them.
    fn set_statistics(
        &mut self,
        _copy: usize,
        _statistics: Option<&Statistics>,
        _frozen: bool,
    ) -> Result<(), EnvError> {
        Ok(())
    }

    /// Whether [`render`](Self::render) is worth asking.
    fn renders(&self) -> bool {
        false
    }

    /// A picture of the present state of `copy`, if it draws in pixels.
    fn render(&mut self, _copy: usize) -> Result<Option<Picture>, EnvError> {
        Ok(None)
    }

    /// The Rust environment behind `copy`, for its shapes, its grid and its model.
    fn scalar(&self, _copy: usize) -> Option<&dyn Env> {
        None
    }

    /// Whether the simulator rounds each number of an action to a whole one.
    fn has_integer_actions(&self) -> bool {
        false
    }

    /// Whether the observations are a [`Space::Box`](crate::Space::Box) of whole numbers only.
    fn has_integer_observations(&self) -> bool {
        false
    }

    /// The names of the parts of the simulator's observations that the agent does not see, because
    /// they hold text or nothing.
    fn omitted_fields(&self) -> &[String] {
        &[]
    }

    /// Where the simulator's masks of actions were found, such as `` `info["action_mask"]` ``.
    fn mask_source(&self) -> Option<&str> {
        None
    }

    /// Whether the simulator counts a discrete space from another number than 0.
    fn is_renumbered(&self) -> bool {
        false
    }
}

/// What a step of a [`VecEnv`] led to, with a row for each copy.
#[derive(Clone, Debug)]
pub struct Outcomes {
    /// The rewards and endings.
    pub steps: Vec<Step>,
    /// What to learn from in place of each reward, if anything.
    pub shaped_rewards: Vec<Option<f64>>,
    /// The observations after the step.
    pub observations: Batch,
}

impl Outcomes {
    /// Room for `count` copies.
    pub fn new(spec: &Spec, count: usize) -> Self {
        Self {
            steps: vec![Step { reward: 0.0, status: Status::Running }; count],
            shaped_rewards: vec![None; count],
            observations: Batch::zeros(&spec.observations, count),
        }
    }
}

/// What an environment has learned about its own observations or rewards, such as a running mean.
/// A policy acts well only behind the statistics that it was trained with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Statistics {
    /// The names of the parts that keep them.
    pub holders: Vec<String>,
    /// The numbers, in a text that only the environment's side reads.
    pub values: String,
}

/// One frame of a film.
#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    /// In pixels, at least 1.
    pub width: usize,
    /// In pixels, at least 1.
    pub height: usize,
    /// Red, green and blue for each pixel, row by row.
    pub rgb: Vec<u8>,
    /// How long a viewer should see each step.
    pub seconds_per_step: f32,
}
