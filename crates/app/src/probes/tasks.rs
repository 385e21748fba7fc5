//! The probes, and training on one.

use bellows_algos::{Architecture, Budget, Setup, Trainer, Validation};
use bellows_envs::{Env, Seed, Space, Spec, Status, Step, Stream, SyncVecEnv, Value};
use bellows_models::{Blueprint, Device};
use rand::RngExt;
use toml::Table;

use crate::{catalog::AlgoEntry, error::Error};

/// Two states and two choices. A continuous action chooses by its sign.
#[derive(Clone, Copy)]
pub struct Probe {
    /// What an algorithm that fails it gets wrong.
    pub lesson: &'static str,
    pub step_limit: u64,
    /// From a state and a choice to the next state, the reward and whether the task has ended.
    pub rule: fn(usize, usize) -> (usize, f64, bool),
    /// The best choice in each state that an episode may start in.
    pub best: &'static [usize],
}

pub const PROBES: [Probe; 6] = [
    Probe {
        lesson: "the arm that pays",
        step_limit: 1,
        rule: |_, arm| (0, arm as f64, true),
        best: &[1],
    },
    Probe {
        lesson: "the arm that costs nothing",
        step_limit: 1,
        rule: |_, arm| (0, -(arm as f64), true),
        best: &[0],
    },
    Probe {
        lesson: "a choice that depends on the state",
        step_limit: 1,
        rule: |state, choice| (state, f64::from(state == choice), true),
        best: &[0, 1],
    },
    Probe {
        lesson: "that a late reward beats a small early one",
        step_limit: 9,
        rule: |state, choice| match (state, choice) {
            (0, 0) => (0, 0.3, true),
            (0, _) => (1, 0.0, false),
            _ => (1, 1.0, true),
        },
        best: &[1],
    },
    // Staying is worth 1 / (1 - gamma) if the time-out leaves the state its value, and 1 if not.
    Probe {
        lesson: "that a time-out is not an ending",
        step_limit: 1,
        rule: |_, choice| if choice == 0 { (0, 1.5, true) } else { (0, 1.0, false) },
        best: &[1],
    },
    // Leaving costs more than a step of staying, so it is best only if the costs stop there.
    Probe {
        lesson: "that nothing follows an ending on the step limit",
        step_limit: 1,
        rule: |_, choice| if choice == 0 { (0, -1.5, true) } else { (0, -1.0, false) },
        best: &[0],
    },
];

const ONE_HOT: [[f32; 2]; 2] = [[1.0, 0.0], [0.0, 1.0]];

#[derive(Clone)]
struct ProbeEnv {
    probe: Probe,
    spec: Spec,
    state: usize,
}

fn seen(space: &Space, state: usize) -> Value<'static> {
    match space {
        Space::Discrete(_) => Value::Index(state),
        _ => Value::Vector(&ONE_HOT[state]),
    }
}

fn choice(action: Value<'_>) -> usize {
    match action {
        Value::Index(index) => index,
        _ => usize::from(action.vector()[0] > 0.0),
    }
}

impl Env for ProbeEnv {
    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.state = if self.probe.best.len() > 1 { stream.random_range(0..2) } else { 0 };
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let (next, reward, terminal) = (self.probe.rule)(self.state, choice(action));
        self.state = next;
        Step { reward, status: Status::terminated_if(terminal) }
    }

    fn observation(&self) -> Value<'_> {
        seen(&self.spec.observations, self.state)
    }
}

/// An algorithm with its settings, as it is probed.
pub struct Pupil {
    pub algo: AlgoEntry,
    pub settings: Table,
    pub module: Option<Blueprint>,
    pub device: Device,
}

impl Pupil {
    /// `probe` in each pair of spaces that the algorithm claims.
    pub fn specs(&self, probe: &Probe) -> Vec<Spec> {
        let boxed = |size, low, high| Space::Box { low: vec![low; size], high: vec![high; size] };
        let mut specs = Vec::new();
        for observations in [boxed(2, 0.0, 1.0), Space::Discrete(2)] {
            for actions in [Space::Discrete(2), boxed(1, -3.0, 3.0)] {
                specs.push(Spec {
                    observations: observations.clone(),
                    actions,
                    step_limit: probe.step_limit,
                });
            }
        }
        let [observations, actions] = self.algo.spaces;
        specs.retain(|spec| {
            observations.contains(&spec.observations) && actions.contains(&spec.actions)
        });
        specs
    }

    pub fn trainer(
        &self,
        probe: &Probe,
        spec: &Spec,
        count: usize,
    ) -> Result<Trainer<'static>, Error> {
        let setup =
            Setup { spec, scaling: &Default::default(), seed: Seed(0), device: &self.device };
        let architecture = Architecture { module: self.module.as_ref(), ..Architecture::default() };
        let agent = (self.algo.agent)(&self.settings, &setup, architecture)?;
        let env = ProbeEnv { probe: *probe, spec: spec.clone(), state: 0 };
        let envs = Box::new(SyncVecEnv::new(move || Box::new(env.clone()), count));
        let validation = Validation { every: 0, ..Validation::default() };
        Ok(Trainer::with_envs(agent, envs, None, validation, Seed(0))?)
    }

    /// Fails unless it learns `probe` in `steps` steps of `count` copies, in every space that it claims.
    pub fn learns(&self, probe: &Probe, count: usize, steps: u64) -> Result<(), Error> {
        self.specs(probe).iter().try_for_each(|spec| {
            let learn = || {
                let mut trainer = self.trainer(probe, spec, count)?;
                trainer.run(Budget { steps, episodes: 0 }, &mut [], &Default::default())?;
                let mut policy = trainer.agent().policy();
                for (state, &best) in probe.best.iter().enumerate() {
                    let action = policy.action(seen(&spec.observations, state));
                    if choice(action.map_err(Error::failed)?) != best {
                        return Err(Error::failed(format_args!("it did not learn {}", probe.lesson)));
                    }
                }
                Ok(())
            };
            let (name, Spec { observations, actions, .. }) = (self.algo.name, spec);
            learn().map_err(|error: Error| {
                error.within(format_args!("{name}, seeing {observations} and choosing {actions}, with `env.count` = {count}"))
            })
        })
    }
}
