//! Uniform experience replay (Lin, 1992).

use bellows_envs::{Batch, Spec, Stream, Value};
use rand::RngExt;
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

/// The latest `capacity` experiences. It takes memory only as it fills.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replay {
    capacity: usize,
    cursor: usize,
    observations: Batch,
    actions: Batch,
    /// Reward and discount.
    returns: Vec<[f32; 2]>,
    next: Batch,
}

impl Replay {
    pub fn new(capacity: usize, spec: &Spec) -> Self {
        Self {
            capacity,
            cursor: 0,
            observations: Batch::new(&spec.observations),
            actions: Batch::new(&spec.actions),
            returns: Vec::new(),
            next: Batch::new(&spec.observations),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.returns.is_empty()
    }

    pub fn push(&mut self, experience: Experience<'_>) {
        self.observations.put(self.cursor, experience.observation);
        self.actions.put(self.cursor, experience.action);
        self.next.put(self.cursor, experience.next);
        let returns = [experience.reward, experience.discount];
        match self.returns.get_mut(self.cursor) {
            Some(slot) => *slot = returns,
            None => self.returns.push(returns),
        }
        self.cursor = (self.cursor + 1) % self.capacity;
    }

    /// One stored experience, each as likely as any other.
    #[inline]
    pub fn sample(&self, stream: &mut Stream) -> Experience<'_> {
        let row = stream.random_range(0..self.returns.len());
        let [reward, discount] = self.returns[row];
        Experience {
            observation: self.observations.get(row),
            action: self.actions.get(row),
            reward,
            discount,
            next: self.next.get(row),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use bellows_envs::{Purpose, Seed, Space};

    use super::*;

    #[test]
    fn exactly_the_latest_experiences_are_sampled_each_of_them_whole() {
        let observations = Space::Box { low: vec![0.0; 2], high: vec![99.0; 2] };
        let spec = Spec { observations, actions: Space::Discrete(99), step_limit: 1 };
        let mut stream = Seed(0).stream(Purpose::Replay);
        for capacity in 1..=5 {
            let mut replay = Replay::new(capacity, &spec);
            for item in 0..12 {
                let number = item as f32;
                replay.push(Experience {
                    observation: Value::Vector(&[number, 1.0]),
                    action: Value::Index(item),
                    reward: number,
                    discount: -number,
                    next: Value::Vector(&[2.0, number]),
                });
                let mut seen = BTreeSet::new();
                for _ in 0..200 {
                    let Experience { observation, action, reward, discount, next } =
                        replay.sample(&mut stream);
                    let number = action.index() as f32;
                    assert_eq!(
                        (observation, next),
                        (Value::Vector(&[number, 1.0]), Value::Vector(&[2.0, number]))
                    );
                    assert_eq!((reward, discount), (number, -number));
                    seen.insert(action.index());
                }
                assert_eq!(seen, ((item + 1).saturating_sub(capacity)..=item).collect());
            }
        }
    }
}
