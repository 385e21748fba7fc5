//! Q-learning on a table (Watkins, 1989).
//!
//! After each step, the value of the action taken moves towards the reward plus the discounted
//! value of the best next action. A continuous observation is read through a grid of bins.

use bellows_envs::{Batch, Purpose, Status, Stream, Transition, Value};
use bellows_policy::apply_mask;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Body, Epsilon, Fault, Head, Kinds, Networks, Policy, SettingError, Setup,
    Table, acting::grid::filled_table, epsilon_greedy, limits,
};

/// An adopted table counts as this well visited, so that a first step does not overwrite it.
const ADOPTED_VISITS: u32 = 100;

/// The settings of Q-learning, and of SARSA.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The share of the way to its target that a value moves on its first visit.
    pub learning_rate: f64,
    /// The rate is divided by the value's number of visits to this power.
    pub rate_decay: f64,
    /// The discount per step.
    pub gamma: f64,
    /// What the table starts filled with. A high value makes the agent try everything.
    pub initial_value: f64,
    /// The deviation of the normal noise on each value when choosing, divided by the episode's number.
    pub noise: f64,
    /// The bins for each component of a continuous observation, or one count for all. Empty
    /// gives 8, or one for each value of a small range of whole numbers.
    pub bins: Vec<usize>,
    /// The chance of a random action.
    pub epsilon: Epsilon,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            learning_rate: 1.0,
            rate_decay: 0.5,
            gamma: 0.99,
            initial_value: 0.0,
            noise: 0.0,
            bins: Vec::new(),
            epsilon: Epsilon { start: 0.1, end: 0.1, steps: 0 },
        }
    }
}

impl Algorithm for Settings {
    const NAME: &'static str = "q-learning";
    const ABOUT: &'static str = "Q-learning on a table";
    const ACTIONS: Kinds = Kinds::Discrete;
    const TAKES_MODULES: bool = false;

    fn build(
        &self,
        setup: &Setup<'_>,
        _: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        Ok(Box::new(QLearning::new(self.clone(), setup)?))
    }
}

/// A Q-learning agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct QLearning {
    settings: Settings,
    table: Table,
    visits: Vec<u32>,
    exploration: Stream,
    steps: u64,
    episodes: u64,
    latest_error: f32,
    #[serde(skip)]
    row_buffer: Vec<f32>,
}

impl QLearning {
    pub(crate) fn new(settings: Settings, setup: &Setup<'_>) -> Result<Self, SettingError> {
        limits::learning_rate(settings.learning_rate)?;
        SettingError::unless_in("rate_decay", settings.rate_decay, 0.0..=1.0)?;
        SettingError::unless_in("gamma", settings.gamma, 0.0..=1.0)?;
        SettingError::unless_in("initial_value", settings.initial_value, -1e9..=1e9)?;
        SettingError::unless_in("noise", settings.noise, 0.0..=1e9)?;
        settings.epsilon.check()?;
        let table = filled_table(
            settings.initial_value as f32,
            &setup.spec.observations,
            setup.scaling,
            &settings.bins,
            setup.actions(),
        )?;
        Ok(Self {
            visits: vec![0; table.values.len()],
            table,
            exploration: setup.seed.stream(Purpose::Exploration),
            steps: 0,
            episodes: 0,
            latest_error: 0.0,
            row_buffer: Vec::new(),
            settings,
        })
    }

    pub(crate) fn table(&self) -> &Table {
        &self.table
    }

    fn noise(&self) -> f64 {
        self.settings.noise / (self.episodes + 1) as f64
    }

    /// An exploring action.
    #[inline(always)]
    pub(crate) fn choose(&mut self, observation: Value<'_>) -> usize {
        let (mut values, noise, mask) =
            (self.table.row(observation), self.noise() as f32, observation.mask());
        if noise > 0.0 || mask.is_some() {
            self.row_buffer.clear();
            self.row_buffer.extend_from_slice(values);
            for value in self.row_buffer.iter_mut().take_while(|_| noise > 0.0) {
                *value += noise * self.exploration.sample::<f32, _>(StandardNormal);
            }
            apply_mask(&mut self.row_buffer, mask.unwrap_or_default());
            values = &self.row_buffer;
        }
        epsilon_greedy(values, self.settings.epsilon.at(self.steps), &mut self.exploration)
    }

    /// `Q(s, a) += rate * (reward + gamma * next_value - Q(s, a))`.
    #[inline(always)]
    pub(crate) fn learn(&mut self, step: &Transition<'_>, next_value: f32) -> Result<(), Fault> {
        let Settings { learning_rate, rate_decay, gamma, .. } = self.settings;
        let entry = self.table.start(step.observation) + step.action.index();
        let (value, visits) = (&mut self.table.values[entry], &mut self.visits[entry]);
        *visits = visits.saturating_add(1);
        let rate = learning_rate as f32 * libm::powf(*visits as f32, -rate_decay as f32);

        let future = if step.status == Status::Terminated { 0.0 } else { next_value };
        self.latest_error = step.reward as f32 + gamma as f32 * future - *value;
        *value += rate * self.latest_error;
        self.steps += 1;
        self.episodes += u64::from(step.status != Status::Running);
        if value.is_finite() { Ok(()) } else { Err(Fault::Diverged("action value")) }
    }
}

impl Agent for QLearning {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        actions.clear();
        for observation in observations.iter() {
            actions.push(Value::Index(self.choose(observation)));
        }
        Ok(())
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        let mut values = self.table.row(step.next);
        if let Some(mask) = step.next.mask() {
            values.clone_into(&mut self.row_buffer);
            apply_mask(&mut self.row_buffer, mask);
            values = &self.row_buffer;
        }
        self.learn(step, values.iter().copied().fold(f32::NEG_INFINITY, f32::max))
    }

    fn policy(&self) -> Policy {
        Policy::from_parts(Body::Table(self.table.clone()), Head::Argmax)
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        let Body::Table(trained) = policy.body() else {
            return Err(SettingError::new(
                "init",
                "holds a network, but this algorithm needs a table",
            ));
        };
        let problem = "and `input` must stay as they are in the policy to start from";
        SettingError::unless(trained.cells == self.table.cells, "bins", problem)?;
        self.table = trained.clone();
        self.visits.fill(ADOPTED_VISITS);
        Ok(())
    }

    fn updates(&self) -> u64 {
        self.steps
    }

    fn metric_names(&self) -> &'static [&'static str] {
        &["loss", "epsilon", "noise"][..2 + usize::from(self.settings.noise > 0.0)]
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        let loss = f64::from(self.latest_error).powi(2);
        let values = [loss, self.settings.epsilon.at(self.steps), self.noise()].map(Some);
        Ok(values[..self.metric_names().len()].into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{agent_for, discrete, step};

    #[test]
    fn updates_match_hand_worked_ones() {
        let settings = Settings {
            learning_rate: 0.5,
            rate_decay: 1.0,
            gamma: 0.5,
            initial_value: 4.0,
            ..Settings::default()
        };
        let mut agent = agent_for(&settings, &discrete(2, 2));
        // 4 + (10 - 4) / 2 = 7, then 4 + (1 + 3.5 - 4) / 2 = 4.25, then 4.25 + (4.5 - 4.25) / 4.
        agent.observe(&step(1, 0, 10.0, 0, Status::Terminated)).unwrap();
        agent.observe(&step(0, 1, 1.0, 1, Status::Running)).unwrap();
        agent.observe(&step(0, 1, 1.0, 1, Status::Truncated)).unwrap();
        assert_eq!(agent.policy().values().unwrap(), [4.0, 4.3125, 7.0, 4.0]);
    }

    #[test]
    fn the_noise_is_divided_by_the_number_of_the_episode() {
        let mut agent = agent_for(&Settings { noise: 1.0, ..Settings::default() }, &discrete(1, 2));
        let seen = [Status::Running, Status::Terminated, Status::Truncated].map(|status| {
            agent.observe(&step(0, 0, 0.0, 0, status)).unwrap();
            agent.metrics().unwrap()[2].unwrap()
        });
        assert_eq!(seen, [1.0, 0.5, 1.0 / 3.0]);
    }
}
