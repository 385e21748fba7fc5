//! The work that is done once, at export, so that no target has to do it.

use crate::{Component, Head, Layer, Policy, TanhFit};

/// The action for each row of a table.
pub(crate) enum Decisions {
    Indices(Vec<u32>),
    /// One action after another.
    Vectors(Vec<f32>),
}

impl Policy {
    /// Applies the head to each row of a table's `values`.
    pub(crate) fn decisions(&self, values: &[f32]) -> Decisions {
        match &self.head {
            Head::Argmax => {
                Decisions::Indices(values.chunks(self.scores()).map(first_highest).collect())
            }
            Head::Softmax => unreachable!("a table cannot sample"),
            Head::Continuous { squash, components, integer, .. } => {
                let units = values.iter().map(|&x| if *squash { self.tanh.at(x) } else { x });
                let placed = units.zip(components.iter().cycle()).map(|(x, part)| part.place(x));
                let rounded = placed.map(|x| if *integer { x.round_ties_even() } else { x });
                Decisions::Vectors(rounded.collect())
            }
        }
    }
}

fn first_highest(scores: &[f32]) -> u32 {
    let better = |best, action| if scores[action] > scores[best] { action } else { best };
    (1..scores.len()).fold(0, better) as u32
}

impl TanhFit {
    fn at(&self, x: f32) -> f32 {
        let x = x.clamp(-self.limit, self.limit);
        let horner = |terms: [f32; 5]| terms.iter().fold(0.0, |sum, term| sum * (x * x) + term);
        x * horner(self.numerator) / horner(self.denominator)
    }
}

impl Component {
    fn place(&self, unit: f32) -> f32 {
        (self.centre + self.reach * unit).max(self.low).min(self.high)
    }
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
