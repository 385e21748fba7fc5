//! SARSA on a table (Rummery and Niranjan, 1994).
//!
//! Like Q-learning, but the target uses the next action that is really taken, not the best one. So
//! it learns the value of its own exploring behaviour.

use bellows_envs::{Batch, Status, Transition, Value};
use serde::{Deserialize, Serialize};

use crate::{
    Agent, Algorithm, Fault, Kinds, Networks, Policy, SettingError, Setup,
    buffers::slot,
    q_learning::{self, QLearning},
};

/// The settings of SARSA, which are those of Q-learning.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Settings(pub q_learning::Settings);

impl Algorithm for Settings {
    const NAME: &'static str = "sarsa";
    const ABOUT: &'static str = "on-policy learning on a table";
    const ACTIONS: Kinds = Kinds::Discrete;
    const TAKES_MODULES: bool = false;

    fn build(
        &self,
        setup: &Setup<'_>,
        _: &mut Networks<'_>,
    ) -> Result<Box<dyn Agent>, SettingError> {
        let learner = QLearning::new(self.0.clone(), setup)?;
        Ok(Box::new(Sarsa { learner, promised: Vec::new() }))
    }
}

/// A SARSA agent.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Sarsa {
    learner: QLearning,
    /// For each environment, the next action that its latest target assumed.
    promised: Vec<Option<usize>>,
}

impl Agent for Sarsa {
    fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        actions.clear();
        for (env, observation) in observations.iter().enumerate() {
            let promised = self.promised.get(env).copied().flatten();
            actions
                .push(Value::Index(promised.unwrap_or_else(|| self.learner.choose(observation))));
        }
        Ok(())
    }

    fn observe(&mut self, step: &Transition<'_>) -> Result<(), Fault> {
        let next_action = self.learner.choose(step.next);
        *slot(&mut self.promised, step.env, || None) =
            (step.status == Status::Running).then_some(next_action);
        self.learner.learn(step, self.learner.table().row(step.next)[next_action])
    }

    fn abandon_episodes(&mut self) {
        self.promised.clear();
    }

    fn policy(&self) -> Policy {
        self.learner.policy()
    }

    fn adopt(&mut self, policy: &Policy) -> Result<(), SettingError> {
        self.learner.adopt(policy)
    }

    fn updates(&self) -> u64 {
        self.learner.updates()
    }

    fn metric_names(&self) -> &'static [&'static str] {
        self.learner.metric_names()
    }

    fn metrics(&self) -> Result<Vec<Option<f64>>, Fault> {
        self.learner.metrics()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Epsilon,
        testing::{agent_for, discrete, step},
    };

    #[test]
    fn the_target_uses_the_action_that_is_then_taken() {
        let epsilon = Epsilon { start: 1.0, end: 1.0, steps: 0 };
        let settings =
            q_learning::Settings { rate_decay: 0.0, gamma: 0.5, epsilon, ..Default::default() };
        let mut agent = agent_for(&Settings(settings), &discrete(2, 2));
        agent.observe(&step(1, 1, 8.0, 0, Status::Terminated)).unwrap();

        let (mut actions, mut seen) = (Batch::Indices(Vec::new()), [false; 2]);
        for _ in 0..20 {
            agent.observe(&step(0, 0, 1.0, 1, Status::Running)).unwrap();
            agent.act(&Batch::Indices(vec![1]), &mut actions).unwrap();
            let taken = actions.get(0).index();
            assert_eq!(agent.policy().values().unwrap()[0], [1.0, 5.0][taken]);
            seen[taken] = true;
        }
        assert_eq!(seen, [true; 2]);
    }
}
