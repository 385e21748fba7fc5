//! Advantage actor-critic (Mnih et al., 2016), synchronous, with the whole command line for it.

use std::process::ExitCode;

use bellows::{
    Registry,
    algos::{
        Actor, ActorConfig, Agent, Algorithm, Fault, Kinds, Masks, Networks, Policy, SettingError,
        Setup, buffers::Rollout, inputs,
    },
    envs::{Batch, Transition},
    models::{Activation, Adam, HostVec, Model, squared_error},
};
use serde::{Deserialize, Serialize};

/// Each field is a setting: `--set rollout_size=64`.
#[derive(Clone, Serialize, Deserialize)]
struct A2c {
    hidden: Vec<usize>,
    rollout_size: usize,
    learning_rate: f64,
    gamma: f64,
    entropy: f64,
}

impl Default for A2c {
    fn default() -> Self {
        Self {
            hidden: vec![64],
            rollout_size: 32,
            learning_rate: 0.002,
            gamma: 0.95,
            entropy: 0.01,
        }
    }
}

impl Algorithm for A2c {
    const NAME: &'static str = "a2c";
    const ABOUT: &'static str = "advantage actor-critic";
    const ACTIONS: Kinds = Kinds::Any;

    fn build(
        &self,
        setup: &Setup,
        networks: &mut Networks,
    ) -> Result<Box<dyn Agent>, SettingError> {
        SettingError::unless_in("rollout_size", self.rollout_size, 1..=100_000)?;
        SettingError::unless_in("gamma", self.gamma, 0.0..=1.0)?;
        let (hidden, activation, rows) = (&self.hidden, Activation::Tanh, self.rollout_size as u64);
        let config = ActorConfig { hidden, activation, initial_std: 1.0, memory: 0, rows };
        let (actor, critic) = Actor::with_critic(&config, setup, networks)?;
        let adam = [(); 2].map(|()| Adam::new(self.learning_rate, 0.5));
        let (settings, rollout) = (self.clone(), Rollout::new(setup.spec));
        let agent = Learner { settings, actor, critic, adam, rollout, updates: 0, loss: None };
        Ok(Box::new(agent))
    }
}

/// Deriving serde's traits is all that exact resume takes.
#[derive(Serialize, Deserialize)]
struct Learner {
    settings: A2c,
    actor: Actor,
    critic: Model,
    adam: [Adam; 2],
    rollout: Rollout,
    updates: u64,
    loss: Option<f64>,
}

impl Learner {
    fn update(&mut self) -> Result<(), Fault> {
        let Self { settings, actor, critic, rollout, .. } = self;
        let ([for_actor, for_critic], device) = (&mut self.adam, critic.device());

        // A time-out, and the end of the rollout, are worth what the critic says of the next state.
        rollout.cut();
        let seen = Vec::from_iter(rollout.observations.iter().chain(rollout.cut_observations()));
        let values: Vec<f32> =
            critic.forward(&actor.network.input(seen.into_iter())).try_into_vec_as()?;
        let (values, cut_values) = values.split_at(rollout.len());
        let advantages = rollout.advantages(values, cut_values, settings.gamma as f32, 1.0);
        let returns = HostVec::from_iter(values.iter().zip(&advantages).map(|(v, a)| v + a));

        let input = actor.network.input(rollout.observations.iter());
        let (_, gradient) = critic
            .differentiate(|critic| squared_error(critic.forward(&input), returns.tensor(&device)));
        for_critic.step(critic, gradient);

        let (actions, advantages) = (inputs::whole(&rollout.draws), HostVec::from(advantages));
        let masks = Masks::of(rollout.observations.iter());
        let (loss, gradient) = actor.network.model.differentiate(|model| {
            let outputs = model.forward(&input);
            let [log_probs, entropy] = actor.log_prob_and_entropy(outputs, &actions, &masks);
            -(log_probs * advantages.tensor(&device) + entropy * settings.entropy).mean()
        });
        for_actor.step(&mut actor.network.model, gradient);

        self.loss = Some(loss.try_into_scalar::<f32>()?.into());
        self.updates += 1;
        rollout.clear();
        Ok(())
    }
}

impl Agent for Learner {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        self.actor.act(observations, actions)
    }

    fn observe(&mut self, step: &Transition) -> Result<(), Fault> {
        let (draw, log_prob) = self.actor.drawn(step.env)?;
        self.rollout.push(step, draw, log_prob);
        if self.rollout.len() < self.settings.rollout_size { Ok(()) } else { self.update() }
    }

    fn abandon_episodes(&mut self) {
        self.rollout.cut();
    }

    fn policy(&self) -> Policy {
        self.actor.policy()
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss"]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        Ok(vec![self.loss])
    }
}

fn main() -> ExitCode {
    Registry::default().algorithm::<A2c>().main()
}

#[test]
fn it_learns_the_probe_tasks() {
    let quick = A2c { hidden: vec![16], learning_rate: 0.01, gamma: 0.8, ..A2c::default() };
    bellows::probes::check(&quick, 6000).unwrap();
}
