//! Twin delayed deep deterministic policy gradient (Fujimoto et al., 2018).
//!
//! Two critics learn from the lower of their slower copies, at a blurred next action, and the actor
//! less often climbs the first critic. Departures from the paper: observations and rewards are
//! scaled by running statistics, the target critics move after every update, and n-step returns, a
//! falling rate and exploration noise that carries over between steps are on offer.

use bellows_envs::{Batch, Purpose, Stream, Transition, Value};
use bellows_models::{Activation, Adam, HostVec, MlpConfig, Model, Stored, tanh, td_target};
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

/// The settings of TD3. All noise is in units in which the action's bounds are -1 and 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers, of the actor and of each critic.
    pub hidden: Vec<usize>,
    /// What follows each of them.
    pub activation: Activation,
    /// Experiences per update.
    pub batch_size: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The rate falls in a line to a twentieth over this many steps. With 0 it stays.
    pub anneal_steps: u64,
    /// The discount per step.
    pub gamma: f64,
    /// Real rewards in a target, before the target critics take over.
    pub n_step: usize,
    /// Experiences kept for replay.
    pub replay_size: usize,
    /// Steps of random actions before the first update.
    pub learning_starts: u64,
    /// Steps between rounds of updates.
    pub update_every: u64,
    /// Updates in each round.
    pub gradient_steps: u64,
    /// Updates of the critics for each one of the actor.
    pub policy_delay: u64,
    /// The share of the way that a target network moves after each update of its own.
    pub target_tau: f64,
    /// The deviation of the exploration noise.
    pub action_noise: f64,
    /// Its correlation from one step to the next.
    pub noise_correlation: f64,
    /// The deviation of the noise on the next action in a target.
    pub target_noise: f64,
    /// The largest such noise.
    pub target_noise_clip: f64,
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
            learning_rate: 0.0007,
            anneal_steps: 500_000,
            gamma: 0.99,
            n_step: 1,
            replay_size: 1_000_000,
            learning_starts: 10_000,
            update_every: 1,
            gradient_steps: 1,
            policy_delay: 2,
            target_tau: 0.005,
            action_noise: 0.1,
            noise_correlation: 0.0,
            target_noise: 0.2,
            target_noise_clip: 0.5,
            scale_observations: true,
            scale_rewards: true,
        }
    }
}

impl Settings {
    fn check(&self) -> Result<(), SettingError> {
        limits::learning_rate(self.learning_rate)?;
        limits::updates(self.update_every, self.gradient_steps)?;
        SettingError::unless_in("policy_delay", self.policy_delay, 1..=1000)?;
        SettingError::unless_share("target_tau", self.target_tau)?;
        SettingError::unless_in("action_noise", self.action_noise, 0.0..=10.0)?;
        SettingError::unless_in("noise_correlation", self.noise_correlation, 0.0..=1.0)?;
        SettingError::unless_in("target_noise", self.target_noise, 0.0..=10.0)?;
        SettingError::unless_in("target_noise_clip", self.target_noise_clip, 0.0..=10.0)
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "td3";
    const ABOUT: &'static str =
        "twin delayed deterministic policy gradient, for continuous actions";
    const OBSERVATIONS: Kinds = Kinds::Continuous;
    const ACTIONS: Kinds = Kinds::Continuous;

    fn build(
        &self,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        Ok(Box::new(Td3::new(self.clone(), setup, networks)?))
    }
}

/// `r + discount * min Q(s', a')`, for the action `a' = clamp(tanh(outputs) + noise, -1, 1)`.
fn targets(
    critics: [&Model; 2],
    next_outputs: Tensor<2>,
    noise: &HostVec,
    batch: &Minibatch,
) -> Tensor<1> {
    let noise = noise.matrix(next_outputs.dims()[1], &next_outputs.device());
    let input = beside(batch.next.vectors(), (next_outputs.tanh() + noise).clamp(-1.0, 1.0));
    let [first, second] = critics.map(|critic| critic.forward(input.clone()));
    td_target(first.min_pair(second), &batch.rewards, &batch.discounts)
}

/// `-mean Q(s, tanh(outputs))`.
fn actor_loss(critic: &Model, outputs: Tensor<2>, observations: &HostVec) -> Tensor<1> {
    -critic.forward(beside(observations, outputs.tanh())).mean()
}

/// What a critic reads: each observation, followed by its action.
fn beside(observations: &HostVec, actions: Tensor<2>) -> Tensor<2> {
    let seen = observations.matrix(observations.len() / actions.dims()[0], &actions.device());
    Tensor::cat(vec![seen, actions], 1)
}

/// A TD3 agent. Inside it, an action's bounds are -1 and 1.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Td3 {
    settings: Settings,
    bounds: Bounds,
    actor: Network,
    target_actor: Model,
    optimiser: Adam,
    critics: [Critic; 2],
    scaler: Option<ObservationScaler>,
    replay: Replay,
    noise: CorrelatedNoise,
    /// The step up to which actions are random.
    random_steps: u64,
    exploration: Stream,
    sampling: Stream,
    steps: u64,
    updates: u64,
    /// The actor's, and the second critic's.
    latest_losses: [Option<Stored>; 2],
    latest_targets: Option<Stored>,
    #[serde(skip)]
    action: Vec<f32>,
}

impl Td3 {
    fn new(
        settings: Settings,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Self, SettingError> {
        settings.check()?;
        let Settings { replay_size, batch_size, n_step, .. } = settings;
        let replay = Replay::new([replay_size, batch_size, n_step], settings.gamma, setup.spec)?;
        let (bounds, mut encoding) = (action_bounds(setup.spec, "td3")?, setup.encoding()?);
        let mut build = |inputs, outputs| {
            let layers = MlpConfig::new(inputs, &settings.hidden, outputs);
            networks.build(layers.with_activation(settings.activation), batch_size as u64)
        };
        let actor = build(encoding.width(), setup.actions())?;
        let optimiser = Adam::new(settings.learning_rate, f64::INFINITY);
        Ok(Self {
            bounds,
            critics: Critic::twins(|| build(encoding.width() + setup.actions(), 1), &optimiser)?,
            optimiser,
            scaler: ObservationScaler::start(settings.scale_observations, setup, &mut encoding),
            target_actor: actor.clone(),
            actor: Network::new(encoding, actor),
            replay: replay.with_scaled_rewards(settings.scale_rewards),
            noise: CorrelatedNoise::default(),
            random_steps: settings.learning_starts,
            exploration: setup.seed.stream(Purpose::Exploration),
            sampling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_losses: [None, None],
            latest_targets: None,
            action: Vec::new(),
            settings,
        })
    }

    fn update(&mut self) {
        let Settings { batch_size, target_tau, target_noise, target_noise_clip, .. } =
            self.settings;
        let rows = self.replay.sample(batch_size, &mut self.sampling);
        let batch = &self.replay.minibatch(&rows, &self.actor.encoding);
        let blur = |_| {
            let noise = target_noise * f64::from(self.sampling.sample::<f32, _>(StandardNormal));
            noise.clamp(-target_noise_clip, target_noise_clip) as f32
        };
        let noise = HostVec::from_iter((0..batch_size * self.bounds.low.len()).map(blur));
        let (taken, Minibatch { observations, rewards, discounts, next, .. }) =
            (Critic::input(batch), batch);
        self.actor.model.upload(&[observations, &taken, rewards, discounts, next, &noise]);

        let rate = annealed(self.settings.learning_rate, self.settings.anneal_steps, self.steps);
        self.optimiser.learning_rate = rate;
        let [first, second] = &self.critics;
        let slow = [&first.target, &second.target];
        let targets = targets(slow, self.target_actor.forward(next), &noise, batch);
        let loss = Critic::learn_twins(&mut self.critics, &taken, &targets, [rate, target_tau]);
        (self.latest_losses[1], self.latest_targets) = (Some(loss), Some(Stored(targets)));
        self.updates += 1;

        if self.updates.is_multiple_of(self.settings.policy_delay) {
            let (loss, gradient) = self.actor.model.differentiate(|actor| {
                actor_loss(
                    &self.critics[0].online,
                    actor.forward(observations),
                    observations.vectors(),
                )
            });
            self.optimiser.step(&mut self.actor.model, gradient);
            self.target_actor.polyak_update(&self.actor.model, target_tau as f32);
            self.latest_losses[0] = Some(Stored(loss));
        }
    }
}

impl Agent for Td3 {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let Settings { action_noise, noise_correlation, .. } = self.settings;
        actions.clear();
        for (env, outputs) in self.actor.outputs(observations)?.enumerate() {
            let noise =
                self.noise.draw(env, outputs.len(), noise_correlation, &mut self.exploration);
            let unit = |(&output, &noise): (&f32, &f32)| match self.steps < self.random_steps {
                true => tanh(noise),
                false => tanh(output) + action_noise as f32 * noise,
            };
            self.action.clear();
            self.bounds.place(outputs.iter().zip(noise).map(unit), &mut self.action);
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
            (0..self.settings.gradient_steps).for_each(|_| self.update());
        }
        Ok(())
    }

    fn abandon_episodes(&mut self) {
        self.replay.abandon_episodes();
    }

    fn policy(&self) -> Policy {
        let network = self.actor.first_outputs(self.bounds.low.len());
        Policy::from_parts(Body::Network(network), Head::Squash(self.bounds.clone()))
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        let problem = "must hold a policy of sac or td3, whose actions are squashed";
        SettingError::unless(matches!(policy.head(), Head::Squash(_)), "init", problem)?;
        self.actor.adopt(policy.network()?, &mut self.scaler, identity)?;
        (self.target_actor, self.random_steps) = (self.actor.model.clone(), 0);
        Ok(())
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss", "value_loss", "mean_value", "gradient_norm", "learning_rate"]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let [policy_loss, value_loss] = &self.latest_losses;
        Ok(vec![
            read_loss(policy_loss)?,
            read_loss(value_loss)?,
            self.replay.mean_value(&self.latest_targets)?,
            self.optimiser.gradient_norm()?,
            Some(self.optimiser.learning_rate),
        ])
    }
}

#[cfg(test)]
mod tests {
    use bellows_models::{HostBatch, Mlp};

    use super::*;
    use crate::testing::{assert_near, devices};

    #[test]
    fn the_target_and_the_loss_match_a_hand_worked_batch() {
        for device in devices() {
            let linear = |inputs, values: &[f32]| -> Model {
                Mlp::from_values(MlpConfig::new(inputs, &[], 1), values.into(), &device).into()
            };
            // Q1 = s + 2a and Q2 = 2s - a, and the actor's output is 0.
            let (first, second) = (linear(2, &[1.0, 2.0, 0.0]), linear(2, &[2.0, -1.0, 0.0]));
            let actor = linear(1, &[0.0, 0.0]);
            let seen = || HostBatch::Vectors(vec![1.0, 4.0, 9.0].into());
            let batch = Minibatch {
                observations: seen(),
                actions: seen(),
                rewards: vec![1.0; 3].into(),
                discounts: vec![0.5, 0.5, 0.0].into(),
                next: seen(),
                next_masks: Default::default(),
            };
            // The next actions are 0.5 and, clamped, 1. They are worth min(2, 1.5) and min(6, 7).
            let noise = vec![0.5, 3.0, 0.0].into();
            let found = targets([&first, &second], actor.forward(&seen()), &noise, &batch);
            assert_near(&found.try_into_vec_as().unwrap(), &[1.75, 4.0, 1.0]);

            let (loss, gradient) = actor.differentiate(|actor| {
                actor_loss(&first, actor.forward(&seen()), seen().vectors())
            });
            assert_near(&[loss.into_scalar()], &[-14.0 / 3.0]);
            assert_near(&gradient.into_tensor().try_into_vec_as().unwrap(), &[-28.0 / 3.0, -2.0]);
        }
    }
}
