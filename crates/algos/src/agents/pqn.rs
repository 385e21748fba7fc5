//! The parallelised Q-network (Gallici et al., 2024).
//!
//! Q-learning from many environments at once, with no replay and no target network: LayerNorm keeps
//! it stable, and Q(lambda) returns carry rewards back through each rollout. Departures from the
//! paper: Adam in place of RAdam, observations and rewards scaled by running statistics, and a
//! time-out is not taken for an ending. With `memory`, minibatches are whole sequences.

use bellows_envs::{Batch, Purpose, Status, Stream, Transition, Value};
use bellows_models::{Adam, HostVec, MlpConfig, Penalty, Stored, TrunkConfig, td_loss};
use bellows_policy::apply_mask;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Body, Epsilon, Fault, Head, Kinds, Memory, Network, Networks,
    ObservationScaler, Policy, SettingError, Setup,
    acting::network::identity,
    annealed,
    buffers::{Moments, Rollout, Shuffle},
    epsilon_greedy, inputs, limits, read_loss,
};

/// The last layer starts this much smaller, so that the first targets are not mostly noise.
const OUTPUT_GAIN: f32 = 0.1;

/// The settings of PQN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers, each with LayerNorm and ReLU.
    pub hidden: Vec<usize>,
    /// The width of a recurrent layer after those. 0 for none.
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
    /// How far targets look ahead: 0 is one step, 1 the rest of the rollout.
    pub q_lambda: f64,
    /// The longest gradient. Infinite for no clipping.
    pub max_grad_norm: f64,
    /// The chance of a random action.
    pub epsilon: Epsilon,
    /// Whether inputs are scaled by the statistics of all observations so far.
    pub scale_observations: bool,
    /// Whether rewards are divided by the deviation of their discounted sums so far.
    pub scale_rewards: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hidden: vec![128, 128],
            memory: 0,
            rollout_size: 1024,
            epochs: 2,
            batch_size: 128,
            learning_rate: 0.001,
            anneal_steps: 5_000_000,
            gamma: 0.99,
            q_lambda: 0.65,
            max_grad_norm: 10.0,
            epsilon: Epsilon { start: 1.0, end: 0.02, steps: 500_000 },
            scale_observations: true,
            scale_rewards: true,
        }
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "pqn";
    const ABOUT: &'static str = "Q-learning from many environments, without replay";
    const ACTIONS: Kinds = Kinds::Discrete;

    fn build(
        &self,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        limits::rollout([self.rollout_size, self.batch_size], self.epochs, setup.spec)?;
        limits::learning_rate(self.learning_rate)?;
        SettingError::unless_in("gamma", self.gamma, 0.0..=1.0)?;
        SettingError::unless_in("q_lambda", self.q_lambda, 0.0..=1.0)?;
        SettingError::unless_positive("max_grad_norm", self.max_grad_norm)?;
        self.epsilon.check()?;

        let (mut encoding, dense, memory) = (setup.encoding()?, self.hidden.clone(), self.memory);
        let trunk = TrunkConfig { dense, is_normalised: true, memory, ..TrunkConfig::default() };
        let layers = MlpConfig::new(encoding.width(), &[], setup.actions());
        let model = networks.build_behind(trunk, layers, self.batch_size as u64)?;
        let gain = if model.has_fixed_head() { 1.0 } else { OUTPUT_GAIN };
        Ok(Box::new(Pqn {
            settings: self.clone(),
            scaler: ObservationScaler::start(self.scale_observations, setup, &mut encoding),
            network: Network::new(encoding, model).with_outputs_times(gain),
            optimiser: Adam::new(self.learning_rate, self.max_grad_norm),
            rollout: Rollout::new(setup.spec),
            latest_values: Vec::new(),
            values: Vec::new(),
            latest_memory: Memory::new(memory),
            memory: Memory::new(memory),
            returns: Moments::default(),
            running_returns: Vec::new(),
            unit: 1.0,
            is_adopted: false,
            exploration: setup.seed.stream(Purpose::Exploration),
            shuffling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_loss: None,
            mean_value: None,
        }))
    }
}

/// A PQN agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Pqn {
    settings: Settings,
    network: Network,
    optimiser: Adam,
    scaler: Option<ObservationScaler>,
    rollout: Rollout,
    /// The best action's value as each environment last acted, and at each step of the rollout.
    latest_values: Vec<f32>,
    values: Vec<f32>,
    /// Likewise, the network's states.
    latest_memory: Memory,
    memory: Memory,
    /// Of the discounted sums of rewards, which `running_returns` holds for each environment.
    returns: Moments,
    running_returns: Vec<f32>,
    /// What a value of 1 in the network stands for.
    unit: f32,
    /// Whether the network still gives an adopted policy's values, in the task's own units.
    is_adopted: bool,
    exploration: Stream,
    shuffling: Stream,
    steps: u64,
    updates: u64,
    latest_loss: Option<Stored>,
    mean_value: Option<f64>,
}

fn best(values: &[f32]) -> f32 {
    values.iter().copied().fold(f32::NEG_INFINITY, f32::max)
}

/// `G[t] = r[t] + gamma * ((1 - lambda) * max Q(s[t + 1]) + lambda * G[t + 1])`, which is the best
/// value plus its generalised advantage.
fn lambda_returns(
    rollout: &Rollout,
    [values, cut_values]: [&[f32]; 2],
    gamma: f32,
    lambda: f32,
) -> Vec<f32> {
    let advantages = rollout.advantages(values, cut_values, gamma, lambda);
    values.iter().zip(advantages).map(|(value, advantage)| value + advantage).collect()
}

impl Pqn {
    fn scale_rewards(&mut self) {
        let gamma = self.settings.gamma as f32;
        self.unit = self.rollout.scale_rewards(gamma, &mut self.returns, &mut self.running_returns);
        // Until a first reward, the unit is the task's.
        if self.is_adopted && self.unit != 1.0 {
            (self.network, self.is_adopted) =
                (self.network.with_outputs_times(self.unit.recip()), false);
            self.values
                .iter_mut()
                .chain(&mut self.latest_values)
                .for_each(|value| *value /= self.unit);
        }
    }

    fn update(&mut self) -> Result<(), Fault> {
        if self.settings.scale_rewards {
            self.scale_rewards();
        }
        self.rollout.cut();
        let (settings, rollout, memory) = (&self.settings, &self.rollout, &self.memory);
        let Network { encoding, model, .. } = &mut self.network;

        let mut cut_outputs = rollout.cut_outputs((encoding, model, memory))?;
        let cut_rows =
            cut_outputs.chunks_exact_mut(model.outputs()).zip(rollout.cut_observations());
        let cut_values = Vec::from_iter(cut_rows.map(|(values, next)| {
            apply_mask(values, next.mask().unwrap_or_default());
            best(values)
        }));
        let (gamma, lambda) = (settings.gamma as f32, settings.q_lambda as f32);
        let targets = lambda_returns(rollout, [&self.values, &cut_values], gamma, lambda);
        self.mean_value = Some(Moments::of(&targets).mean * f64::from(self.unit));

        if let Some(scaler) = &mut self.scaler {
            scaler.observe(rollout.observations.iter(), encoding);
        }
        self.optimiser.learning_rate =
            annealed(settings.learning_rate, settings.anneal_steps, self.steps);
        let mut shuffle = Shuffle::of(rollout, memory);
        for _ in 0..settings.epochs {
            for steps in shuffle.epoch(settings.batch_size, &mut self.shuffling) {
                let input = inputs::encoded_rows(encoding, &rollout.observations, &steps.rows);
                let actions = HostVec::from_iter(
                    steps.rows.iter().map(|&row| rollout.draws.get(row).index()),
                );
                let targets = inputs::select(&targets, &steps.rows);
                model.upload(&[&input, &actions, &targets]);
                let targets = targets.tensor(&model.device());
                let (loss, gradient) = model.differentiate(|model| {
                    td_loss(
                        steps.forward(model, &input, memory),
                        &actions,
                        targets,
                        None,
                        Penalty::Squared,
                    )
                });
                self.optimiser.step(model, gradient);
                self.latest_loss = Some(Stored(loss));
                self.updates += 1;
            }
        }
        self.rollout.clear();
        self.values.clear();
        self.memory.clear();
        Ok(())
    }
}

impl Agent for Pqn {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let epsilon = self.settings.epsilon.at(self.steps);
        actions.clear();
        self.latest_values.clear();
        for values in
            self.network.step(observations, self.latest_memory.advance(observations.len()))?
        {
            actions.push(Value::Index(epsilon_greedy(values, epsilon, &mut self.exploration)));
            self.latest_values.push(best(values));
        }
        Ok(())
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        self.values.push(*self.latest_values.get(step.env).ok_or(Fault::NotAsked(step.env))?);
        self.rollout.push(step, step.action, 0.0);
        self.latest_memory.record(step.env, step.status != Status::Running, &mut self.memory);
        self.steps += 1;
        if self.rollout.len() < self.settings.rollout_size { Ok(()) } else { self.update() }
    }

    fn abandon_episodes(&mut self) {
        self.rollout.cut();
        self.latest_memory.clear();
    }

    fn policy(&self) -> Policy {
        Policy::from_parts(Body::Network(self.network.with_outputs_times(self.unit)), Head::Argmax)
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        self.is_adopted = true;
        self.network.adopt(policy.network()?, &mut self.scaler, identity)
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss", "epsilon", "mean_value", "gradient_norm", "learning_rate"]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        Ok(vec![
            read_loss(&self.latest_loss)?,
            Some(self.settings.epsilon.at(self.steps)),
            self.mean_value,
            self.optimiser.gradient_norm()?,
            Some(self.optimiser.learning_rate),
        ])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{discrete, step};

    #[test]
    fn targets_bootstrap_from_the_next_states() {
        let mut rollout = Rollout::new(&discrete(3, 1));
        for from in 0..2 {
            rollout.push(&step(from, 0, 1.0, from + 1, Status::Running), Value::Index(0), 0.0);
        }
        rollout.cut();
        assert_eq!(lambda_returns(&rollout, [&[100.0, 2.0], &[4.0]], 0.5, 0.5), [2.25, 3.0]);
    }
}
