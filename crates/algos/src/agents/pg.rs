//! Policy gradient, or REINFORCE (Williams, 1992).
//!
//! After each episode, one step of Adam makes each action likelier in proportion to the discounted
//! return that followed it. Only the `value` baseline can stand in for what a time-out cut off.
//! Departures from the paper: Adam, and observations and returns scaled by running statistics.

use bellows_envs::{Batch, Space, Spec, Status, Transition, Value};
use bellows_models::{
    Activation, Adam, HostBatch, HostVec, Model, Stored, distributions::log_prob_and_entropy,
    squared_error,
};
use burn::tensor::{Tensor, activation::softmax};
use serde::{Deserialize, Serialize};

use crate::{
    Actor, ActorConfig, Agent, Algorithm, Fault, Kinds, Masks, Networks, ObservationScaler, Policy,
    SettingError, Setup,
    buffers::slot,
    buffers::{Moments, discounted_returns},
    inputs, limits, read_loss,
};

/// An episode without a step limit may never end, so it is learned from in pieces this long.
const PIECE_STEPS: u64 = 1000;

/// The settings of policy gradient.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// What follows each of them.
    pub activation: Activation,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The discount per step.
    pub gamma: f64,
    /// What is lowered.
    pub loss: Loss,
    /// What is subtracted from the returns.
    pub baseline: Baseline,
    /// The weight of the entropy bonus.
    pub entropy: f64,
    /// The first deviation of a continuous action, where its bounds are -1 and 1.
    pub initial_std: f64,
    /// The longest gradient, by its norm over all parameters. Infinite for no clipping.
    pub max_grad_norm: f64,
    /// Whether inputs are scaled by the mean and deviation of all observations so far.
    pub scale_observations: bool,
}

/// The cost of a step, which its weight multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Loss {
    /// `-log pi(a|s)`.
    Log,
    /// The mean squared difference between the probabilities and the one-hot action.
    Squared,
}

/// How returns become weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Baseline {
    /// Divided by their standard deviation in the episode.
    None,
    /// Less their mean in the episode, and divided likewise.
    Mean,
    /// Divided by their root mean square so far, less a second network's forecast of that.
    Value,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hidden: vec![64],
            activation: Activation::Relu,
            learning_rate: 0.003,
            gamma: 0.99,
            loss: Loss::Log,
            baseline: Baseline::Value,
            entropy: 0.0,
            initial_std: 1.0,
            max_grad_norm: f64::INFINITY,
            scale_observations: true,
        }
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "pg";
    const ABOUT: &'static str = "policy gradient, also called reinforce";
    const ACTIONS: Kinds = Kinds::Any;

    fn build(
        &self,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        limits::learning_rate(self.learning_rate)?;
        SettingError::unless_in("gamma", self.gamma, 0.0..=1.0)?;
        SettingError::unless_in("entropy", self.entropy, 0.0..=100.0)?;
        SettingError::unless_positive("max_grad_norm", self.max_grad_norm)?;
        let can_square = self.loss == Loss::Log || matches!(setup.spec.actions, Space::Discrete(_));
        SettingError::unless(
            can_square,
            "loss",
            "must be `log` for continuous actions, and for several choices",
        )?;
        let piece_steps = (setup.spec.step_limit == Spec::NO_LIMIT).then_some(PIECE_STEPS);
        let rows = piece_steps.unwrap_or(setup.spec.step_limit);
        limits::buffer("env.step_limit", rows, limits::step_bytes(setup.spec))?;

        let Self { hidden, activation, initial_std, .. } = self;
        let config = ActorConfig {
            hidden,
            activation: *activation,
            initial_std: *initial_std,
            memory: 0,
            rows,
        };
        let (mut actor, critic) = Actor::with_critic(&config, setup, networks)?;
        let optimiser = Adam::new(self.learning_rate, self.max_grad_norm);
        let (observations, draws) =
            (Batch::new(&setup.spec.observations), Batch::new(&setup.spec.actions));
        Ok(Box::new(PolicyGradient {
            settings: self.clone(),
            scaler: ObservationScaler::start(
                self.scale_observations,
                setup,
                &mut actor.network.encoding,
            ),
            actor,
            critic: (self.baseline == Baseline::Value).then(|| (critic, optimiser.clone())),
            optimiser,
            returns: Moments::default(),
            episodes: Vec::new(),
            empty_episode: Trajectory { observations, draws, rewards: Vec::new() },
            piece_steps,
            updates: 0,
            latest_loss: None,
            latest_entropy: None,
        }))
    }
}

/// Returns that do not vary, as in an episode of one step, stay as they are: centring would erase them.
fn standardise(returns: &[f32], centre: bool) -> Vec<f32> {
    let moments = Moments::of(returns);
    let mean = if centre && moments.varies() { moments.mean as f32 } else { 0.0 };
    returns.iter().map(|value| (value - mean) / moments.divisor()).collect()
}

/// The sum over an episode of `weight * cost - entropy bonus`.
fn loss(
    outputs: Tensor<2>,
    (actions, choices): (&HostBatch, &[usize]),
    weights: &HostVec,
    settings: &Settings,
) -> Tensor<1> {
    let ([_, columns], device) = (outputs.dims(), outputs.device());
    let [log_probs, entropy] = log_prob_and_entropy(outputs.clone(), actions, choices);
    let costs = match (settings.loss, actions) {
        (Loss::Squared, HostBatch::Indices(taken)) => {
            let one_hot =
                taken.iter().flat_map(|&taken| (0..columns).map(move |a| f32::from(a == taken)));
            let error = softmax(outputs, 1) - HostVec::from_iter(one_hot).matrix(columns, &device);
            error.square().mean_dim(1).reshape([-1])
        }
        _ => -log_probs,
    };
    (costs * weights.tensor(&device) - entropy * settings.entropy).sum()
}

/// An episode so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Trajectory {
    observations: Batch,
    draws: Batch,
    rewards: Vec<f32>,
}

/// A policy-gradient agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct PolicyGradient {
    settings: Settings,
    actor: Actor,
    scaler: Option<ObservationScaler>,
    optimiser: Adam,
    critic: Option<(Model, Adam)>,
    /// Of all returns so far, whose size is the critic's unit.
    returns: Moments,
    /// One for each environment seen so far; later ones start as `empty_episode`.
    episodes: Vec<Trajectory>,
    empty_episode: Trajectory,
    /// The most steps that an update waits for, if the environment has no limit.
    piece_steps: Option<u64>,
    updates: u64,
    latest_loss: Option<Stored>,
    latest_entropy: Option<f64>,
}

impl PolicyGradient {
    /// `cut_at` is the last observation, if the episode timed out or goes on from there.
    fn update(&mut self, episode: &Trajectory, cut_at: Option<Value<'_>>) -> Result<(), Fault> {
        let (gamma, network) = (self.settings.gamma as f32, &mut self.actor.network);
        let device = network.model.device();
        if let Some(scaler) = &mut self.scaler {
            scaler.observe(episode.observations.iter(), &mut network.encoding);
        }
        let input = network.input(episode.observations.iter());

        let weights: HostVec = if let Some((critic, optimiser)) = &mut self.critic {
            let value = |seen| critic.forward(&network.input([seen].into_iter()));
            // Before any return, the critic has no unit.
            let beyond = cut_at
                .filter(|_| !self.returns.is_empty())
                .map(|seen| value(seen).try_into_scalar::<f32>())
                .transpose()?;
            let beyond = beyond.unwrap_or(0.0) * self.returns.size();
            let mut returns = discounted_returns(&episode.rewards, gamma, beyond);
            self.returns.add(returns.iter().copied());
            returns.iter_mut().for_each(|value| *value /= self.returns.size());

            let returns = HostVec::from(returns);
            critic.upload(&[&input, &returns]);
            let forecasts: Vec<f32> = critic.forward(&input).try_into_vec_as()?;
            let targets = returns.tensor(&device);
            let (_, gradient) =
                critic.differentiate(|critic| squared_error(critic.forward(&input), targets));
            optimiser.step(critic, gradient);
            returns.iter().zip(forecasts).map(|(value, forecast)| value - forecast).collect()
        } else {
            let returns = discounted_returns(&episode.rewards, gamma, 0.0);
            standardise(&returns, self.settings.baseline == Baseline::Mean).into()
        };
        let draws = inputs::whole(&episode.draws);
        network.model.upload(&[&input, &draws, &weights]);

        let (masks, draws) =
            (Masks::of(episode.observations.iter()), (&draws, self.actor.choices()));
        let (loss, gradient) = self.actor.network.model.differentiate(|actor| {
            loss(masks.apply(actor.forward(&input)), draws, &weights, &self.settings)
        });
        self.optimiser.step(&mut self.actor.network.model, gradient);
        self.latest_loss = Some(Stored(loss));
        self.latest_entropy = self.actor.take_entropy().or(self.latest_entropy);
        self.updates += 1;
        Ok(())
    }
}

impl Agent for PolicyGradient {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        self.actor.act(observations, actions)
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        let episode = slot(&mut self.episodes, step.env, || self.empty_episode.clone());
        episode.draws.push(self.actor.drawn(step.env)?.0);
        episode.observations.push(step.observation);
        episode.rewards.push(step.reward as f32);
        if step.status == Status::Running && self.piece_steps != Some(episode.rewards.len() as u64)
        {
            return Ok(());
        }
        let episode = std::mem::replace(episode, self.empty_episode.clone());
        self.update(&episode, (step.status != Status::Terminated).then_some(step.next))
    }

    fn abandon_episodes(&mut self) {
        self.episodes.clear();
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
        &["loss", "entropy", "gradient_norm", "action_std"]
            [..3 + usize::from(self.actor.is_continuous())]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let (entropy, norm) = (self.latest_entropy, self.optimiser.gradient_norm()?);
        let action_std = entropy.and_then(|entropy| self.actor.action_std(entropy));
        let values = [read_loss(&self.latest_loss)?, entropy, norm, action_std];
        Ok(values[..self.metric_names().len()].into())
    }
}

#[cfg(test)]
mod tests {
    use bellows_models::{Mlp, MlpConfig};

    use super::*;
    use crate::testing::{agent_for, assert_near, devices, discrete, step};

    #[test]
    fn returns_match_hand_worked_ones() {
        assert_eq!(discounted_returns(&[1.0, 1.0], 0.5, 0.0), [1.5, 1.0]);
        assert_eq!(discounted_returns(&[1.0, 1.0], 0.5, 8.0), [3.5, 5.0]);
        assert_eq!(standardise(&[1.5, 1.0], false), [6.0, 4.0]);
        assert_eq!(standardise(&[1.5, 1.0], true), [1.0, -1.0]);
        assert_eq!(standardise(&[4.0], true), [4.0]);
    }

    #[test]
    fn returns_stay_within_their_episodes() {
        // The first loss is (6 + 4) ln 2 and the second 4 ln 2, as long as the logits stay level.
        let settings = Settings {
            gamma: 0.5,
            learning_rate: 1e-9,
            baseline: Baseline::None,
            hidden: vec![],
            ..Settings::default()
        };
        let (mut agent, mut losses) = (agent_for(&settings, &discrete(1, 2)), Vec::new());
        for (reward, status) in
            [(1.0, Status::Running), (1.0, Status::Terminated), (4.0, Status::Terminated)]
        {
            agent.act(&Batch::Indices(vec![0]), &mut Batch::Indices(Vec::new())).unwrap();
            agent.observe(&step(0, 0, reward, 0, status)).unwrap();
            losses.extend(agent.metrics().unwrap()[0].map(|loss| (loss / 2_f64.ln()).round()));
        }
        assert_eq!(losses, [10.0, 4.0]);
    }

    #[test]
    fn each_step_is_weighted_before_the_sum() {
        for device in devices() {
            let logits =
                Model::from(Mlp::from_values(MlpConfig::new(1, &[], 2), vec![0.0; 4], &device));
            let result = |kind, entropy| {
                let settings = Settings { loss: kind, entropy, ..Settings::default() };
                let (value, gradient) = logits.differentiate(|logits| {
                    let outputs = logits.forward(&HostBatch::Indices(vec![0, 0].into()));
                    loss(
                        outputs,
                        (&HostBatch::Indices(vec![0, 1].into()), &[]),
                        &vec![1.5, 1.0].into(),
                        &settings,
                    )
                });
                [
                    &[value.into_scalar::<f32>()],
                    &gradient.into_tensor().try_into_vec_as::<f32>().unwrap()[2..],
                ]
                .concat()
            };
            assert_near(&result(Loss::Log, 0.0), &[2.5 * 2_f32.ln(), -0.25, 0.25]);
            assert_near(&result(Loss::Log, 0.5), &[1.5 * 2_f32.ln(), -0.25, 0.25]);
            // Each cost is (1 - p)², whose slope by the taken action's logit is -2 p (1 - p)² = -0.25.
            assert_near(&result(Loss::Squared, 0.0), &[0.625, -0.125, 0.125]);
        }
    }
}
