//! Deep Q-learning (Mnih et al., 2015).
//!
//! A network learns action values from replayed experience, against targets from a slower copy of
//! itself. Departures from the paper: a multilayer perceptron, Adam in place of RMSProp, n-step
//! returns, a falling rate, observations and rewards scaled by running statistics in place of
//! clipped rewards, and a time-out is not taken for an ending.
//!
//! Settings add held random actions (Dabney et al., 2021), double Q-learning (van Hasselt et al.,
//! 2016), prioritised replay (Schaul et al., 2016) and a dueling head (Wang et al., 2016), whose
//! two streams share all hidden layers here.

use bellows_envs::{Batch, Purpose, Status, Stream, Transition, Value};
use bellows_models::{
    Activation, Adam, HostBatch, HostVec, Mlp, MlpConfig, Model, Penalty, Stored, definition::pick,
    double_td_target, td_loss, td_target, threads,
};
use burn::tensor::Tensor;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Body, Epsilon, Fault, Head, Kinds, MASKED, Network, Networks,
    ObservationScaler, Policy, Priority, SettingError, Setup,
    acting::network::identity,
    annealed,
    buffers::slot,
    buffers::{Minibatch, Priorities, Replay},
    greedy, limits, random_action, read_loss,
};

/// The settings of DQN.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The widths of the hidden layers.
    pub hidden: Vec<usize>,
    /// What follows each of them.
    pub activation: Activation,
    /// Experiences per update.
    pub batch_size: usize,
    /// Gradient steps on each batch, against the same targets.
    pub batch_repeats: u64,
    /// Adam's step size.
    pub learning_rate: f64,
    /// The rate falls in a line to a twentieth over this many steps. With 0 it stays.
    pub anneal_steps: u64,
    /// The discount per step.
    pub gamma: f64,
    /// Real rewards in a target, before the target network takes over.
    pub n_step: usize,
    /// Whether those stop short of a later action that was not the best one.
    pub cut_returns: bool,
    /// The penalty on the error.
    pub loss: Penalty,
    /// The longest gradient, by its norm over all parameters. Infinite for no clipping.
    pub max_grad_norm: f64,
    /// Experiences kept for replay.
    pub replay_size: usize,
    /// Steps before the first update.
    pub learning_starts: u64,
    /// Steps between rounds of updates.
    pub update_every: u64,
    /// Updates in each round, each on a batch of its own.
    pub gradient_steps: u64,
    /// Steps between moves of the target network.
    pub target_every: u64,
    /// The share of the way that the target network then moves: 1 copies.
    pub target_tau: f64,
    /// Whether the online network chooses the next action that the target network values.
    pub double: bool,
    /// Whether the network gives advantages and a state's value apart.
    pub dueling: bool,
    /// Whether experiences with large errors are replayed more.
    pub prioritized: bool,
    /// How strongly priorities bend the sampling, and how far the loss makes up for that.
    pub priority: Priority,
    /// The most steps for which a random action is held. Each is held for 1 to this many.
    pub hold: u64,
    /// The chance of a random action.
    pub epsilon: Epsilon,
    /// Whether inputs are scaled by the mean and deviation of all observations so far.
    pub scale_observations: bool,
    /// Whether rewards are divided by their root mean square so far.
    pub scale_rewards: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            hidden: vec![64, 64],
            activation: Activation::Relu,
            batch_size: 64,
            batch_repeats: 1,
            learning_rate: 0.001,
            anneal_steps: 200_000,
            gamma: 0.99,
            n_step: 3,
            cut_returns: true,
            loss: Penalty::Squared,
            max_grad_norm: f64::INFINITY,
            replay_size: 200_000,
            learning_starts: 100,
            update_every: 1,
            gradient_steps: 1,
            target_every: 250,
            target_tau: 1.0,
            double: true,
            dueling: false,
            prioritized: false,
            priority: Priority { alpha: 0.6, beta: 0.5 },
            hold: 1,
            epsilon: Epsilon { start: 1.0, end: 0.02, steps: 30_000 },
            scale_observations: true,
            scale_rewards: true,
        }
    }
}

impl Settings {
    fn check(&self) -> Result<(), SettingError> {
        SettingError::unless_in("batch_repeats", self.batch_repeats, 1..=1000)?;
        limits::learning_rate(self.learning_rate)?;
        SettingError::unless_positive("max_grad_norm", self.max_grad_norm)?;
        limits::updates(self.update_every, self.gradient_steps)?;
        SettingError::unless_positive("target_every", self.target_every as f64)?;
        SettingError::unless_share("target_tau", self.target_tau)?;
        SettingError::unless_in("priority.alpha", self.priority.alpha, 0.0..=1.0)?;
        SettingError::unless_in("priority.beta", self.priority.beta, 0.0..=1.0)?;
        SettingError::unless_in("hold", self.hold, 1..=10_000)?;
        self.epsilon.check()
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "dqn";
    const ABOUT: &'static str = "deep Q-learning with replay and a target network";
    const ACTIONS: Kinds = Kinds::Discrete;

    fn build(
        &self,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        Ok(Box::new(Dqn::new(self.clone(), setup, networks)?))
    }
}

/// `Q = V + A - mean(A)`, as the weights from the advantages, and then the value, to each action.
fn dueling_weight(actions: usize) -> impl Fn(usize, usize) -> f32 {
    move |from, to| if from == actions { 1.0 } else { identity(from, to) - 1.0 / actions as f32 }
}

/// A DQN agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Dqn {
    settings: Settings,
    actions: usize,
    online: Network,
    target: Model,
    /// The fixed layer that joins a dueling network's outputs.
    joiner: Option<Mlp>,
    optimiser: Adam,
    scaler: Option<ObservationScaler>,
    replay: Replay,
    /// Whether the networks still give an adopted policy's values, in the task's own units.
    #[serde(default)]
    is_adopted: bool,
    priorities: Option<Priorities>,
    exploration: Stream,
    /// For each environment, a random action and the steps that it is still held for.
    held: Vec<(usize, u64)>,
    /// For each environment, whether its latest action was not the best, if that cuts returns.
    has_strayed: Option<Vec<bool>>,
    sampling: Stream,
    steps: u64,
    updates: u64,
    latest_loss: Option<Stored>,
    latest_targets: Option<Stored>,
}

impl Dqn {
    fn new(
        settings: Settings,
        setup: &Setup<'_>,
        networks: &mut Networks<'_>,
    ) -> Result<Self, SettingError> {
        let actions = setup.actions();
        settings.check()?;
        let Settings { replay_size, batch_size, n_step, dueling, .. } = settings;
        let replay = Replay::new([replay_size, batch_size, n_step], settings.gamma, setup.spec)?;
        let mut encoding = setup.encoding()?;
        let outputs = actions + usize::from(dueling);
        let layers = MlpConfig::new(encoding.width(), &settings.hidden, outputs);
        let network =
            networks.build(layers.with_activation(settings.activation), batch_size as u64)?;
        Ok(Self {
            actions,
            scaler: ObservationScaler::start(settings.scale_observations, setup, &mut encoding),
            online: Network::new(encoding, network.clone()),
            target: network,
            joiner: dueling
                .then(|| Mlp::linear([outputs, actions], dueling_weight(actions), setup.device)),
            optimiser: Adam::new(settings.learning_rate, settings.max_grad_norm),
            replay: replay.with_scaled_rewards(settings.scale_rewards),
            is_adopted: false,
            priorities: settings.prioritized.then(|| Priorities::new(settings.priority)),
            exploration: setup.seed.stream(Purpose::Exploration),
            held: Vec::new(),
            has_strayed: settings.cut_returns.then(Vec::new),
            sampling: setup.seed.stream(Purpose::Replay),
            steps: 0,
            updates: 0,
            latest_loss: None,
            latest_targets: None,
            settings,
        })
    }

    fn values(&self, network: &Model, input: &HostBatch) -> Tensor<2> {
        let outputs = network.forward(input);
        match &self.joiner {
            Some(joiner) => joiner.forward(outputs),
            None => outputs,
        }
    }

    /// `r + discount * Q_target(s', a')` for the best `a'` that is allowed.
    fn targets(&self, batch: &Minibatch) -> Tensor<1> {
        let next_values = self.values(&self.target, &batch.next);
        if self.settings.double {
            let choices = batch.next_masks.apply(self.values(&self.online.model, &batch.next));
            return double_td_target(next_values, choices, &batch.rewards, &batch.discounts);
        }
        td_target(batch.next_masks.apply(next_values), &batch.rewards, &batch.discounts)
    }

    /// One gradient step on `penalty(Q(s, a) - target)`, against the targets that are `known` from an
    /// earlier step on this batch, or else fresh ones. Returns the values before it, and the targets.
    fn descend(
        &mut self,
        batch: &Minibatch,
        known: Option<Tensor<1>>,
        weights: Option<&HostVec>,
    ) -> (Tensor<2>, Tensor<1>) {
        let size = batch.rewards.len() * self.target.head().config().parameter_count();
        let (loss, used, gradient) = self.online.model.differentiate_with(|online| {
            let (values, targets) = threads::join_large(
                size,
                || self.values(online, &batch.observations),
                || known.unwrap_or_else(|| self.targets(batch)),
            );
            let loss =
                td_loss(values.clone(), taken(batch), targets.clone(), weights, self.settings.loss);
            (loss, (values, targets))
        });
        self.optimiser.step(&mut self.online.model, gradient);
        self.latest_loss = Some(Stored(loss));
        self.updates += 1;
        used
    }

    fn update(&mut self) -> Result<(), Fault> {
        // Until a first reward, the replay's unit is the task's.
        if self.is_adopted && self.replay.reward_unit() != 1.0 {
            self.is_adopted = false;
            self.online = self.online.with_outputs_times(self.replay.reward_unit().recip());
            self.target = self.online.model.clone();
        }
        let Settings { learning_rate, anneal_steps, .. } = self.settings;
        self.optimiser.learning_rate = annealed(learning_rate, anneal_steps, self.steps);
        let (rows, weights) = match &self.priorities {
            Some(priorities) => {
                let (rows, weights) =
                    priorities.sample(self.settings.batch_size, &mut self.sampling);
                (rows, Some(HostVec::from(weights)))
            }
            None => (self.replay.sample(self.settings.batch_size, &mut self.sampling), None),
        };
        let batch = self.replay.minibatch(&rows, &self.online.encoding);
        let Minibatch { observations, actions, rewards, discounts, next, .. } = &batch;
        self.target.upload(&[observations, actions, rewards, discounts, next, &weights]);
        let (values, targets) = self.descend(&batch, None, weights.as_ref());
        for _ in 1..self.settings.batch_repeats {
            self.descend(&batch, Some(targets.clone()), weights.as_ref());
        }
        self.latest_targets = Some(Stored(targets.clone()));
        if let Some(priorities) = &mut self.priorities {
            let errors = pick(values.without_autodiff(), taken(&batch)) - targets;
            for (row, error) in rows.into_iter().zip(errors.try_into_vec_as::<f32>()?) {
                priorities.reconsider(row, error);
            }
        }
        Ok(())
    }
}

fn taken(batch: &Minibatch) -> &HostVec<usize> {
    let HostBatch::Indices(actions) = &batch.actions else {
        unreachable!("the actions are discrete")
    };
    actions
}

impl Agent for Dqn {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let epsilon = self.settings.epsilon.at(self.steps);
        actions.clear();
        for (env, outputs) in self.online.outputs(observations)?.enumerate() {
            let (stream, (action, left)) =
                (&mut self.exploration, slot(&mut self.held, env, || (0, 0)));
            if *left > 0 && outputs[*action] != MASKED {
                *left -= 1;
            } else if stream.random_bool(epsilon) {
                *action = random_action(&outputs[..self.actions], stream);
                *left = if self.settings.hold > 1 {
                    stream.random_range(0..self.settings.hold)
                } else {
                    0
                };
            } else {
                // A dueling network's advantages rank the actions as their values do.
                (*action, *left) = (greedy(&outputs[..self.actions], stream), 0);
            }
            if let Some(has_strayed) = &mut self.has_strayed {
                let is_better = |&value: &f32| value > outputs[*action];
                *slot(has_strayed, env, || false) = outputs[..self.actions].iter().any(is_better);
            }
            actions.push(Value::Index(*action));
        }
        Ok(())
    }

    fn observe(&mut self, transition: &Transition<'_>) -> Result<(), Fault> {
        let admit = |row| self.priorities.iter_mut().for_each(|all| all.admit(row));
        match self.has_strayed.as_ref().and_then(|all| all.get(transition.env)) {
            Some(true) => self.replay.push_exploring(transition, admit),
            _ => self.replay.push(transition, admit),
        }
        if transition.status != Status::Running {
            slot(&mut self.held, transition.env, || (0, 0)).1 = 0;
        }
        if let Some(scaler) = &mut self.scaler {
            scaler.observe([transition.observation].into_iter(), &mut self.online.encoding);
        }
        self.steps += 1;

        if self
            .replay
            .is_due(self.steps, [self.settings.learning_starts, self.settings.update_every])?
        {
            (0..self.settings.gradient_steps).try_for_each(|_| self.update())?;
        }
        if self.steps.is_multiple_of(self.settings.target_every) {
            self.target.polyak_update(&self.online.model, self.settings.target_tau as f32);
        }
        Ok(())
    }

    fn abandon_episodes(&mut self) {
        self.replay.abandon_episodes();
    }

    fn policy(&self) -> Policy {
        // The policy's values are in the task's own units.
        let (actions, unit) =
            (self.actions, if self.is_adopted { 1.0 } else { self.replay.reward_unit() });
        let network = match self.settings.dueling {
            true => self
                .online
                .with_mixed_outputs(actions, |from, to| unit * dueling_weight(actions)(from, to)),
            false if unit == 1.0 => self.online.first_outputs(actions),
            false => self.online.with_outputs_times(unit),
        };
        Policy::from_parts(Body::Network(network), Head::Argmax)
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        // A dueling network's value is the mean of the action values.
        let actions = self.actions;
        let weight =
            |from, to| if to == actions { 1.0 / actions as f32 } else { identity(from, to) };
        self.online.adopt(policy.network()?, &mut self.scaler, weight)?;
        (self.target, self.is_adopted) = (self.online.model.clone(), true);
        Ok(())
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
            self.replay.mean_value(&self.latest_targets)?,
            self.optimiser.gradient_norm()?,
            Some(self.optimiser.learning_rate),
        ])
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{CartPole, Env, Field, Record};
    use bellows_models::Device;

    use super::*;
    use crate::{
        Masks,
        testing::{assert_near, devices, discrete, with_setup},
    };

    /// With `Q(s) = (s, 2s)` and `Q_target(s) = (3s, 1)`.
    fn linear_agent(settings: Settings, device: &Device) -> (Dqn, Minibatch) {
        let linear = |values: [f32; 4]| {
            Mlp::from_values(MlpConfig::new(1, &[], 2), values.into(), device).into()
        };
        let mut agent = with_setup(&discrete(1, 2), |setup, networks| {
            Dqn::new(settings, setup, networks).unwrap()
        });
        (agent.online.model, agent.target) =
            (linear([1.0, 2.0, 0.0, 0.0]), linear([3.0, 0.0, 0.0, 1.0]));
        let batch = Minibatch {
            observations: HostBatch::Vectors(vec![1.0, 1.5].into()),
            actions: HostBatch::Indices(vec![1, 0].into()),
            rewards: vec![1.0, 1.0].into(),
            discounts: vec![0.5, 0.0].into(),
            next: HostBatch::Vectors(vec![2.0, 100.0].into()),
            next_masks: Masks::default(),
        };
        (agent, batch)
    }

    #[test]
    fn the_loss_matches_a_hand_worked_batch() {
        for device in devices() {
            let value = |loss, double, weights: Option<HostVec>| {
                let (mut agent, batch) =
                    linear_agent(Settings { loss, double, ..Settings::default() }, &device);
                agent.descend(&batch, None, weights.as_ref());
                agent.metrics().unwrap()[0].unwrap()
            };
            // The errors are 2 - (1 + 0.5 * 6) = -2, and 1.5 - 1 = 0.5.
            assert_eq!(value(Penalty::Squared, false, None), (4.0 + 0.25) / 2.0);
            assert_eq!(value(Penalty::Huber, false, None), (1.5 + 0.125) / 2.0);
            assert_eq!(
                value(Penalty::Squared, false, Some(vec![0.5, 1.0].into())),
                (2.0 + 0.25) / 2.0
            );
            // The online network prefers the second action, so the first error is 2 - (1 + 0.5 * 1).
            assert_eq!(value(Penalty::Squared, true, None), 0.25);
        }
    }

    #[test]
    fn a_target_passes_over_masked_actions() {
        for (device, double) in
            devices().flat_map(|device| [(device.clone(), false), (device, true)])
        {
            let (agent, mut batch) =
                linear_agent(Settings { double, ..Settings::default() }, &device);
            let mut seen = Record::new(&[Field::mask(2)]);
            // The target network's values are (6, 1), and the online one prefers the second.
            seen.bytes_mut(Field::MASK)[usize::from(!double)] = 1;
            batch.next_masks = Masks::of([seen.value(); 2].into_iter());
            let expected = [if double { 4.0 } else { 1.5 }, 1.0];
            assert_near(&agent.targets(&batch).try_into_vec_as().unwrap(), &expected);
        }
    }

    #[test]
    fn a_dueling_policy_has_the_values_that_training_sees() {
        let settings = Settings { dueling: true, hidden: vec![], ..Settings::default() };
        let mut agent = with_setup(&discrete(1, 2), |setup, networks| {
            Dqn::new(settings, setup, networks).unwrap()
        });
        let (widths, device) = (agent.target.head().config().clone(), agent.target.device());
        agent.online.model =
            Mlp::from_values(widths, vec![1.0, 5.0, 10.0, 0.0, 0.0, 0.5], &device).into();
        for _ in 0..2 {
            let trained = agent.values(&agent.online.model, &HostBatch::Indices(vec![0].into()));
            assert_near(&trained.try_into_vec_as().unwrap(), &[8.5, 12.5]);
            assert_near(&agent.policy().values().unwrap(), &[8.0, 12.0, 0.5, 0.5]);
            agent.adopt(&agent.policy()).unwrap();
        }
    }

    #[test]
    fn a_random_action_is_held_for_half_of_hold_on_average() {
        let epsilon = Epsilon { start: 1.0, end: 1.0, steps: 0 };
        let settings = Settings { hold: 9, epsilon, hidden: vec![], ..Settings::default() };
        let mut agent = with_setup(&discrete(1, 1000), |setup, networks| {
            Dqn::new(settings, setup, networks).unwrap()
        });
        let mut actions = Batch::Indices(Vec::new());
        let taken = Vec::from_iter((0..5000).map(|_| {
            agent.act(&Batch::Indices(vec![0]), &mut actions).unwrap();
            actions.get(0).index()
        }));
        let holds = taken.chunk_by(|a, b| a == b).count();
        assert!((950..1050).contains(&holds), "{holds}");
    }

    #[test]
    fn the_target_network_keeps_its_own_schedule() {
        let settings = Settings {
            hidden: vec![4],
            update_every: 10,
            target_every: 501,
            ..Settings::default()
        };
        let spec = CartPole::default().spec();
        let mut agent =
            with_setup(&spec, |setup, networks| Dqn::new(settings, setup, networks).unwrap());
        let (seen, status) = (Value::Vector(&[0.1, 0.2, 0.3, 0.4]), Status::Running);
        let stay = |action| Transition {
            env: 0,
            observation: seen,
            action,
            reward: 1.0,
            next: seen,
            status,
        };

        let mut copied_at = Vec::new();
        for step in 1..=5010 {
            let before = agent.target.values().unwrap();
            agent.observe(&stay(Value::Index(step % 2))).unwrap();
            if agent.target.values().unwrap() != before {
                assert_eq!(agent.target.values().unwrap(), agent.online.model.values().unwrap());
                copied_at.push(step);
            }
        }
        assert_eq!(copied_at, (1..=10).map(|copy| copy * 501).collect::<Vec<_>>());
        assert_eq!(agent.updates(), (5010 - 100) / 10);
    }
}
