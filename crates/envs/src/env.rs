//! What an environment must provide.

use serde::{Deserialize, Serialize};

use crate::{Grid, Model, Scenery, Shape, Space, Stream, Value};

/// The numbers that an environment reports beside its reward, by name.
pub type Info = Vec<(String, f64)>;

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

    /// Numbers to log beside the score, by name. It is asked after the last step of each episode.
    fn info(&self) -> Info {
        Info::new()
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
pub type MakeEnv<'a> = &'a (dyn Fn() -> Box<dyn Env> + Sync);

/// An owned [`MakeEnv`].
pub type Factory = Box<dyn Fn() -> Box<dyn Env> + Send + Sync>;

/// The fixed facts of an environment.
#[derive(Clone, Debug, PartialEq)]
pub struct Spec {
    /// What the agent sees.
    pub observations: Space,
    /// What the agent may do.
    pub actions: Space,
    /// The number of steps after which an episode is truncated, or [`NO_LIMIT`](Self::NO_LIMIT).
    pub step_limit: u64,
}

impl Spec {
    /// The step limit of a task whose episodes end by themselves, or never.
    pub const NO_LIMIT: u64 = u64::MAX;
    /// Without a step limit, an episode that has lasted this long is taken never to end.
    pub const ENDLESS: u64 = 1_000_000;

    /// The most steps that an episode is played for.
    pub fn longest_episode(&self) -> u64 {
        if self.step_limit == Self::NO_LIMIT { Self::ENDLESS } else { self.step_limit }
    }

    /// The components of the action whose two bounds are equal.
    pub fn fixed_actions(&self) -> Vec<usize> {
        let Space::Box { low, high } = &self.actions else { return Vec::new() };
        (0..low.len()).filter(|&index| low[index] == high[index]).collect()
    }

    /// Refuses a step limit of 0, a space that is empty or inverted, and actions that leave no choice.
    /// Also refuses more than 1,000,000 discrete observations, 10,000 discrete actions or 100,000
    /// numbers in a box.
    pub fn check(&self) -> Result<(), String> {
        let spaces =
            [("observation", &self.observations, 1_000_000), ("action", &self.actions, 10_000)];
        for (name, space, most_indices) in spaces {
            space.check(most_indices).map_err(|problem| format!("the {name} space {problem}"))?;
        }
        if let Space::Box { low, .. } = &self.actions
            && self.fixed_actions().len() == low.len()
        {
            return Err(format!(
                "the action space has equal lower and upper bounds ({}), so there is nothing to \
                 choose; give it the range that an action may take, such as -1 to 1",
                low[0]
            ));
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
