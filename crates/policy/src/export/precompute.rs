//! The work that is done once, at export, so that no target has to do it.

use super::Export;
use crate::{Bounds, Head, Layer};

/// The action for each row of a table.
pub(crate) enum Decisions {
    Indices(Vec<u32>),
    /// One action after another.
    Vectors(Vec<f32>),
}

impl Export<'_> {
    /// Applies the head to each row of a table's `values`, unless a mask must come first.
    pub(super) fn decisions(&self, values: &[f32]) -> Option<Decisions> {
        if self.mask().is_some() {
            return None;
        }
        let (rows, head) = (values.chunks(self.scores()), &self.policy.head);
        let mut action = Vec::new();
        if *head == Head::Argmax {
            let best = |row| head.action(row, None, false, &mut action, f32::tanh).index() as u32;
            return Some(Decisions::Indices(rows.map(best).collect()));
        }
        let unit = |&score: &f32| if self.squashes() { self.tanh.at(score) } else { score };
        let mut actions = Vec::new();
        for units in rows.map(|row| Vec::from_iter(row.iter().map(unit))) {
            let placed = head.action(&units, None, self.policy.rounds, &mut action, |unit| unit);
            actions.extend(placed.vector());
        }
        Some(Decisions::Vectors(actions))
    }
}

/// The centre, reach, lowest value and highest value of each component of a continuous action.
pub(crate) fn components(bounds: &Bounds) -> impl Iterator<Item = [f32; 4]> {
    let limits = bounds.low.iter().zip(&bounds.high);
    bounds.scales().zip(limits).map(|([centre, reach], (&low, &high))| [centre, reach, low, high])
}

impl Layer {
    /// Its outputs for each one-hot input, one row after another.
    pub(crate) fn one_hot_outputs(&self) -> Vec<f32> {
        self.weights.iter().zip(self.biases.iter().cycle()).map(|(w, b)| w + b).collect()
    }
}

/// Action indices in 32-bit words, the first in the lowest bits. Compilers take time and memory for
/// each literal, and small targets have little room.
pub(crate) struct Packed {
    pub bits: u32,
    pub per_word: u32,
    pub mask: u32,
    pub words: Vec<u32>,
}

impl Packed {
    pub fn new(indices: &[u32], actions: usize) -> Self {
        let bits = actions.next_power_of_two().ilog2().max(1);
        let per_word = u32::BITS / bits;
        let word = |chunk: &[u32]| chunk.iter().rev().fold(0, |word, index| word << bits | index);
        let words = indices.chunks(per_word as usize).map(word).collect();
        Self { bits, per_word, mask: (1 << bits) - 1, words }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn five_actions_take_three_bits_and_never_straddle_words() {
        let packed = Packed::new(&[1, 2, 3, 4, 0, 0, 0, 0, 0, 4, 3], 5);
        assert_eq!([packed.bits, packed.per_word, packed.mask], [3, 10, 0b111]);
        assert_eq!(packed.words, [0o40_0000_4321, 3]);
    }
}
