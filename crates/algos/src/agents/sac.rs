//! Soft actor-critic with a learned temperature (Haarnoja et al., 2018).
//!
//! Two critics learn the value of an action plus the entropy that follows it, and the actor learns
//! to raise the lower of them. Departures from the paper: n-step returns and exploration noise that
//! carries over between steps are on offer, the untrained actor explores before learning starts, and
//! the temperature follows its clipped gradient, without Adam.

use bellows_envs::{Batch, Purpose, Space, Status, Stream, Transition, Value};
use bellows_models::{
    Activation, Adam, HostBatch, HostVec, MlpConfig, Model, Soft, Stored, side_by_side, soft_loss,
    soft_target, squared_error, squash,
};
use bellows_policy::is_bounded;
use burn::tensor::Tensor;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Body, Bounds, Fault, Head, Kinds, Network, Networks, Policy, SettingError,
    Setup,
    acting::network::identity,
    buffers::slot,
    buffers::{Minibatch, Replay},
    limits, read_loss,
};

/// The settings of SAC.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers, of the actor and of each critic.
    pub hidden: Vec<usize>,
    /// What follows each of them.
    pub activation: Activation,
    /// Experiences per update.
    pub batch_size: usize,
    /// The step size of the networks and of the temperature's logarithm.
    pub learning_rate: f64,
    /// The discount per step.
    pub gamma: f64,
    /// Real rewards in a target, before the target critics take over.
    pub n_step: usize,
    /// Experiences kept for replay.
    pub replay_size: usize,
    /// Steps before the first update.
    pub learning_starts: u64,
    /// Steps between updates.
    pub update_every: u64,
    /// The share of the way that the target critics move after each update.
    pub target_tau: f64,
    /// The first weight of entropy against reward.
    pub temperature: f64,
    /// The entropy that the temperature aims for, per component of the action.
    pub target_entropy: f64,
    /// The correlation of the exploration noise from one step to the next.
    pub noise_correlation: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hidden: vec![64, 64],
            activation: Activation::Relu,
            batch_size: 100,
            learning_rate: 0.001,
            gamma: 0.99,
            n_step: 1,
            replay_size: 100_000,
            learning_starts: 100,
            update_every: 1,
            target_tau: 0.005,
            temperature: 1.0,
            target_entropy: -1.0,
            noise_correlation: 0.0,
        }
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "sac";
    const ABOUT: &'static str = "soft actor-critic, for continuous actions";
    const OBSERVATIONS: Kinds = Kinds::Continuous;
    const ACTIONS: Kinds = Kinds::Continuous;

    fn build(
        &self,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        Ok(Box::new(Sac::new(self.clone(), setup, networks)?))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Critic {
    online: Model,
    target: Model,
    optimiser: Adam,
}

/// A SAC agent. Inside it, an action's bounds are -1 and 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sac {
    settings: Settings,
    bounds: Bounds,
    /// Its outputs are means and then log deviations.
    actor: Network,
    optimiser: Adam,
    critics: [Critic; 2],
    log_temperature: f32,
    replay: Replay,
    /// For each environment, the noise of its latest action; empty at the start of an episode.
    noise: Vec<Vec<f32>>,
    exploration: Stream,
    sampling: Stream,
    steps: u64,
    updates: u64,
    /// The actor's, and the second critic's.
    latest_losses: [Option<Stored>; 2],
    latest_entropy: Option<f64>,
    #[serde(skip)]
    action: Vec<f32>,
}

fn vectors(samples: &HostBatch) -> &HostVec {
    let HostBatch::Vectors(values) = samples else { unreachable!("both spaces are continuous") };
    values
}

impl Sac {
    fn new(
        settings: Settings,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Self, SettingError> {
        let Space::Box { low, high } = setup.spec.actions.clone() else {
            unreachable!("sac claims continuous actions alone")
        };
        let has_bounds = low.iter().zip(&high).all(|(&low, &high)| is_bounded(low, high));
        SettingError::unless(
            has_bounds,
            "env.id",
            "has unbounded actions, but sac needs bounds; use ppo",
        )?;
        let Settings { replay_size, batch_size, n_step, .. } = settings;
        let replay = Replay::new([replay_size, batch_size, n_step], settings.gamma, setup.spec)?;
        limits::learning_rate(settings.learning_rate)?;
        SettingError::unless_positive("update_every", settings.update_every as f64)?;
        SettingError::unless_share("target_tau", settings.target_tau)?;
        SettingError::unless_in("temperature", settings.temperature, 1e-9..=1e6)?;
        SettingError::unless_in("target_entropy", settings.target_entropy, -20.0..=0.6)?;
        SettingError::unless_in("noise_correlation", settings.noise_correlation, 0.0..=1.0)?;

        let encoding = setup.encoding()?;
        let mut build = |inputs, outputs| {
            let layers = MlpConfig::new(inputs, &settings.hidden, outputs);
            networks.build(layers.with_activation(settings.activation), batch_size as u64)
        };
        let actor = build(encoding.width(), 2 * low.len())?;
        let critics =
            [build(encoding.width() + low.len(), 1)?, build(encoding.width() + low.len(), 1)?];
        let optimiser = Adam::new(settings.learning_rate, f64::INFINITY);
        Ok(Self {
            actor: Network::new(encoding, actor),
            critics: critics.map(|online| Critic {
                target: online.clone(),
                online,
                optimiser: optimiser.clone(),
            }),
            optimiser,
            bounds: Bounds { low, high },
            log_temperature: libm::logf(settings.temperature as f32),
            replay,
            noise: Vec::new(),
            exploration: setup.seed.stream(Purpose::Exploration),
            sampling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_losses: [None, None],
            latest_entropy: None,
            action: Vec::new(),
            settings,
        })
    }

    fn update(&mut self) -> Result<(), Fault> {
        let size = self.bounds.low.len();
        let rows = self.replay.sample(self.settings.batch_size, &mut self.sampling);
        let Minibatch { observations, actions, rewards, discounts, next } =
            &self.replay.minibatch(&rows, &self.actor.encoding);
        let taken = side_by_side([vectors(observations), vectors(actions)], rows.len());
        let taken = HostBatch::Vectors(taken.into());
        let [next_noise, noise] = [(); 2].map(|()| {
            HostVec::from_iter(
                (0..rows.len() * size).map(|_| self.sampling.sample::<f32, _>(StandardNormal)),
            )
        });
        self.actor.model.upload(&[
            observations,
            &taken,
            rewards,
            discounts,
            next,
            &next_noise,
            &noise,
        ]);
        let temperature = libm::expf(self.log_temperature);

        let soft = Soft {
            critics: self.critics.each_ref().map(|critic| &critic.target),
            observations: vectors(next),
            noise: &next_noise,
            temperature,
        };
        let targets = soft_target(self.actor.model.forward(next), &soft, rewards, discounts);
        for Critic { online, target, optimiser } in &mut self.critics {
            let (loss, gradient) = online
                .differentiate(|critic| squared_error(critic.forward(&taken), targets.clone()));
            optimiser.step(online, gradient);
            target.polyak_update(online, self.settings.target_tau as f32);
            self.latest_losses[1] = Some(Stored(loss));
        }

        let soft = Soft {
            critics: self.critics.each_ref().map(|critic| &critic.online),
            observations: vectors(observations),
            noise: &noise,
            temperature,
        };
        let (loss, entropy, gradient) = (self.actor.model)
            .differentiate_with(|actor| soft_loss(actor.forward(observations), &soft).into());
        self.optimiser.step(&mut self.actor.model, gradient);
        self.latest_losses[0] = Some(Stored(loss));

        let entropy: f32 = Tensor::try_into_scalar(entropy)?;
        let shortfall = self.settings.target_entropy as f32 - entropy / size as f32;
        self.log_temperature += self.settings.learning_rate as f32 * shortfall.clamp(-1.0, 1.0);
        self.latest_entropy = Some(entropy.into());
        self.updates += 1;
        Ok(())
    }
}

impl Agent for Sac {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let (size, carried) = (self.bounds.low.len(), self.settings.noise_correlation as f32);
        actions.clear();
        for (env, outputs) in self.actor.outputs(observations)?.enumerate() {
            let noise = slot(&mut self.noise, env, Vec::new);
            let carried = if noise.is_empty() { 0.0 } else { carried };
            noise.resize(size, 0.0);
            for noise in noise.iter_mut() {
                let fresh: f32 = self.exploration.sample(StandardNormal);
                *noise = carried * *noise + (1.0 - carried * carried).sqrt() * fresh;
            }
            let units =
                (0..size).map(|index| squash(outputs[index], outputs[size + index], noise[index]));
            self.bounds.place(units, &mut self.action);
            actions.push(Value::Vector(&self.action));
        }
        Ok(())
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        let Value::Vector(taken) = step.action else { panic!("expected a vector, found an index") };
        let to_unit = |(value, [centre, reach]): (&f32, [f32; 2])| {
            (value - centre) / reach.max(f32::MIN_POSITIVE)
        };
        self.action.clear();
        self.action.extend(taken.iter().zip(self.bounds.scales()).map(to_unit));
        self.replay.push(&Transition { action: Value::Vector(&self.action), ..*step }, |_| ());
        if step.status != Status::Running {
            slot(&mut self.noise, step.env, Vec::new).clear();
        }
        self.steps += 1;

        let warmed_up = self.steps > self.settings.learning_starts && !self.replay.is_empty();
        if warmed_up && self.steps.is_multiple_of(self.settings.update_every) {
            self.update()?;
        }
        Ok(())
    }

    fn abandon_episodes(&mut self) {
        self.replay.abandon_episodes();
    }

    fn policy(&self) -> Policy {
        let means = self.actor.first_outputs(self.bounds.low.len());
        Policy::from_parts(Body::Network(means), Head::Squash(self.bounds.clone()))
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        let problem = "must hold a policy of sac, whose actions are squashed";
        SettingError::unless(matches!(policy.head(), Head::Squash(_)), "init", problem)?;
        self.actor.adopt(policy.network()?, identity)
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss", "value_loss", "entropy", "temperature"]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let [policy_loss, value_loss] = &self.latest_losses;
        let temperature = libm::expf(self.log_temperature).into();
        Ok(vec![
            read_loss(policy_loss)?,
            read_loss(value_loss)?,
            self.latest_entropy,
            Some(temperature),
        ])
    }
}
