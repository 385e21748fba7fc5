//! Soft actor-critic with a learned temperature (Haarnoja et al., 2018).
//!
//! Two critics learn the value of an action plus the entropy that follows it, and the actor learns
//! to raise the lower of them. Departures from the paper: observations and rewards are scaled by
//! running statistics, the untrained actor explores before learning starts, and the temperature
//! follows its clipped gradient, without Adam. n-step returns, a falling rate and exploration noise
//! that carries over between steps are on offer.

use bellows_envs::{Batch, Purpose, Stream, Transition, Value};
use bellows_models::{
    Activation, Adam, HostVec, MlpConfig, Soft, Stored, soft_loss, soft_target, squash,
};
use burn::tensor::Tensor;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Body, Bounds, Critic, Fault, Head, Kinds, Network, Networks,
    ObservationScaler, Policy, SettingError, Setup,
    acting::{
        bounded::{CorrelatedNoise, action_bounds, store},
        network::identity,
    },
    annealed,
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
    /// The rate falls in a line to a twentieth over this many steps. With 0 it stays.
    pub anneal_steps: u64,
    /// The discount per step.
    pub gamma: f64,
    /// Real rewards in a target, before the target critics take over.
    pub n_step: usize,
    /// Experiences kept for replay.
    pub replay_size: usize,
    /// Steps before the first update.
    pub learning_starts: u64,
    /// Steps between rounds of updates.
    pub update_every: u64,
    /// Updates in each round.
    pub gradient_steps: u64,
    /// The share of the way that the target critics move after each update.
    pub target_tau: f64,
    /// The first weight of entropy against reward.
    pub temperature: f64,
    /// The entropy that the temperature aims for, per component of the action.
    pub target_entropy: f64,
    /// The correlation of the exploration noise from one step to the next.
    pub noise_correlation: f64,
    /// Whether inputs are scaled by the mean and deviation of all observations so far.
    pub scale_observations: bool,
    /// Whether rewards are divided by their root mean square so far.
    pub scale_rewards: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hidden: vec![256, 256],
            activation: Activation::Relu,
            batch_size: 64,
            learning_rate: 0.001,
            anneal_steps: 500_000,
            gamma: 0.99,
            n_step: 1,
            replay_size: 1_000_000,
            learning_starts: 5000,
            update_every: 1,
            gradient_steps: 1,
            target_tau: 0.005,
            temperature: 1.0,
            target_entropy: -1.0,
            noise_correlation: 0.0,
            scale_observations: true,
            scale_rewards: true,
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
    scaler: Option<ObservationScaler>,
    replay: Replay,
    noise: CorrelatedNoise,
    exploration: Stream,
    sampling: Stream,
    steps: u64,
    updates: u64,
    /// The actor's, and the second critic's.
    latest_losses: [Option<Stored>; 2],
    latest_entropy: Option<f64>,
    latest_targets: Option<Stored>,
    #[serde(skip)]
    action: Vec<f32>,
}

impl Sac {
    fn new(
        settings: Settings,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Self, SettingError> {
        let bounds = action_bounds(setup.spec, "sac")?;
        let Settings { replay_size, batch_size, n_step, .. } = settings;
        let replay = Replay::new([replay_size, batch_size, n_step], settings.gamma, setup.spec)?;
        limits::learning_rate(settings.learning_rate)?;
        limits::updates(settings.update_every, settings.gradient_steps)?;
        SettingError::unless_share("target_tau", settings.target_tau)?;
        SettingError::unless_in("temperature", settings.temperature, 1e-9..=1e6)?;
        SettingError::unless_in("target_entropy", settings.target_entropy, -20.0..=0.6)?;
        SettingError::unless_in("noise_correlation", settings.noise_correlation, 0.0..=1.0)?;

        let mut encoding = setup.encoding()?;
        let mut build = |inputs, outputs| {
            let layers = MlpConfig::new(inputs, &settings.hidden, outputs);
            networks.build(layers.with_activation(settings.activation), batch_size as u64)
        };
        let actor = build(encoding.width(), 2 * setup.actions())?;
        let optimiser = Adam::new(settings.learning_rate, f64::INFINITY);
        Ok(Self {
            bounds,
            critics: Critic::twins(|| build(encoding.width() + setup.actions(), 1), &optimiser)?,
            optimiser,
            scaler: ObservationScaler::start(settings.scale_observations, setup, &mut encoding),
            actor: Network::new(encoding, actor),
            log_temperature: libm::logf(settings.temperature as f32),
            replay: replay.with_scaled_rewards(settings.scale_rewards),
            noise: CorrelatedNoise::default(),
            exploration: setup.seed.stream(Purpose::Exploration),
            sampling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_losses: [None, None],
            latest_entropy: None,
            latest_targets: None,
            action: Vec::new(),
            settings,
        })
    }

    fn update(&mut self) -> Result<(), Fault> {
        let size = self.bounds.low.len();
        let rows = self.replay.sample(self.settings.batch_size, &mut self.sampling);
        let batch = &self.replay.minibatch(&rows, &self.actor.encoding);
        let (taken, Minibatch { observations, rewards, discounts, next, .. }) =
            (Critic::input(batch), batch);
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
        let rate = annealed(self.settings.learning_rate, self.settings.anneal_steps, self.steps);
        self.optimiser.learning_rate = rate;
        let [first, second] = &self.critics;

        let soft = Soft {
            critics: [&first.target, &second.target],
            observations: next.vectors(),
            noise: &next_noise,
            temperature,
        };
        let targets = soft_target(self.actor.model.forward(next), &soft, rewards, discounts);
        let loss = Critic::learn_twins(
            &mut self.critics,
            &taken,
            &targets,
            [rate, self.settings.target_tau],
        );
        (self.latest_losses[1], self.latest_targets) = (Some(loss), Some(Stored(targets)));

        let soft = Soft {
            critics: self.critics.each_ref().map(|critic| &critic.online),
            observations: observations.vectors(),
            noise: &noise,
            temperature,
        };
        let (loss, entropy, gradient) = (self.actor.model)
            .differentiate_with(|actor| soft_loss(actor.forward(observations), &soft).into());
        self.optimiser.step(&mut self.actor.model, gradient);
        self.latest_losses[0] = Some(Stored(loss));

        let entropy: f32 = Tensor::try_into_scalar(entropy)?;
        let shortfall = self.settings.target_entropy as f32 - entropy / size as f32;
        self.log_temperature += rate as f32 * shortfall.clamp(-1.0, 1.0);
        self.latest_entropy = Some(entropy.into());
        self.updates += 1;
        Ok(())
    }
}

impl Agent for Sac {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let (size, correlation) = (self.bounds.low.len(), self.settings.noise_correlation);
        actions.clear();
        for (env, outputs) in self.actor.outputs(observations)?.enumerate() {
            let noise = self.noise.draw(env, size, correlation, &mut self.exploration);
            let units =
                (0..size).map(|index| squash(outputs[index], outputs[size + index], noise[index]));
            self.action.clear();
            self.bounds.place(units, &mut self.action);
            actions.push(Value::Vector(&self.action));
        }
        Ok(())
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        store(&mut self.replay, step, &self.bounds, &mut self.action);
        self.noise.observe(step);
        if let Some(scaler) = &mut self.scaler {
            scaler.observe([step.observation].into_iter(), &mut self.actor.encoding);
        }
        self.steps += 1;

        if self
            .replay
            .is_due(self.steps, [self.settings.learning_starts, self.settings.update_every])?
        {
            (0..self.settings.gradient_steps).try_for_each(|_| self.update())?;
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
        let problem = "must hold a policy of sac or td3, whose actions are squashed";
        SettingError::unless(matches!(policy.head(), Head::Squash(_)), "init", problem)?;
        self.actor.adopt(policy.network()?, &mut self.scaler, identity)
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &[
            "loss",
            "value_loss",
            "entropy",
            "temperature",
            "mean_value",
            "gradient_norm",
            "learning_rate",
        ]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let [policy_loss, value_loss] = &self.latest_losses;
        let temperature = libm::expf(self.log_temperature).into();
        Ok(vec![
            read_loss(policy_loss)?,
            read_loss(value_loss)?,
            self.latest_entropy,
            Some(temperature),
            self.replay.mean_value(&self.latest_targets)?,
            self.optimiser.gradient_norm()?,
            Some(self.optimiser.learning_rate),
        ])
    }
}
