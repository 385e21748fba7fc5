//! Proximal policy optimisation (Schulman et al., 2017).
//!
//! It gathers a rollout, estimates advantages, and takes several passes over it, gaining nothing
//! from moving an action's probability by more than `clip`. Actor and critic are separate networks
//! with an optimiser each. A time-out is not taken for an ending.

use bellows_envs::{Batch, Purpose, Stream, Transition, Value};
use bellows_models::{
    Activation, Adam, HostBatch, HostVec, Model, Stored, Surrogate, squared_error, surrogate_loss,
    threads,
};

use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::{
    Actor, ActorConfig, Agent, Algorithm, Encoding, Fault, Kinds, Network, Networks, Policy,
    SettingError, Setup,
    buffers::{Moments, Rollout},
    inputs, limits, read_loss,
};

/// A component that has hardly varied is not magnified past one over this.
const SMALLEST_INPUT_STD: f64 = 1e-3;
/// An adopted policy's scaling counts as drawn from this many observations.
const ADOPTED_OBSERVATIONS: f64 = 1e6;
/// Values are found for this many observations at a time, which stay in the cache.
const VALUE_ROWS: usize = 300;

/// The settings of PPO.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers, of the actor and of the critic.
    pub hidden: Vec<usize>,
    /// What follows each of them.
    pub activation: Activation,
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
            rollout_size: 2048,
            epochs: 10,
            batch_size: 64,
            learning_rate: 0.0005,
            anneal_steps: 0,
            gamma: 0.99,
            gae_lambda: 0.95,
            clip: 0.2,
            entropy: 0.0,
            initial_std: 1.0,
            max_grad_norm: 0.5,
            scale_observations: true,
            scale_rewards: true,
        }
    }
}

impl Settings {
    fn check(&self) -> Result<(), SettingError> {
        SettingError::unless_in("rollout_size", self.rollout_size, 2..=100_000_000)?;
        SettingError::unless_in("epochs", self.epochs, 1..=1000)?;
        SettingError::unless_in("batch_size", self.batch_size, 1..=limits::MAX_BATCH)?;
        SettingError::unless_holds_batch("rollout_size", self.rollout_size, self.batch_size)?;
        limits::learning_rate(self.learning_rate)?;
        SettingError::unless_in("gamma", self.gamma, 0.0..=1.0)?;
        SettingError::unless_in("gae_lambda", self.gae_lambda, 0.0..=1.0)?;
        SettingError::unless_share("clip", self.clip)?;
        SettingError::unless_in("entropy", self.entropy, 0.0..=100.0)?;
        SettingError::unless_positive("max_grad_norm", self.max_grad_norm)
    }

    fn learning_rate_at(&self, step: u64) -> f64 {
        let fallen =
            if self.anneal_steps == 0 { 0.0 } else { step as f64 / self.anneal_steps as f64 };
        self.learning_rate * (1.0 - 0.95 * fallen.min(1.0))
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
        self.check()?;
        limits::buffer("rollout_size", self.rollout_size as u64, setup.spec)?;
        let Self { hidden, activation, initial_std, .. } = self;
        let rows = self.batch_size as u64;
        let config =
            ActorConfig { hidden, activation: *activation, initial_std: *initial_std, rows };
        let (actor, critic) = Actor::with_critic(&config, setup, networks)?;
        let optimiser = Adam::new(self.learning_rate, self.max_grad_norm);
        let mut agent = Ppo {
            settings: self.clone(),
            actor,
            critic,
            optimisers: [optimiser.clone(), optimiser],
            rollout: Rollout::new(setup.spec),
            observed: Vec::new(),
            returns: Moments::default(),
            running_returns: Vec::new(),
            shuffling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_losses: [None, None],
            latest_entropy: None,
        };
        agent.trust_scaling(1e-4);
        Ok(Box::new(agent))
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
    /// Of each component of the observations.
    observed: Vec<Moments>,
    /// Of the discounted sums of rewards, which `running_returns` holds for each environment.
    returns: Moments,
    running_returns: Vec<f32>,
    shuffling: Stream,
    steps: u64,
    updates: u64,
    latest_losses: [Option<Stored>; 2],
    latest_entropy: Option<f64>,
}

impl Ppo {
    /// Starts the statistics from the present scaling, as if drawn from `count` observations.
    fn trust_scaling(&mut self, count: f64) {
        if let Encoding::Scaled { mean, std, .. } = &self.actor.network.encoding {
            let assume =
                |(&mean, &std): (&f32, &f32)| Moments::assuming(count, mean.into(), std.into());
            self.observed = mean.iter().zip(std).map(assume).collect();
        }
    }

    /// The scaling changes only here, so the policy holds still during a rollout.
    fn rescale(&mut self) {
        if let (true, Encoding::Scaled { mean, std, .. }, Batch::Vectors { size, values }) = (
            self.settings.scale_observations,
            &mut self.actor.network.encoding,
            &self.rollout.observations,
        ) {
            for (index, moments) in self.observed.iter_mut().enumerate() {
                moments.add(values.chunks_exact(*size).map(|seen| seen[index]));
                mean[index] = moments.mean as f32;
                std[index] = moments.std().max(SMALLEST_INPUT_STD) as f32;
            }
        }
        if self.settings.scale_rewards {
            let sums =
                self.rollout.running_returns(self.settings.gamma as f32, &mut self.running_returns);
            self.returns.add(sums.into_iter());
            let divisor = self.returns.divisor();
            self.rollout.rewards.iter_mut().for_each(|reward| *reward /= divisor);
        }
    }

    fn update(&mut self) -> Result<(), Fault> {
        self.rescale();
        self.rollout.cut();
        let (settings, rollout, device) = (&self.settings, &self.rollout, self.critic.device());
        let Network { encoding, model: actor, .. } = &mut self.actor.network;
        let (encoding, critic) = (&*encoding, &mut self.critic);

        let observations =
            Vec::from_iter(rollout.observations.iter().chain(rollout.cut_observations()));
        let values =
            values_of(&observations, encoding, critic, settings.batch_size.max(VALUE_ROWS))?;
        let (values, cut_values) = values.split_at(rollout.len());
        let mut advantages = rollout.advantages(
            values,
            cut_values,
            settings.gamma as f32,
            settings.gae_lambda as f32,
        );
        let returns: Vec<f32> =
            values.iter().zip(&advantages).map(|(value, gain)| value + gain).collect();
        let moments = Moments::of(&advantages);
        let (mean, divisor) = (moments.mean as f32, moments.divisor());
        advantages.iter_mut().for_each(|advantage| *advantage = (*advantage - mean) / divisor);

        let mut order = Vec::from_iter(0..rollout.len());
        let [actor_optimiser, critic_optimiser] = self.optimisers.each_mut().map(|optimiser| {
            optimiser.learning_rate = settings.learning_rate_at(self.steps);
            optimiser
        });
        for _ in 0..settings.epochs {
            order.shuffle(&mut self.shuffling);
            let batches = || {
                let input = |rows| inputs::encoded_rows(encoding, &rollout.observations, rows);
                order.chunks(settings.batch_size).map(move |rows| (rows, input(rows)))
            };
            let teach_actor = |(rows, input): (&[usize], HostBatch)| {
                let actions = &inputs::rows(&rollout.draws, rows);
                let [old_log_probs, advantages] =
                    &[&rollout.log_probs, &advantages].map(|all| select(all, rows));
                actor.upload(&[&input, actions, old_log_probs, advantages]);
                let batch = Surrogate {
                    actions,
                    old_log_probs,
                    advantages,
                    clip: settings.clip as f32,
                    entropy: settings.entropy as f32,
                };
                let (loss, gradient) =
                    actor.differentiate(|actor| surrogate_loss(actor.forward(&input), &batch));
                actor_optimiser.step(actor, gradient);
                Stored(loss)
            };
            let teach_critic = |(rows, input): (&[usize], HostBatch)| {
                let targets = select(&returns, rows);
                critic.upload(&[&input, &targets]);
                let targets = targets.tensor(&device);
                let (loss, gradient) =
                    critic.differentiate(|critic| squared_error(critic.forward(&input), targets));
                critic_optimiser.step(critic, gradient);
                Stored(loss)
            };
            // Neither network reads the other during an epoch.
            self.latest_losses = threads::join(
                || batches().map(teach_actor).last(),
                || batches().map(teach_critic).last(),
            )
            .into();
            self.updates += rollout.len().div_ceil(settings.batch_size) as u64;
        }
        self.latest_entropy = self.actor.take_entropy().or(self.latest_entropy);
        self.rollout.clear();
        Ok(())
    }
}

fn select(values: &[f32], rows: &[usize]) -> HostVec {
    rows.iter().map(|&row| values[row]).collect()
}

/// The critic's value of each observation, found for at most `most_rows` at a time.
fn values_of(
    observations: &[Value<'_>],
    encoding: &Encoding,
    critic: &Model,
    most_rows: usize,
) -> Result<Vec<f32>, Fault> {
    if observations.len() <= most_rows {
        let input = inputs::encoded(encoding, observations.iter().copied());
        return Ok(critic.forward(&input).try_into_vec_as()?);
    }
    let (first, second) = observations.split_at(observations.len() / 2);
    let half = |half| move || values_of(half, encoding, critic, most_rows);
    let (first, second) = threads::join(half(first), half(second));
    Ok([first?, second?].concat())
}

impl Agent for Ppo {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        self.actor.act(observations, actions)
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        let (draw, log_prob) = self.actor.drawn(step.env)?;
        self.rollout.push(step, draw, log_prob);
        self.steps += 1;
        if self.rollout.len() < self.settings.rollout_size { Ok(()) } else { self.update() }
    }

    fn abandon_episodes(&mut self) {
        self.rollout.cut();
    }

    fn policy(&self) -> Policy {
        self.actor.policy()
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        self.trust_scaling(ADOPTED_OBSERVATIONS);
        self.actor.adopt(policy)
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss", "value_loss", "entropy"]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let [policy_loss, value_loss] = &self.latest_losses;
        Ok(vec![read_loss(policy_loss)?, read_loss(value_loss)?, self.latest_entropy])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_falls_to_a_twentieth_and_stays() {
        let settings = Settings { learning_rate: 1.0, anneal_steps: 100, ..Settings::default() };
        let rates = [0, 50, 100, 900].map(|step| settings.learning_rate_at(step) as f32);
        assert_eq!(rates, [1.0, 0.525, 0.05, 0.05]);
        assert_eq!(Settings { anneal_steps: 0, ..settings }.learning_rate_at(900), 1.0);
    }
}
