//! What an environment must provide.

use crate::{Grid, Model, Scenery, Shape, Spec, Step, Stream, Value};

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
