//! The steps that an on-policy update learns from, and their advantages.

use bellows_envs::{Batch, Spec, Status, Transition, Value};
use bellows_models::{Model, Sequences, threads};
use serde::{Deserialize, Serialize};

use super::{Moments, slot};
use crate::{Encoding, Fault, Memory, inputs};

/// Outputs are found for about this many inputs at a time, which stay in the cache.
const INPUTS_AT_ONCE: usize = 1 << 18;
const ROWS_AT_ONCE: usize = 300;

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

    /// The steps that timed out, in order.
    pub fn cut_rows(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&row| self.marks[row].1 == Status::Truncated)
    }

    /// The observations that time-outs led to, in order.
    pub fn cut_observations(&self) -> Vec<Value<'_>> {
        self.cut_rows().map(|row| self.next.get(row)).collect()
    }

    /// The outputs of `model` for these steps, from the states that `memory` holds for them.
    pub fn outputs(
        &self,
        rows: impl Iterator<Item = usize> + Clone,
        (encoding, model, memory): (&Encoding, &Model, &Memory),
    ) -> Result<Vec<f32>, Fault> {
        let observations = Vec::from_iter(rows.clone().map(|row| self.observations.get(row)));
        outputs(&observations, &memory.before(rows), encoding, model)
    }

    /// Likewise for the [observations that time-outs led to](Self::cut_observations).
    pub fn cut_outputs(
        &self,
        (encoding, model, memory): (&Encoding, &Model, &Memory),
    ) -> Result<Vec<f32>, Fault> {
        outputs(&self.cut_observations(), &memory.after(self.cut_rows()), encoding, model)
    }

    /// The rows of each episode that it holds a part of, in pieces of at most `longest`.
    pub fn sequences(&self, longest: usize) -> Vec<Vec<usize>> {
        let (mut sequences, mut open) = (Vec::<Vec<usize>>::new(), Vec::new());
        for (row, &(env, status)) in self.marks.iter().enumerate() {
            let open = slot(&mut open, env, || None);
            let at = *open.get_or_insert(sequences.len());
            let rows = slot(&mut sequences, at, Vec::new);
            rows.push(row);
            open.take_if(|_| status != Status::Running || rows.len() == longest);
        }
        sequences
    }

    /// Divides the rewards by the spread of their discounted sums so far, and returns that unit.
    /// `returns` counts those sums, and `sums` carries each environment's on.
    pub fn scale_rewards(&mut self, gamma: f32, returns: &mut Moments, sums: &mut Vec<f32>) -> f32 {
        returns.add(self.running_returns(gamma, sums).into_iter());
        let unit = if returns.varies() { returns.divisor() } else { returns.size() };
        self.rewards.iter_mut().for_each(|reward| *reward /= unit);
        unit
    }

    /// For each step, the discounted sum of its episode's rewards so far, which `sums` carries on.
    fn running_returns(&self, gamma: f32, sums: &mut Vec<f32>) -> Vec<f32> {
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

/// One step of `model` from each of `states`.
fn outputs(
    observations: &[Value<'_>],
    states: &[f32],
    encoding: &Encoding,
    model: &Model,
) -> Result<Vec<f32>, Fault> {
    let rows = observations.len();
    if rows == 0 {
        return Ok(Vec::new());
    } else if rows <= (INPUTS_AT_ONCE / encoding.width()).clamp(32, ROWS_AT_ONCE) {
        let input = inputs::encoded(encoding, observations.iter().copied());
        let batch_sizes = &[rows];
        let sequences = Some(Sequences { batch_sizes, states });
        return Ok(model.unroll((&input).into(), sequences).try_into_vec_as()?);
    }
    let (observations, states) =
        (observations.split_at(rows / 2), states.split_at(rows / 2 * model.memory()));
    let (first, second) = threads::join(
        || outputs(observations.0, states.0, encoding, model),
        || outputs(observations.1, states.1, encoding, model),
    );
    Ok([first?, second?].concat())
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
