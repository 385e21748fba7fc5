//! The kinds and sizes of what an export reads and gives.

use bellows_envs::{Field, FieldKind};

use super::Value;

/// The kind and size of an observation or an action.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Space<'a> {
    /// An index below this count.
    Discrete(usize),
    /// This many floats.
    Vector(usize),
    /// Only an observation has these.
    Fields(&'a [Field]),
}

/// How many uniform numbers an action is sampled with.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Noise {
    Single,
    PerComponent,
}

impl<'a> Space<'a> {
    /// None for an index or a vector.
    pub fn fields(self) -> &'a [Field] {
        if let Self::Fields(fields) = self { fields } else { &[] }
    }

    /// Whether some field holds categories, which may be out of range.
    pub fn has_categories(self) -> bool {
        self.fields().iter().any(|field| matches!(field.kind, FieldKind::Categories(_)))
    }

    pub fn holds(self, value: &Value) -> bool {
        match (self, value) {
            (Self::Discrete(count), Value::Index(index)) => *index < count,
            (Self::Vector(size), Value::Vector(vector)) => vector.len() == size,
            (Self::Fields(fields), Value::Fields(record)) => record.row().fits(fields),
            _ => false,
        }
    }
}
