//! An environment under another step limit.

use crate::{Env, Grid, Info, Model, Scenery, Shape, Spec, Step, Stream, Value};

pub(crate) struct Limited {
    pub env: Box<dyn Env>,
    pub step_limit: u64,
}

#[warn(clippy::missing_trait_methods, reason = "a method left out would hide the inner one")]
impl Env for Limited {
    fn spec(&self) -> Spec {
        Spec { step_limit: self.step_limit, ..self.env.spec() }
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.env.reset(stream);
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        self.env.step(action, stream)
    }

    fn observation(&self) -> Value<'_> {
        self.env.observation()
    }

    fn shaped_reward(&self) -> Option<f64> {
        self.env.shaped_reward()
    }

    fn failure(&self) -> Option<String> {
        self.env.failure()
    }

    fn info(&self) -> Info {
        self.env.info()
    }

    fn is_repeatable(&self) -> bool {
        self.env.is_repeatable()
    }

    fn model(&self) -> Option<&dyn Model> {
        self.env.model()
    }

    fn scenery(&self) -> Option<Scenery> {
        self.env.scenery()
    }

    fn figures(&self) -> Vec<Shape> {
        self.env.figures()
    }

    fn grid(&self) -> Option<Grid> {
        self.env.grid()
    }
}
