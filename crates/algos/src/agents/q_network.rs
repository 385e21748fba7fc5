//! Q-learning with one linear layer in place of the table.
//!
//! After each step it takes one step of plain gradient descent on the squared error of that step
//! alone: no replay and no target network, which are what DQN adds. A terminal state is worth 0.
//! Observations that it scales itself get a bias, since they are centred, and a step that is divided
//! by the input's squared length, so that it never overshoots.

use bellows_envs::{Batch, Purpose, Status, Stream, Transition, Value};
use bellows_models::{
    HostBatch, HostVec, Mlp, MlpConfig, Penalty, Sgd, Stored, td_loss, td_target,
};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Body, Fault, Head, Kinds, Masks, Network, Networks, ObservationScaler,
    Policy, SettingError, Setup, acting::network::identity, epsilon_greedy, inputs, limits,
    read_loss,
};

/// The settings of the Q-network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The step size of gradient descent.
    pub learning_rate: f64,
    /// The discount per step.
    pub gamma: f64,
    /// Weights start uniform between this and 0.01 more.
    pub initial_value: f64,
    /// The chance of a random action.
    pub epsilon: Hyperbola,
    /// Whether inputs are scaled by the mean and deviation of all observations so far.
    pub scale_observations: bool,
}

/// A chance that is `start / (1 + i / halving)` after episode `i`, counted from 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hyperbola {
    /// The chance at first.
    pub start: f64,
    /// The episodes after which it has halved.
    pub halving: f64,
}

impl Hyperbola {
    fn after(self, finished_episodes: u64) -> f64 {
        self.start / (1.0 + finished_episodes.saturating_sub(1) as f64 / self.halving)
    }
}

impl Default for Settings {
    fn default() -> Self {
        let epsilon = Hyperbola { start: 0.1, halving: 500.0 };
        Self {
            learning_rate: 0.05,
            gamma: 0.99,
            initial_value: 0.0,
            epsilon,
            scale_observations: true,
        }
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "q-network";
    const ABOUT: &'static str = "Q-learning on one linear layer";
    const ACTIONS: Kinds = Kinds::Discrete;
    const TAKES_MODULES: bool = false;

    fn build(
        &self,
        setup: &Setup<'_>,
        _: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        limits::learning_rate(self.learning_rate)?;
        SettingError::unless_in("gamma", self.gamma, 0.0..=1.0)?;
        SettingError::unless_in("initial_value", self.initial_value, -1e9..=1e9)?;
        SettingError::unless_in("epsilon.start", self.epsilon.start, 0.0..=1.0)?;
        SettingError::unless_positive("epsilon.halving", self.epsilon.halving)?;
        let actions = setup.actions();
        let mut encoding = setup.encoding()?;
        limits::layers(&MlpConfig::new(encoding.width(), &[], actions), 1)?;

        let scaler = ObservationScaler::start(self.scale_observations, setup, &mut encoding);
        let (mut stream, first) = (setup.seed.stream(Purpose::Weights), self.initial_value as f32);
        let mut noise = || stream.random_range(0.0..0.01);
        let layer = if scaler.is_some() {
            let weights = (0..encoding.width() * actions).map(|_| noise());
            let values = weights.chain(vec![first; actions]).collect();
            Mlp::from_values(MlpConfig::new(encoding.width(), &[], actions), values, setup.device)
        } else {
            Mlp::linear([encoding.width(), actions], |_, _| first + noise(), setup.device)
        };
        Ok(Box::new(QNetwork {
            settings: self.clone(),
            scaler,
            network: Network::new(encoding, layer),
            exploration: setup.seed.stream(Purpose::Exploration),
            steps: 0,
            episodes: 0,
            latest_loss: None,
        }))
    }
}

/// A Q-network agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct QNetwork {
    settings: Settings,
    network: Network,
    scaler: Option<ObservationScaler>,
    exploration: Stream,
    steps: u64,
    episodes: u64,
    latest_loss: Option<Stored>,
}

impl Agent for QNetwork {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let epsilon = self.settings.epsilon.after(self.episodes);
        actions.clear();
        for values in self.network.outputs(observations)? {
            actions.push(Value::Index(epsilon_greedy(values, epsilon, &mut self.exploration)));
        }
        Ok(())
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        let discount = if step.status == Status::Terminated { 0.0 } else { self.settings.gamma };
        let Network { encoding, model, .. } = &mut self.network;
        if let Some(scaler) = &mut self.scaler {
            scaler.observe([step.observation].into_iter(), encoding);
        }
        let [input, next] =
            [step.observation, step.next].map(|seen| inputs::encoded(encoding, [seen].into_iter()));
        let [reward, discount] =
            [step.reward, discount].map(|value| HostVec::from(vec![value as f32]));
        let action = HostVec::from(vec![step.action.index()]);
        model.upload(&[&input, &action, &reward, &discount, &next]);

        let target = td_target(
            Masks::of([step.next].into_iter()).apply(model.forward(&next)),
            &reward,
            &discount,
        );
        let (loss, gradient) = model.differentiate(|layer| {
            td_loss(layer.forward(&input), &action, target, None, Penalty::Squared)
        });
        let length: f32 = match &input {
            HostBatch::Vectors(input) if model.head().config().is_biased() => {
                1.0 + input.iter().map(|x| x * x).sum::<f32>()
            }
            _ => 1.0,
        };
        Sgd { learning_rate: self.settings.learning_rate / f64::from(length) }
            .step(model, gradient);

        self.latest_loss = Some(Stored(loss));
        self.steps += 1;
        self.episodes += u64::from(step.status != Status::Running);
        Ok(())
    }

    fn policy(&self) -> Policy {
        Policy::from_parts(Body::Network(self.network.clone()), Head::Argmax)
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        let is_linear = matches!(policy.body(), Body::Network(its) if its.model.head().config().matrices().count() == 1);
        let is_unbiased = policy.values().is_ok_and(|values| {
            values.iter().rev().take(policy.body().outputs()).all(|&bias| bias == 0.0)
        });
        let problem = "must hold one linear layer, as q-network saves";
        let fits = is_unbiased || self.network.model.head().config().is_biased();
        SettingError::unless(is_linear && fits, "init", problem)?;
        self.network.adopt(policy.network()?, &mut self.scaler, identity)
    }

    fn updates(&self) -> u64 {
        self.steps
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss", "epsilon"]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        Ok(vec![read_loss(&self.latest_loss)?, Some(self.settings.epsilon.after(self.episodes))])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{agent_for, assert_near, discrete, step};

    #[test]
    fn epsilon_is_one_over_a_fiftieth_of_the_episode_plus_ten() {
        let epsilon = Hyperbola { start: 0.1, halving: 500.0 };
        assert_eq!(
            [0, 1, 501, 1501].map(|finished| epsilon.after(finished)),
            [0.1, 0.1, 0.05, 0.025]
        );
    }

    #[test]
    fn a_step_moves_one_weight_by_twice_the_rate_times_the_error() {
        let settings =
            Settings { learning_rate: 0.1, gamma: 0.5, initial_value: 4.0, ..Settings::default() };
        for (status, discount) in [(Status::Truncated, 0.5), (Status::Terminated, 0.0)] {
            let mut agent = agent_for(&settings, &discrete(2, 2));
            let mut expected = agent.policy().values().unwrap();
            assert!(expected[..4].iter().all(|weight| (4.0..4.01).contains(weight)));
            expected[1] += 0.2 * (1.0 + discount * expected[2].max(expected[3]) - expected[1]);
            agent.observe(&step(0, 1, 1.0, 1, status)).unwrap();
            assert_near(&agent.policy().values().unwrap(), &expected);
        }
    }
}
