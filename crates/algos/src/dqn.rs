//! Deep Q-learning (Mnih et al., 2015).
//!
//! A network learns action values from replayed experience, against targets from a slower copy of
//! itself. Departures from the paper: a multilayer perceptron, Adam in place of RMSProp, n-step
//! returns, rewards left unclipped, and a time-out is not taken for an ending.

use bellows_envs::{Batch, Purpose, Space, Stream, Transition, Value};
use bellows_models::{Adam, Device, Mlp, Penalty, Widths, td_loss, td_target};
use burn::tensor::{Tensor, TensorData};
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Encoding, Epsilon, Fault, Policy, SettingError, Setup,
    exploration::epsilon_greedy, n_step::NStep, replay::Replay,
};

/// The settings of DQN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// Experiences per update.
    pub batch_size: usize,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The discount per step.
    pub gamma: f64,
    /// Real rewards in a target, before the target network takes over.
    pub n_step: usize,
    /// The penalty on the error.
    pub loss: Penalty,
    /// The longest gradient, by its norm over all parameters. Infinite for no clipping.
    pub max_grad_norm: f64,
    /// Experiences kept for replay.
    pub replay_size: usize,
    /// Steps before the first update.
    pub learning_starts: u64,
    /// Steps between updates.
    pub update_every: u64,
    /// Steps between moves of the target network.
    pub target_every: u64,
    /// The share of the way that the target network then moves: 1 copies.
    pub target_tau: f64,
    /// The chance of a random action.
    pub epsilon: Epsilon,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hidden: vec![64, 64],
            batch_size: 64,
            learning_rate: 0.001,
            gamma: 0.99,
            n_step: 1,
            loss: Penalty::Huber,
            max_grad_norm: f64::INFINITY,
            replay_size: 50_000,
            learning_starts: 100,
            update_every: 1,
            target_every: 100,
            target_tau: 1.0,
            epsilon: Epsilon { start: 1.0, end: 0.1, steps: 10_000 },
        }
    }
}

impl Settings {
    fn check(&self) -> Result<(), SettingError> {
        SettingError::unless(self.hidden.len() <= 8, "hidden", "may have at most 8 layers")?;
        for &width in &self.hidden {
            SettingError::unless_in("hidden", width, 1..=4096)?;
        }
        SettingError::unless_in("batch_size", self.batch_size, 1..=16_384)?;
        SettingError::unless_positive("learning_rate", self.learning_rate)?;
        SettingError::unless_in("learning_rate", self.learning_rate, 0.0..=1.0)?;
        SettingError::unless_in("gamma", self.gamma, 0.0..=1.0)?;
        SettingError::unless_in("n_step", self.n_step, 1..=1000)?;
        SettingError::unless_positive("max_grad_norm", self.max_grad_norm)?;
        SettingError::unless_in("replay_size", self.replay_size, 1..=100_000_000)?;
        let too_small = format_args!(
            "({}) is smaller than `batch_size` ({})",
            self.replay_size, self.batch_size
        );
        SettingError::unless(self.replay_size >= self.batch_size, "replay_size", too_small)?;
        SettingError::unless_positive("update_every", self.update_every as f64)?;
        SettingError::unless_positive("target_every", self.target_every as f64)?;
        SettingError::unless_positive("target_tau", self.target_tau)?;
        SettingError::unless_in("target_tau", self.target_tau, 0.0..=1.0)?;
        self.epsilon.check()
    }
}

impl Algorithm for Settings {
    fn agent(&self, setup: &Setup<'_>) -> Result<Box<dyn Agent>, SettingError> {
        Ok(Box::new(Dqn::new(self.clone(), setup)?))
    }
}

/// Experiences, a row each, as the networks read them.
struct Minibatch {
    observations: Tensor<2>,
    actions: Vec<usize>,
    rewards: Vec<f32>,
    discounts: Vec<f32>,
    next: Tensor<2>,
}

/// `penalty(Q(s, a) - (r + discount * max_a' Q_target(s', a')))`, averaged over the batch.
fn loss(online: &Mlp, target: &Mlp, batch: Minibatch, penalty: Penalty) -> Tensor<1> {
    let targets = td_target(target.forward(batch.next), &batch.rewards, &batch.discounts);
    td_loss(online.forward(batch.observations), &batch.actions, targets, penalty)
}

/// A DQN agent.
#[derive(Clone, Debug)]
pub struct Dqn {
    settings: Settings,
    device: Device,
    online: Policy,
    target: Mlp,
    optimiser: Adam,
    replay: Replay,
    /// One for each environment seen so far; later ones start as `empty_window`.
    windows: Vec<NStep>,
    empty_window: NStep,
    exploration: Stream,
    sampling: Stream,
    steps: u64,
    updates: u64,
    /// Left on the device until a log asks for it.
    latest_loss: Option<Tensor<1>>,
}

impl Dqn {
    /// An untrained agent.
    pub fn new(settings: Settings, setup: &Setup<'_>) -> Result<Self, SettingError> {
        settings.check()?;
        let Space::Discrete(actions) = setup.spec.actions else {
            return Err(SettingError {
                key: "env.id",
                problem: "must have discrete actions for dqn".into(),
            });
        };
        let encoding = Encoding::new(&setup.spec.observations, setup.scaling)?;
        let widths = Widths::new(encoding.width(), &settings.hidden, actions);
        let network = Mlp::new(widths, &mut setup.seed.stream(Purpose::Weights), setup.device);
        Ok(Self {
            device: setup.device.clone(),
            online: Policy::new(encoding, network.clone()),
            target: network,
            optimiser: Adam::new(settings.learning_rate, settings.max_grad_norm),
            replay: Replay::new(settings.replay_size, setup.spec),
            windows: Vec::new(),
            empty_window: NStep::new(settings.n_step, settings.gamma, setup.spec),
            exploration: setup.seed.stream(Purpose::Exploration),
            sampling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_loss: None,
            settings,
        })
    }

    fn sample(&mut self) -> Minibatch {
        let (rows, encoding) = (self.settings.batch_size, self.online.encoding());
        let [mut observations, mut next] =
            [(); 2].map(|()| Vec::with_capacity(rows * encoding.width()));
        let [mut rewards, mut discounts] = [(); 2].map(|()| Vec::with_capacity(rows));
        let mut actions = Vec::with_capacity(rows);
        for _ in 0..rows {
            let experience = self.replay.sample(&mut self.sampling);
            encoding.append(experience.observation, &mut observations);
            encoding.append(experience.next, &mut next);
            actions.push(experience.action.index());
            rewards.push(experience.reward);
            discounts.push(experience.discount);
        }
        let upload = |inputs| {
            Tensor::from_data(TensorData::new(inputs, [rows, encoding.width()]), &self.device)
        };
        Minibatch {
            observations: upload(observations),
            actions,
            rewards,
            discounts,
            next: upload(next),
        }
    }

    fn update(&mut self) {
        let batch = self.sample();
        let network = &mut self.online.network;
        let (loss, gradient) =
            network.differentiate(|online| loss(online, &self.target, batch, self.settings.loss));
        self.optimiser.step(network, gradient);
        self.latest_loss = Some(loss);
        self.updates += 1;
    }
}

impl Agent for Dqn {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let epsilon = self.settings.epsilon.at(self.steps);
        actions.clear();
        for values in self.online.scores(observations)? {
            actions.push(Value::Index(epsilon_greedy(values, epsilon, &mut self.exploration)));
        }
        Ok(())
    }

    fn observe(&mut self, transition: &Transition<'_>) -> Result<(), Fault> {
        if transition.env >= self.windows.len() {
            self.windows.resize(transition.env + 1, self.empty_window.clone());
        }
        self.windows[transition.env].push(transition, |experience| self.replay.push(experience));
        self.steps += 1;

        let warmed_up = self.steps > self.settings.learning_starts && !self.replay.is_empty();
        if warmed_up && self.steps.is_multiple_of(self.settings.update_every) {
            self.update();
        }
        if self.steps.is_multiple_of(self.settings.target_every) {
            self.target.approach(&self.online.network, self.settings.target_tau as f32);
        }
        Ok(())
    }

    fn policy(&self) -> Policy {
        self.online.clone()
    }

    fn updates(&self) -> u64 {
        self.updates
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss", "epsilon"]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let loss = self.latest_loss.clone().map(Tensor::try_into_scalar::<f32>).transpose()?;
        Ok(vec![loss.map(f64::from), Some(self.settings.epsilon.at(self.steps))])
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{CartPole, Env, Group, Seed};
    use bellows_models::Backend;

    use super::*;
    use crate::Scaling;

    #[test]
    fn the_loss_matches_a_hand_worked_batch() {
        for backend in Backend::built() {
            let device = backend.open().unwrap().device;
            let linear =
                |values: [f32; 4]| Mlp::from_values(Widths::new(1, &[], 2), values.into(), &device);
            // Q(s) = (s, 2s) and Q_target(s) = (3s, 1).
            let (online, target) = (linear([1.0, 2.0, 0.0, 0.0]), linear([3.0, 0.0, 0.0, 1.0]));
            let batch = || Minibatch {
                observations: Tensor::from_data([[1.0], [1.5]], &device),
                actions: vec![1, 0],
                rewards: vec![1.0, 1.0],
                discounts: vec![0.5, 0.0],
                next: Tensor::from_data([[2.0], [100.0]], &device),
            };
            // The errors are 2 - (1 + 0.5 * 6) = -2, and 1.5 - 1 = 0.5.
            let value = |penalty| loss(&online, &target, batch(), penalty).into_scalar::<f32>();
            assert_eq!(value(Penalty::Squared), (4.0 + 0.25) / 2.0, "{backend}");
            assert_eq!(value(Penalty::Huber), (1.5 + 0.125) / 2.0, "{backend}");
        }
    }

    #[test]
    fn the_target_network_keeps_its_own_schedule() {
        let device = Backend::cpu().open().unwrap().device;
        let settings = Settings {
            hidden: vec![4],
            update_every: 10,
            target_every: 501,
            ..Settings::default()
        };
        let spec = CartPole::default().spec();
        let setup =
            Setup { spec: &spec, scaling: &Scaling::default(), seed: Seed(0), device: &device };
        let mut agent = Dqn::new(settings, &setup).unwrap();
        let mut envs = Group::start(&|| Box::new(CartPole::default()), 1, Seed(0)).unwrap();

        let mut copied_at = Vec::new();
        for step in 1..=5010 {
            let before = agent.target.values().unwrap();
            agent.observe(&envs.step(0, Value::Index(step % 2)).unwrap().0).unwrap();
            if agent.target.values().unwrap() != before {
                assert_eq!(agent.target.values().unwrap(), agent.online.network.values().unwrap());
                copied_at.push(step);
            }
        }
        assert_eq!(copied_at, (1..=10).map(|copy| copy * 501).collect::<Vec<_>>());
        assert_eq!(agent.updates(), (5010 - 100) / 10);
    }
}
