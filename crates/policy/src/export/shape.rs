//! The kinds and sizes of what an export reads and gives.

use super::Value;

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
    pub fn holds(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Discrete(count), Value::Index(index)) => *index < count,
            (Self::Vector(size), Value::Vector(vector)) => vector.len() == size,
            _ => false,
        }
    }
}
