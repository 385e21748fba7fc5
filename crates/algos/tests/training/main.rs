//! The loop and the algorithms, on small tasks whose right answers are known.

mod learning;
mod the_loop;
mod validation;

use std::{io, sync::atomic::AtomicBool};

use bellows_algos::{
    Agent, Algorithm, Budget, Ending, Epsilon, Event, Progress, Scaling, Setup, Sink, TrainError,
    Trainer, Validation, Verdict, dqn,
};
use bellows_envs::{Env, Episode, MakeEnv, Seed, Space, Spec, Status, Step, Stream, Value};
use bellows_models::{Backend, Penalty};

/// A task whose state is one number, with two actions.
#[derive(Clone, Copy)]
struct Probe {
    step_limit: u64,
    start: fn(&mut Stream) -> f32,
    /// From a state and an action to the next state, the reward and whether the task has ended.
    rule: fn(f32, usize) -> (f32, f64, bool),
    state: [f32; 1],
}

impl Probe {
    fn new(step_limit: u64, rule: fn(f32, usize) -> (f32, f64, bool)) -> Self {
        Self { step_limit, start: |_| 0.0, rule, state: [0.0] }
    }

    fn maker(self) -> impl Fn() -> Box<dyn Env> {
        move || Box::new(self)
    }
}

impl Env for Probe {
    fn spec(&self) -> Spec {
        let observations = Space::Box { low: vec![f32::NEG_INFINITY], high: vec![f32::INFINITY] };
        Spec { observations, actions: Space::Discrete(2), step_limit: self.step_limit }
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.state = [(self.start)(stream)];
    }

    fn step(&mut self, action: Value<'_>, _: &mut Stream) -> Step {
        let (next, reward, terminal) = (self.rule)(self.state[0], action.index());
        self.state = [next];
        Step { reward, status: Status::terminated_if(terminal) }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.state)
    }
}

#[derive(Default)]
struct Recorder {
    episodes: Vec<(u64, Episode)>,
    metric_steps: Vec<u64>,
    metrics: Vec<Vec<Option<f64>>>,
    verdicts: Vec<(u64, Verdict)>,
}

impl Sink for Recorder {
    fn record(&mut self, progress: &Progress, event: Event<'_>) -> io::Result<()> {
        match event {
            Event::Validating(_) | Event::Kept(_) => {}
            Event::Episode(episode, _) => self.episodes.push((progress.steps, episode)),
            Event::Metrics(values) => {
                self.metric_steps.push(progress.steps);
                self.metrics.push(values.into());
            }
            Event::Validation(verdict) => self.verdicts.push((progress.steps, verdict)),
        }
        Ok(())
    }
}

struct Experiment {
    settings: dqn::Settings,
    backend: Backend,
    count: usize,
    seed: u64,
    validation: Validation,
}

impl Default for Experiment {
    fn default() -> Self {
        let settings = dqn::Settings {
            hidden: vec![16],
            batch_size: 32,
            learning_rate: 0.01,
            gamma: 0.9,
            n_step: 1,
            loss: Penalty::Huber,
            double: false,
            learning_starts: 10,
            target_every: 10,
            epsilon: Epsilon { start: 0.5, end: 0.5, steps: 0 },
            ..dqn::Settings::default()
        };
        let validation = Validation { every: 0, ..Validation::default() };
        Self { settings, backend: Backend::cpu(), count: 1, seed: 0, validation }
    }
}

impl Experiment {
    fn agent(&self, spec: &Spec) -> Box<dyn Agent> {
        let device = self.backend.open().unwrap().device;
        let setup =
            Setup { spec, scaling: &Scaling::default(), seed: Seed(self.seed), device: &device };
        self.settings.agent(&setup).unwrap()
    }

    fn trainer<'a>(&self, make: MakeEnv<'a>) -> Trainer<'a> {
        Trainer::new(self.agent(&make().spec()), make, self.count, self.validation, Seed(self.seed))
            .unwrap()
    }
}

fn steps(steps: u64) -> Budget {
    Budget { steps, episodes: 0 }
}

fn run(trainer: &mut Trainer<'_>, budget: Budget) -> Result<(Ending, Recorder), TrainError> {
    let mut recorder = Recorder::default();
    Ok((trainer.run(budget, &mut [&mut recorder], &AtomicBool::new(false))?, recorder))
}
