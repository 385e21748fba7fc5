//! What an environment must provide.

use serde::{Deserialize, Serialize};

use crate::{Grid, Model, Scenery, Shape, Space, Stream, Value};

/// The dynamics of a task.
///
/// An implementation holds only its own state, and draws every random number from the stream that
/// it is given. A [`Runner`](crate::Runner) plays episodes of it and applies the step limit.
pub trait Env: Send {
    /// The spaces and the step limit.
    fn spec(&self) -> Spec;

    /// Moves to a starting state.
    fn reset(&mut self, stream: &mut Stream);

    /// Applies `action`, which is in the action space.
    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step;

    /// What the agent sees of the present state.
    fn observation(&self) -> Value<'_>;

    /// What to learn from in place of the latest step's reward. Scores never count it.
    fn shaped_reward(&self) -> Option<f64> {
        None
    }

    /// Why the latest reset or step could not be carried out, if it could not. This ends the run.
    fn failure(&self) -> Option<String> {
        None
    }

    /// Whether the same stream and actions always give the same episode, as exact resume needs.
    fn is_repeatable(&self) -> bool {
        true
    }

    /// Whether the simulator behind it counts a discrete space from another number than 0.
    fn is_renumbered(&self) -> bool {
        false
    }

    /// Every transition, if the environment is small enough for the [`exact`](crate::exact) solver.
    fn model(&self) -> Option<&dyn Model> {
        None
    }

    /// The fixed part of the picture that `play` and reports show, if there is one.
    fn scenery(&self) -> Option<Scenery> {
        None
    }

    /// The shapes that show the present state, painted over the scenery: always equally many.
    fn figures(&self) -> Vec<Shape> {
        Vec::new()
    }

    /// The map, if the observation is a cell of one.
    fn grid(&self) -> Option<Grid> {
        None
    }
}

/// Makes one more copy of an environment.
pub type MakeEnv<'a> = &'a dyn Fn() -> Box<dyn Env>;

/// An owned [`MakeEnv`].
pub type Factory = Box<dyn Fn() -> Box<dyn Env>>;

/// The fixed facts of an environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// What the agent sees.
    pub observations: Space,
    /// What the agent may do.
    pub actions: Space,
    /// The number of steps after which an episode is truncated.
    pub step_limit: u64,
}

impl Spec {
    /// Refuses a step limit of 0, and a space that is empty or inverted. Also refuses more than
    /// 1,000,000 discrete observations, 10,000 discrete actions or 100,000 numbers in a box.
    pub fn check(&self) -> Result<(), String> {
        let spaces =
            [("observation", &self.observations, 1_000_000), ("action", &self.actions, 10_000)];
        for (name, space, most_indices) in spaces {
            space.check(most_indices).map_err(|problem| format!("the {name} space {problem}"))?;
        }
        if self.step_limit == 0 {
            return Err("the step limit is 0, but an episode needs at least one step".into());
        }
        Ok(())
    }
}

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
