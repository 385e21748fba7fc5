//! Proximal policy optimisation (Schulman et al., 2017).
//!
//! It gathers a rollout, estimates advantages, and takes several passes over it, gaining nothing
//! from moving an action's probability by more than `clip`. Actor and critic are separate networks
//! with an optimiser each. Departures from the paper: observations, rewards and advantages are scaled
//! by their statistics, the gradient is clipped, and a time-out is not taken for an ending. A log
//! barrier keeps discrete actions from dying out. With `memory`, minibatches are whole sequences.

use bellows_envs::{Batch, Purpose, Status, Stream, Transition};
use bellows_models::{
    Activation, Adam, HostBatch, HostVec, Model, Stored, Surrogate, squared_error, surrogate_loss,
    threads,
};

use serde::{Deserialize, Serialize};

use crate::{
    Actor, ActorConfig, Agent, Algorithm, Fault, Kinds, Masks, Memory, Network, Networks,
    ObservationScaler, Policy, SettingError, Setup, annealed,
    buffers::{Moments, Rollout, Shuffle, Steps},
    inputs, limits, read_loss,
};

/// How far an update has moved the policy is measured on this many of its steps.
const MEASURED_ROWS: usize = 128;

/// The settings of PPO.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers, of the actor and of the critic.
    pub hidden: Vec<usize>,
    /// What follows each of them.
    pub activation: Activation,
    /// The width of a recurrent layer before those, in both networks. 0 for none.
    pub memory: usize,
    /// Steps between updates, summed over the environments.
    pub rollout_size: usize,
    /// Passes over each rollout.
    pub epochs: u64,
    /// Steps in each minibatch.
    pub batch_size: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The rate falls in a line to a twentieth over this many steps. With 0 it stays.
    pub anneal_steps: u64,
    /// The discount per step.
    pub gamma: f64,
    /// How far advantages look ahead: 0 is one step, 1 the whole episode.
    pub gae_lambda: f64,
    /// How far from 1 the ratio of probabilities may still gain.
    pub clip: f64,
    /// The weight of the entropy bonus.
    pub entropy: f64,
    /// More of it for discrete actions, which else stop being tried. It falls as the rate does.
    pub discrete_entropy: f64,
    /// The weight of the mean log-probability of all discrete actions. It falls as the rate does.
    pub log_barrier: f64,
    /// The first deviation of a continuous action, where its bounds are -1 and 1.
    pub initial_std: f64,
    /// The longest gradient of each network. Infinite for no clipping.
    pub max_grad_norm: f64,
    /// Whether inputs are scaled by the mean and deviation of all observations so far.
    pub scale_observations: bool,
    /// Whether rewards are divided by the deviation of their discounted sums so far.
    pub scale_rewards: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hidden: vec![64, 64],
            activation: Activation::Tanh,
            memory: 0,
            rollout_size: 2048,
            epochs: 10,
            batch_size: 64,
            learning_rate: 0.0005,
            anneal_steps: 1_000_000,
            gamma: 0.99,
            gae_lambda: 0.9,
            clip: 0.2,
            entropy: 0.0,
            discrete_entropy: 0.1,
            log_barrier: 0.02,
            initial_std: 0.5,
            max_grad_norm: 0.5,
            scale_observations: true,
            scale_rewards: true,
        }
    }
}

impl Settings {
    fn check(&self) -> Result<(), SettingError> {
        limits::learning_rate(self.learning_rate)?;
        SettingError::unless_in("gamma", self.gamma, 0.0..=1.0)?;
        SettingError::unless_in("gae_lambda", self.gae_lambda, 0.0..=1.0)?;
        SettingError::unless_share("clip", self.clip)?;
        SettingError::unless_in("entropy", self.entropy, 0.0..=100.0)?;
        SettingError::unless_in("discrete_entropy", self.discrete_entropy, 0.0..=100.0)?;
        SettingError::unless_in("log_barrier", self.log_barrier, 0.0..=100.0)?;
        SettingError::unless_positive("max_grad_norm", self.max_grad_norm)
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "ppo";
    const ABOUT: &'static str = "proximal policy optimisation";
    const ACTIONS: Kinds = Kinds::Any;

    fn build(
        &self,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        limits::rollout([self.rollout_size, self.batch_size], self.epochs, setup.spec)?;
        self.check()?;
        let Self { hidden, activation, initial_std, .. } = self;
        let rows = self.batch_size as u64;
        let config = ActorConfig {
            hidden,
            activation: *activation,
            initial_std: *initial_std,
            memory: self.memory,
            rows,
        };
        let (mut actor, critic) = Actor::with_critic(&config, setup, networks)?;
        let optimiser = Adam::new(self.learning_rate, self.max_grad_norm);
        Ok(Box::new(Ppo {
            settings: self.clone(),
            scaler: ObservationScaler::start(
                self.scale_observations,
                setup,
                &mut actor.network.encoding,
            ),
            actor,
            critic_memory: Memory::new(self.memory),
            memories: [(); 2].map(|()| Memory::new(self.memory)),
            critic,
            optimisers: [optimiser.clone(), optimiser],
            rollout: Rollout::new(setup.spec),
            returns: Moments::default(),
            running_returns: Vec::new(),
            shuffling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_losses: [None, None],
            latest_entropy: None,
            latest_fit: None,
        }))
    }
}

/// A PPO agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Ppo {
    settings: Settings,
    actor: Actor,
    critic: Model,
    /// The actor's and the critic's.
    optimisers: [Adam; 2],
    rollout: Rollout,
    /// For each environment.
    #[serde(default)]
    critic_memory: Memory,
    /// For each step of the rollout: the actor's and the critic's.
    #[serde(default)]
    memories: [Memory; 2],
    #[serde(rename = "observed")]
    scaler: Option<ObservationScaler>,
    /// Of the discounted sums of rewards, which `running_returns` holds for each environment.
    returns: Moments,
    running_returns: Vec<f32>,
    shuffling: Stream,
    steps: u64,
    updates: u64,
    latest_losses: [Option<Stored>; 2],
    latest_entropy: Option<f64>,
    latest_fit: Option<Fit>,
}

/// How an update went.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Fit {
    approx_kl: f64,
    clip_fraction: f64,
    /// None if the returns did not vary.
    explained_variance: Option<f64>,
    mean_value: f64,
}

impl Fit {
    /// From the logarithms of the ratios after the update, and the values and returns before it.
    fn of(log_ratios: &[f32], clip: f64, [values, returns]: [&[f32]; 2], unit: f32) -> Self {
        let ratios = log_ratios.iter().map(|&log| (libm::exp(log.into()), f64::from(log)));
        let mean = |sum: f64| sum / log_ratios.len() as f64;
        let mut errors = Moments::default();
        errors.add(returns.iter().zip(values).map(|(real, value)| real - value));
        let returns = Moments::of(returns);
        Self {
            approx_kl: mean(ratios.clone().map(|(ratio, log)| ratio - 1.0 - log).sum()),
            clip_fraction: mean(
                ratios.filter(|(ratio, _)| (ratio - 1.0).abs() > clip).count() as f64
            ),
            explained_variance: returns
                .varies()
                .then(|| 1.0 - (errors.std() / returns.std()).powi(2)),
            mean_value: (returns.mean - errors.mean) * f64::from(unit),
        }
    }
}

impl Ppo {
    fn scale_observations(&mut self) {
        if let Some(scaler) = self.scaler.as_mut().filter(|_| self.settings.scale_observations) {
            scaler.observe(self.rollout.observations.iter(), &mut self.actor.network.encoding);
        }
    }

    /// A rollout is learned from under the scaling that it was played with, so each ratio starts
    /// at 1. Only the first has none yet, and its policy is all but blind to the observations.
    fn update(&mut self) -> Result<(), Fault> {
        let is_first = self
            .scaler
            .as_ref()
            .is_some_and(|scaler| scaler.is_empty(&self.actor.network.encoding));
        if is_first {
            self.scale_observations();
        }
        self.learn()?;
        if !is_first {
            self.scale_observations();
        }
        self.rollout.clear();
        self.memories.iter_mut().for_each(Memory::clear);
        Ok(())
    }

    fn learn(&mut self) -> Result<(), Fault> {
        let gamma = self.settings.gamma as f32;
        let unit = match self.settings.scale_rewards {
            true => self.rollout.scale_rewards(gamma, &mut self.returns, &mut self.running_returns),
            false => 1.0,
        };
        self.rollout.cut();
        let (settings, rollout, device) = (&self.settings, &self.rollout, self.critic.device());
        let fallen = |weight| annealed(weight, settings.anneal_steps, self.steps);
        let bonus = if self.actor.has_numbers() { 0.0 } else { settings.discrete_entropy };
        let choices = &self.actor.choices().to_vec();
        let Network { encoding, model: actor, .. } = &mut self.actor.network;
        let (encoding, critic, [actor_memory, critic_memory]) =
            (&*encoding, &mut self.critic, &self.memories);

        let values = &rollout.outputs(0..rollout.len(), (encoding, critic, critic_memory))?;
        let cut_values = rollout.cut_outputs((encoding, critic, critic_memory))?;
        let mut advantages =
            rollout.advantages(values, &cut_values, gamma, settings.gae_lambda as f32);
        let returns: Vec<f32> =
            values.iter().zip(&advantages).map(|(value, gain)| value + gain).collect();
        let moments = Moments::of(&advantages);
        let (mean, divisor) = (moments.mean as f32, moments.divisor());
        advantages.iter_mut().for_each(|advantage| *advantage = (*advantage - mean) / divisor);

        let [actor_optimiser, critic_optimiser] = self.optimisers.each_mut().map(|optimiser| {
            optimiser.learning_rate = fallen(settings.learning_rate);
            optimiser
        });
        let masks =
            |rows: &[usize]| Masks::of(rows.iter().map(|&row| rollout.observations.get(row)));
        let (mut shuffle, mut minibatches) = (Shuffle::of(rollout, actor_memory), Vec::new());
        for _ in 0..settings.epochs {
            minibatches = shuffle.epoch(settings.batch_size, &mut self.shuffling);
            let batches = || {
                let input = |rows| inputs::encoded_rows(encoding, &rollout.observations, rows);
                minibatches.iter().map(move |steps| (steps, input(&steps.rows)))
            };
            let teach_actor = |(steps @ Steps { rows, .. }, input): (&Steps, HostBatch)| {
                let actions = &inputs::rows(&rollout.draws, rows);
                let [old_log_probs, advantages] =
                    &[&rollout.log_probs, &advantages].map(|all| inputs::select(all, rows));
                actor.upload(&[&input, actions, old_log_probs, advantages]);
                let batch = Surrogate {
                    actions,
                    choices,
                    old_log_probs,
                    advantages,
                    clip: settings.clip as f32,
                    entropy: (settings.entropy + fallen(bonus)) as f32,
                    log_barrier: fallen(settings.log_barrier) as f32,
                };
                let (loss, gradient) = actor.differentiate(|actor| {
                    surrogate_loss(
                        masks(rows).apply(steps.forward(actor, &input, actor_memory)),
                        &batch,
                    )
                });
                actor_optimiser.step(actor, gradient);
                Stored(loss)
            };
            let teach_critic = |(steps, input): (&Steps, HostBatch)| {
                let targets = inputs::select(&returns, &steps.rows);
                critic.upload(&[&input, &targets]);
                let targets = targets.tensor(&device);
                let (loss, gradient) = critic.differentiate(|critic| {
                    squared_error(steps.forward(critic, &input, critic_memory), targets)
                });
                critic_optimiser.step(critic, gradient);
                Stored(loss)
            };
            // Neither network reads the other during an epoch.
            self.latest_losses = threads::join(
                || batches().map(teach_actor).last(),
                || batches().map(teach_critic).last(),
            )
            .into();
            self.updates += minibatches.len() as u64;
        }

        let rows = minibatches.iter().flat_map(|steps| &steps.rows).copied();
        let log_ratios = self.log_ratios(&Vec::from_iter(rows.take(MEASURED_ROWS)))?;
        self.latest_fit = Some(Fit::of(&log_ratios, self.settings.clip, [values, &returns], unit));
        self.latest_entropy = self.actor.take_entropy().or(self.latest_entropy);
        Ok(())
    }

    /// How much likelier the draws of these steps have become.
    fn log_ratios(&self, rows: &[usize]) -> Result<Vec<f32>, Fault> {
        let (Network { encoding, model, .. }, rollout) = (&self.actor.network, &self.rollout);
        let outputs =
            rollout.outputs(rows.iter().copied(), (encoding, model, &self.memories[0]))?;
        let outputs = HostVec::from(outputs).matrix(model.outputs(), &model.device());
        let masks = Masks::of(rows.iter().map(|&row| rollout.observations.get(row)));
        let [log_probs, _] =
            self.actor.log_prob_and_entropy(outputs, &inputs::rows(&rollout.draws, rows), &masks);
        let log_probs: Vec<f32> = log_probs.try_into_vec_as()?;
        Ok(log_probs.iter().zip(rows).map(|(new, &row)| new - rollout.log_probs[row]).collect())
    }
}

impl Agent for Ppo {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        if self.critic_memory.is_used() {
            let (input, states) = (
                self.actor.network.input(observations.iter()),
                self.critic_memory.advance(observations.len()),
            );
            self.critic.step(input.rows(), states, &mut Vec::new())?;
        }
        self.actor.act(observations, actions)
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        let (draw, log_prob) = self.actor.drawn(step.env)?;
        self.rollout.push(step, draw, log_prob);
        for (latest, all) in
            [&mut self.actor.memory, &mut self.critic_memory].into_iter().zip(&mut self.memories)
        {
            latest.record(step.env, step.status != Status::Running, all);
        }
        self.steps += 1;
        if self.rollout.len() < self.settings.rollout_size { Ok(()) } else { self.update() }
    }

    fn abandon_episodes(&mut self) {
        self.rollout.cut();
        self.actor.memory.clear();
        self.critic_memory.clear();
    }

    fn policy(&self) -> Policy {
        self.actor.policy()
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        self.actor.adopt(policy, &mut self.scaler)
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        let all = &[
            "loss",
            "value_loss",
            "entropy",
            "approx_kl",
            "clip_fraction",
            "explained_variance",
            "mean_value",
            "gradient_norm",
            "learning_rate",
            "action_std",
        ];
        &all[..all.len() - usize::from(!self.actor.is_continuous())]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let ([policy_loss, value_loss], fit) = (&self.latest_losses, self.latest_fit);
        let values = [
            read_loss(policy_loss)?,
            read_loss(value_loss)?,
            self.latest_entropy,
            fit.map(|fit| fit.approx_kl),
            fit.map(|fit| fit.clip_fraction),
            fit.and_then(|fit| fit.explained_variance),
            fit.map(|fit| fit.mean_value),
            self.optimisers[0].gradient_norm()?,
            Some(self.optimisers[0].learning_rate),
            self.latest_entropy.and_then(|entropy| self.actor.action_std(entropy)),
        ];
        Ok(values[..self.metric_names().len()].into())
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{CartPole, Env};

    use super::*;
    use crate::testing::{agent_for, assert_near};

    #[test]
    fn the_fit_matches_a_hand_worked_one() {
        let fit = Fit::of(&[0.0, 2_f32.ln()], 0.2, [&[1.0, 3.0], &[0.0, 4.0]], 10.0);
        let found =
            [fit.approx_kl, fit.clip_fraction, fit.explained_variance.unwrap(), fit.mean_value];
        assert_near(&found.map(|value| value as f32), &[(1.0 - 2_f32.ln()) / 2.0, 0.5, 0.75, 20.0]);
    }

    #[test]
    fn every_ratio_starts_at_1_while_the_scaling_drifts() {
        // The rate is too small to move a weight, so only the scaling could change a ratio.
        let settings = Settings { rollout_size: 64, learning_rate: 1e-30, ..Settings::default() };
        let mut agent = agent_for(&settings, &CartPole::default().spec());
        let mut actions = Batch::Indices(Vec::new());
        for step in 0..3 * 64 {
            let seen = Batch::Vectors { size: 4, values: vec![(step * step) as f32; 4] };
            agent.act(&seen, &mut actions).unwrap();
            let (observation, action, status) = (seen.get(0), actions.get(0), Status::Running);
            let step =
                Transition { env: 0, observation, action, reward: 1.0, next: observation, status };
            agent.observe(&step).unwrap();
        }
        assert!(agent.metrics().unwrap()[3].unwrap() < 1e-12);
    }
}
