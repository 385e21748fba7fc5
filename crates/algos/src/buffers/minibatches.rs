//! Cutting a rollout into minibatches: of single steps, or of whole sequences for a network with memory.

use std::cmp::Reverse;

use bellows_envs::Stream;
use bellows_models::{HostBatch, Model, Sequences};
use burn::tensor::Tensor;
use rand::seq::SliceRandom;

use super::Rollout;
use crate::Memory;

/// The gradient flows back through at most this many steps.
const LONGEST_SEQUENCE: usize = 256;

/// The order in which a rollout's steps are learned from.
pub enum Shuffle {
    /// Each step on its own.
    Steps(Vec<usize>),
    /// Each holds steps of one episode, one after another.
    Sequences(Vec<Vec<usize>>),
}

/// The steps of one minibatch.
pub struct Steps {
    /// In the rollout. With memory, they are in the order of [`Sequences`].
    pub rows: Vec<usize>,
    batch_sizes: Vec<usize>,
}

impl Shuffle {
    /// For a network that has `memory`, or has none.
    pub fn of(rollout: &Rollout, memory: &Memory) -> Self {
        match memory.is_used() {
            true => Self::Sequences(rollout.sequences(LONGEST_SEQUENCE)),
            false => Self::Steps((0..rollout.len()).collect()),
        }
    }

    /// Each step once, in a new order. A minibatch of sequences ends once it has `size` steps.
    pub fn epoch(&mut self, size: usize, stream: &mut Stream) -> Vec<Steps> {
        match self {
            Self::Steps(order) => {
                order.shuffle(stream);
                let steps = |rows: &[usize]| Steps { rows: rows.into(), batch_sizes: Vec::new() };
                order.chunks(size).map(steps).collect()
            }
            Self::Sequences(all) => {
                all.shuffle(stream);
                let mut steps = 0;
                let is_full = |sequence: &Vec<usize>| {
                    steps = if steps >= size { sequence.len() } else { steps + sequence.len() };
                    steps >= size
                };
                all.split_inclusive_mut(is_full).map(Steps::packed).collect()
            }
        }
    }
}

impl Steps {
    fn packed(sequences: &mut [Vec<usize>]) -> Self {
        sequences.sort_by_key(|sequence| Reverse(sequence.len()));
        let at = |step| sequences.iter().map_while(move |rows: &Vec<usize>| rows.get(step));
        let steps = 0..sequences[0].len();
        Self {
            rows: steps.clone().flat_map(at).copied().collect(),
            batch_sizes: steps.map(|step| at(step).count()).collect(),
        }
    }

    /// The outputs of `model` for the `input` of these steps. Each sequence starts from the state
    /// that the rollout's `memory` holds.
    #[inline]
    pub fn forward(&self, model: &Model, input: &HostBatch, memory: &Memory) -> Tensor<2> {
        let Some(&count) = self.batch_sizes.first() else { return model.forward(input) };
        let states = &memory.before(self.rows[..count].iter().copied());
        model.unroll(input.into(), Some(Sequences { batch_sizes: &self.batch_sizes, states }))
    }
}

#[cfg(test)]
mod tests {
    use bellows_envs::{Purpose, Seed, Status::*, Transition, Value};

    use super::*;
    use crate::testing::{discrete, step};

    #[test]
    fn sequences_end_with_their_episodes_and_are_packed_longest_first() {
        let mut rollout = Rollout::new(&discrete(1, 1));
        let marks = [Running, Running, Terminated, Running, Running, Truncated];
        for (row, status) in marks.into_iter().enumerate() {
            let step = Transition { env: row % 2, ..step(0, 0, 0.0, 0, status) };
            rollout.push(&step, Value::Index(0), 0.0);
        }
        assert_eq!(rollout.sequences(2), [vec![0, 2], vec![1, 3], vec![4], vec![5]]);
        let (mut shuffle, stream) =
            (Shuffle::of(&rollout, &Memory::new(1)), &mut Seed(0).stream(Purpose::Replay));
        let [Steps { rows, batch_sizes }] = &shuffle.epoch(6, stream)[..] else { panic!() };
        assert_eq!((&rows[..], &batch_sizes[..]), (&[1, 0, 4, 3, 2, 5][..], &[3, 2, 1][..]));
        assert_eq!(shuffle.epoch(1, stream).len(), 3);
    }
}
