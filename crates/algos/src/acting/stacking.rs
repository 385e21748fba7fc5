//! Any agent, shown the latest few observations as one.

use std::io::{Read, Write};

use bellows_envs::{Batch, FrameStack, Spec, Status, Transition};
use bellows_policy::Frames;

use crate::{
    Agent, Checkpointed, Encoding, Fault, Policy, Scaling, SettingError, Setup, StateError,
};

/// Stands between the loop and an agent that was made for the stacked observations.
pub struct Stacking {
    agent: Box<dyn Agent>,
    frames: Frames,
    stack: FrameStack,
    stacked: Batch,
}

impl Stacking {
    pub fn around(
        count: usize,
        setup: &Setup<'_>,
        build: impl FnOnce(&Setup<'_>) -> Result<Box<dyn Agent>, SettingError>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        SettingError::unless_in("frames", count, 1..=100)?;
        let (single, Scaling { mean, std, is_integer }) = (&setup.spec.observations, setup.scaling);
        setup.encoding()?;
        let problem = "cannot be combined with `input` for observations of several fields";
        SettingError::unless(
            single.fields().len() < 2 || !setup.scaling.is_given(),
            "frames",
            problem,
        )?;
        let spec = &Spec { observations: single.stacked(count), ..setup.spec.clone() };
        spec.check()
            .map_err(|problem| SettingError::new("frames", format!("is too many: {problem}")))?;
        let scaling =
            &Scaling { mean: mean.repeat(count), std: std.repeat(count), is_integer: *is_integer };
        Ok(Box::new(Self {
            agent: build(&Setup { spec, scaling, ..*setup })?,
            frames: Frames { count, of: Encoding::neutral(single) },
            stack: FrameStack::new(single, count),
            stacked: Batch::new(&spec.observations),
        }))
    }
}

impl Checkpointed for Stacking {
    fn write(&self, to: &mut dyn Write) -> Result<(), StateError> {
        self.stack.write(to).and_then(|()| self.agent.write(to))
    }

    fn read(&mut self, from: &mut dyn Read) -> Result<(), StateError> {
        self.stack = rmp_serde::from_read(&mut *from)?;
        self.agent.read(from)
    }
}

impl Agent for Stacking {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        self.stacked.clear();
        for (env, observation) in observations.iter().enumerate() {
            match self.stack.get(env) {
                Some(stacked) => self.stacked.push(stacked),
                None => self.stacked.push(self.stack.push(env, observation)),
            }
        }
        self.agent.act(&self.stacked, actions)
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        self.stacked.clear();
        self.stacked.push(self.stack.get(step.env).ok_or(Fault::NotAsked(step.env))?);
        let (observation, next) = (self.stacked.get(0), self.stack.push(step.env, step.next));
        let observed = self.agent.observe(&Transition { observation, next, ..*step });
        if step.status != Status::Running {
            self.stack.reset(step.env);
        }
        observed
    }

    fn abandon_episodes(&mut self) {
        self.stack.reset_all();
        self.agent.abandon_episodes();
    }

    fn policy(&self) -> Policy {
        self.agent.policy().with_frames(Some(self.frames.clone()))
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        self.agent.adopt(policy)
    }

    fn updates(&self) -> u64 {
        self.agent.updates()
    }

    fn metric_names(&self) -> &'static [&'static str] {
        self.agent.metric_names()
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        self.agent.metrics()
    }
}
