//! n-step returns (Sutton and Barto, 2018, chapter 7).

use std::collections::VecDeque;

use bellows_envs::{Batch, Spec, Status, Transition, Value};
use serde::{Deserialize, Serialize};

/// The parts of a target `reward + discount * value(next)` for one observation and action.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Experience<'a> {
    pub observation: Value<'a>,
    pub action: Value<'a>,
    pub reward: f32,
    /// Zero if `next` is terminal.
    pub discount: f32,
    pub next: Value<'a>,
}

/// The last few steps of one environment, whose returns are not yet complete.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NStep {
    n: usize,
    gamma: f64,
    /// Rings of `n` slots, in which the oldest waiting step is at `oldest`.
    observations: Batch,
    actions: Batch,
    oldest: usize,
    rewards: VecDeque<f64>,
}

impl NStep {
    pub fn new(n: usize, gamma: f64, spec: &Spec) -> Self {
        let (observations, actions) = (Batch::new(&spec.observations), Batch::new(&spec.actions));
        Self { n, gamma, observations, actions, oldest: 0, rewards: VecDeque::new() }
    }

    /// Hands `complete` each return that this step completes.
    ///
    /// Either ending completes them all, but only termination makes the last state worthless.
    pub fn push(&mut self, step: &Transition<'_>, complete: impl FnMut(Experience<'_>)) {
        let slot = (self.oldest + self.rewards.len()) % self.n;
        self.observations.put(slot, step.observation);
        self.actions.put(slot, step.action);
        self.rewards.push_back(step.reward);

        let may_wait = if step.status == Status::Running { self.n - 1 } else { 0 };
        self.complete(may_wait, step.next, step.status == Status::Terminated, complete);
    }

    /// Completes every waiting return at the observation that the latest step led to.
    pub fn cut(&mut self, next: Value<'_>, complete: impl FnMut(Experience<'_>)) {
        self.complete(0, next, false, complete);
    }

    fn complete(
        &mut self,
        may_wait: usize,
        next: Value<'_>,
        is_terminal: bool,
        mut complete: impl FnMut(Experience<'_>),
    ) {
        while self.rewards.len() > may_wait {
            let (reward, discount) = (self.rewards.iter())
                .fold((0.0, 1.0), |(sum, discount), reward| {
                    (sum + discount * reward, discount * self.gamma)
                });
            complete(Experience {
                observation: self.observations.get(self.oldest),
                action: self.actions.get(self.oldest),
                reward: reward as f32,
                discount: if is_terminal { 0.0 } else { discount as f32 },
                next,
            });
            self.rewards.pop_front();
            self.oldest = (self.oldest + 1) % self.n;
        }
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{Space, Status::*};

    use super::*;

    /// Observation, reward, discount and next observation, for steps numbered from 0.
    fn returns(n: usize, steps: &[(f64, Status)]) -> Vec<(usize, f32, f32, usize)> {
        let spec = Spec {
            observations: Space::Discrete(99),
            actions: Space::Discrete(99),
            step_limit: 99,
        };
        let (mut window, mut found) = (NStep::new(n, 0.5, &spec), Vec::new());
        for (index, &(reward, status)) in steps.iter().enumerate() {
            let (observation, next) = (Value::Index(index), Value::Index(index + 1));
            let step =
                Transition { env: 0, observation, action: observation, reward, next, status };
            window.push(&step, |done| {
                assert_eq!(done.action, done.observation);
                found.push((
                    done.observation.index(),
                    done.reward,
                    done.discount,
                    done.next.index(),
                ));
            });
        }
        found
    }

    #[test]
    fn a_time_out_cuts_the_return_and_keeps_the_bootstrap() {
        let found = returns(3, &[(1.0, Running), (1.0, Truncated), (100.0, Running)]);
        assert_eq!(found, [(0, 1.5, 0.25, 2), (1, 1.0, 0.5, 2)]);
        assert_eq!(found[0].1 + found[0].2 * 8.0, 3.5);
    }

    #[test]
    fn returns_stay_within_their_episodes() {
        let found = returns(3, &[(1.0, Running), (1.0, Terminated), (4.0, Terminated)]);
        assert_eq!(found, [(0, 1.5, 0.0, 2), (1, 1.0, 0.0, 2), (2, 4.0, 0.0, 3)]);
    }

    #[test]
    fn the_window_slides() {
        let steps = [1.0, 2.0, 4.0, 8.0].map(|reward| (reward, Running));
        assert_eq!(returns(2, &steps), [(0, 2.0, 0.25, 2), (1, 4.0, 0.25, 3), (2, 8.0, 0.25, 4)]);
        assert_eq!(returns(1, &steps[..2]), [(0, 1.0, 0.5, 1), (1, 2.0, 0.5, 2)]);
    }
}
