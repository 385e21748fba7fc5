//! What a policy reads and gives, and whether its parts fit together.

use crate::{Axis, Body, Cells, Example, Head, Input, Policy, Value};

/// Up to here, a float holds the number of every bin exactly.
const MAX_BINS: usize = 1 << 24;
/// Exports count rows in 32 bits.
const MAX_ENTRIES: usize = i32::MAX as usize;

/// The kind and size of an observation or an action.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Space {
    /// An index below this count.
    Discrete(usize),
    /// This many floats.
    Vector(usize),
}

/// How many uniform numbers an action is sampled with.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Noise {
    Single,
    PerComponent,
}

impl Space {
    fn holds(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Discrete(count), Value::Index(index)) => *index < count,
            (Self::Vector(size), Value::Vector(vector)) => vector.len() == size,
            _ => false,
        }
    }
}

impl Policy {
    pub(crate) fn observations(&self) -> Space {
        match &self.body {
            Body::Table { cells: Cells::Index(count), .. }
            | Body::Network { input: Input::OneHot(count), .. } => Space::Discrete(*count),
            Body::Table { cells: Cells::Grid(axes), .. } => Space::Vector(axes.len()),
            Body::Network { input: Input::Scaled { mean, .. }, .. } => Space::Vector(mean.len()),
        }
    }

    pub(crate) fn actions(&self) -> Space {
        match self.head {
            Head::Argmax | Head::Softmax => Space::Discrete(self.scores()),
            Head::Continuous { .. } => Space::Vector(self.scores()),
        }
    }

    /// What a policy that samples reads besides its observation.
    pub(crate) fn noise(&self) -> Option<Noise> {
        match self.head {
            Head::Argmax | Head::Continuous { deviations: None, .. } => None,
            Head::Softmax => Some(Noise::Single),
            Head::Continuous { deviations: Some(_), .. } => Some(Noise::PerComponent),
        }
    }

    pub(crate) fn rounds(&self) -> bool {
        matches!(self.head, Head::Continuous { integer: true, .. })
    }

    pub(crate) fn scores(&self) -> usize {
        match &self.body {
            Body::Table { actions, .. } => *actions,
            Body::Network { layers, .. } => layers.last().map_or(0, |layer| layer.outputs),
        }
    }

    /// A size that does not fit would become an access out of bounds in C.
    pub(crate) fn assert_consistent(&self) {
        let (Space::Discrete(mut width) | Space::Vector(mut width)) = self.observations();
        assert!(width > 0 && self.scores() > 0, "the policy has no inputs or no outputs");
        match &self.body {
            Body::Table { cells, actions, values } => {
                let rows = match cells {
                    Cells::Index(count) => *count,
                    Cells::Grid(axes) => {
                        let fits = |axis: &Axis| (1..=MAX_BINS).contains(&axis.bins);
                        assert!(axes.iter().all(fits), "an axis has no bins or too many");
                        axes.iter().fold(1, |rows, axis| axis.bins.saturating_mul(rows))
                    }
                };
                assert_eq!(
                    values.len(),
                    rows.saturating_mul(*actions),
                    "the table's size is wrong"
                );
                assert!(values.len() <= MAX_ENTRIES, "the table is too large");
                assert!(self.noise().is_none(), "a table cannot sample");
            }
            Body::Network { input, layers, .. } => {
                if let Input::Scaled { std, .. } = input {
                    assert_eq!(std.len(), width, "`mean` and `std` differ in length");
                }
                for layer in layers {
                    assert!(layer.outputs > 0, "a layer has no outputs");
                    assert_eq!(
                        [layer.inputs, layer.weights.len(), layer.biases.len()],
                        [width, width * layer.outputs, layer.outputs],
                        "a layer's size is wrong"
                    );
                    width = layer.outputs;
                }
            }
        }
        if let Head::Continuous { components, deviations, .. } = &self.head {
            assert_eq!(components.len(), self.scores(), "each score needs a component");
            let fits = deviations.as_ref().is_none_or(|all| all.len() == self.scores());
            assert!(fits, "each score needs a deviation");
        }
        let noise_size = match self.noise() {
            None => 0,
            Some(Noise::Single) => 1,
            Some(Noise::PerComponent) => self.scores(),
        };
        for Example { observation, noise, action } in &self.examples {
            let fits = self.observations().holds(observation) && self.actions().holds(action);
            assert!(fits, "the example {observation:?}, {action:?} is of another space");
            assert_eq!(noise.len(), noise_size, "an example's noise is of the wrong size");
        }
    }
}
