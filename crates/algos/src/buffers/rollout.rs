//! The steps that an on-policy update learns from, and their advantages.

use bellows_envs::{Batch, Spec, Status, Transition, Value};
use serde::{Deserialize, Serialize};

use super::slot;

/// Steps of any number of environments, in the order in which they came.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rollout {
    /// What each step started from.
    pub observations: Batch,
    /// What the actor drew, before any clamping.
    pub draws: Batch,
    /// Of each draw, when it was drawn.
    pub log_probs: Vec<f32>,
    /// What each step paid.
    pub rewards: Vec<f32>,
    next: Batch,
    /// Each step's environment, and how it left the episode.
    marks: Vec<(usize, Status)>,
}

impl Rollout {
    /// With no steps.
    pub fn new(spec: &Spec) -> Self {
        Self {
            observations: Batch::new(&spec.observations),
            draws: Batch::new(&spec.actions),
            log_probs: Vec::new(),
            rewards: Vec::new(),
            next: Batch::new(&spec.observations),
            marks: Vec::new(),
        }
    }

    /// The number of steps.
    pub fn len(&self) -> usize {
        self.marks.len()
    }

    /// Whether it has no steps.
    pub fn is_empty(&self) -> bool {
        self.marks.is_empty()
    }

    /// Adds a step, with the draw behind its action.
    pub fn push(&mut self, step: &Transition<'_>, draw: Value<'_>, log_prob: f32) {
        self.observations.push(step.observation);
        self.draws.push(draw);
        self.log_probs.push(log_prob);
        self.rewards.push(step.reward as f32);
        self.next.push(step.next);
        self.marks.push((step.env, step.status));
    }

    /// Drops every step.
    pub fn clear(&mut self) {
        [&mut self.observations, &mut self.draws, &mut self.next]
            .into_iter()
            .for_each(Batch::clear);
        self.log_probs.clear();
        self.rewards.clear();
        self.marks.clear();
    }

    /// Treats each environment's latest step as a time-out, unless it ended its episode.
    pub fn cut(&mut self) {
        let mut seen = Vec::new();
        for (env, status) in self.marks.iter_mut().rev() {
            let is_latest = !std::mem::replace(slot(&mut seen, *env, || false), true);
            if is_latest && *status == Status::Running {
                *status = Status::Truncated;
            }
        }
    }

    /// The observations that time-outs led to, in order.
    pub fn cut_observations(&self) -> Vec<Value<'_>> {
        let rows = self.marks.iter().enumerate();
        rows.filter(|(_, mark)| mark.1 == Status::Truncated)
            .map(|(row, _)| self.next.get(row))
            .collect()
    }

    /// For each step, the discounted sum of its episode's rewards so far, which `sums` carries on.
    pub fn running_returns(&self, gamma: f32, sums: &mut Vec<f32>) -> Vec<f32> {
        let steps = self.marks.iter().zip(&self.rewards);
        let sum_to = |(&(env, status), reward): (&(usize, Status), &f32)| {
            let sum = slot(sums, env, || 0.0);
            let so_far = gamma * *sum + reward;
            *sum = if status == Status::Running { so_far } else { 0.0 };
            so_far
        };
        steps.map(sum_to).collect()
    }

    /// Generalised advantage estimates (Schulman et al., 2016), once the rollout is [cut](Self::cut).
    ///
    /// `values` are of the steps' observations, and `cut_values` of the [cut ones](Self::cut_observations).
    pub fn advantages(
        &self,
        values: &[f32],
        cut_values: &[f32],
        gamma: f32,
        lambda: f32,
    ) -> Vec<f32> {
        let (mut advantages, mut cut_values) = (vec![0.0; self.len()], cut_values.iter().rev());
        // For each environment, the value and the advantage of its following step.
        let mut following = Vec::new();
        for (row, &(env, status)) in self.marks.iter().enumerate().rev() {
            let following = slot(&mut following, env, || [0.0; 2]);
            let [next_value, next_advantage] = match status {
                Status::Running => *following,
                Status::Terminated => [0.0; 2],
                Status::Truncated => [*cut_values.next().expect("each time-out has a value"), 0.0],
            };
            let error = self.rewards[row] + gamma * next_value - values[row];
            advantages[row] = error + gamma * lambda * next_advantage;
            *following = [values[row], advantages[row]];
        }
        advantages
    }
}

#[cfg(test)]
mod tests {
    use Status::*;

    use super::*;
    use crate::testing::{discrete, step};

    fn rollout(marks: &[(usize, Status)]) -> Rollout {
        let mut rollout = Rollout::new(&discrete(9, 1));
        for (row, &(env, status)) in marks.iter().enumerate() {
            rollout.push(&Transition { env, ..step(0, 0, 1.0, row, status) }, Value::Index(0), 0.0);
        }
        rollout
    }

    #[test]
    fn advantages_match_hand_worked_ones_at_each_kind_of_boundary() {
        for (second, cut_values, expected) in [
            (Running, &[8.0][..], [1.25, 1.0, 2.0]),
            (Terminated, &[8.0], [0.75, -1.0, 2.0]),
            (Truncated, &[10.0, 8.0], [2.0, 4.0, 2.0]),
        ] {
            let mut rollout = rollout(&[(0, Running), (0, second), (0, Running)]);
            rollout.cut();
            assert_eq!(rollout.cut_observations().len(), cut_values.len());
            assert_eq!(rollout.advantages(&[1.0, 2.0, 3.0], cut_values, 0.5, 0.5), expected);
        }
    }

    #[test]
    fn environments_do_not_mix() {
        let mut rollout =
            rollout(&[(0, Running), (1, Terminated), (0, Running), (1, Running), (0, Running)]);
        let mut sums = vec![2.0];
        assert_eq!(rollout.running_returns(0.5, &mut sums), [2.0, 1.0, 2.0, 1.0, 2.0]);
        assert_eq!(sums, [2.0, 1.0]);

        rollout.cut();
        assert_eq!(rollout.cut_observations(), [3, 4].map(Value::Index));
        let advantages = rollout.advantages(&[1.0, 50.0, 2.0, 60.0, 3.0], &[70.0, 8.0], 0.5, 0.5);
        assert_eq!(advantages, [1.25, -49.0, 1.0, -24.0, 2.0]);
    }
}
