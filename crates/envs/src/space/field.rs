//! One named part of an observation: its shape, its type and what it may hold.

use serde::{Deserialize, Serialize};

/// One named part of an observation. Its elements lie in row-major order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// No other field of the space has it. It may be empty, for an observation that is one array.
    pub name: String,
    /// The length of each dimension. A single element needs none.
    pub shape: Vec<usize>,
    /// The type of the elements.
    pub kind: FieldKind,
    /// The lowest and the highest value of each element, if known. Categories have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bounds: Option<[Vec<f32>; 2]>,
}

/// The type of a field's elements.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FieldKind {
    /// Numbers of type `u8`, such as pixels.
    Bytes,
    /// Numbers of type `i64`.
    Integers,
    /// Numbers of type `f32`.
    Floats,
    /// Labels of type `i64`, each from 0 to below its own count.
    Categories(Vec<usize>),
    /// A `u8` for each action, which is not 0 if that action is allowed. Networks do not read it.
    Mask,
}

impl Field {
    /// The name of a [mask](Self::mask).
    pub const MASK: &str = "action_mask";

    /// Which of so many actions are allowed. For several choices a step, theirs lie end to end.
    pub fn mask(actions: usize) -> Self {
        Self::new(Self::MASK, &[actions], FieldKind::Mask)
    }

    /// An array of `u8`.
    pub fn bytes(name: &str, shape: &[usize]) -> Self {
        Self::new(name, shape, FieldKind::Bytes)
    }

    /// An array of `i64` whose order means something, such as counts.
    pub fn integers(name: &str, shape: &[usize]) -> Self {
        Self::new(name, shape, FieldKind::Integers)
    }

    /// An array of `f32`.
    pub fn floats(name: &str, shape: &[usize]) -> Self {
        Self::new(name, shape, FieldKind::Floats)
    }

    /// One label below `count`.
    pub fn category(name: &str, count: usize) -> Self {
        Self::new(name, &[], FieldKind::Categories(vec![count]))
    }

    /// A label below each of `counts`.
    pub fn categories(name: &str, counts: &[usize]) -> Self {
        Self::new(name, &[counts.len()], FieldKind::Categories(counts.into()))
    }

    fn new(name: &str, shape: &[usize], kind: FieldKind) -> Self {
        Self { name: name.into(), shape: shape.into(), kind, bounds: None }
    }

    /// The same field, with every element from `low` to `high`.
    #[must_use]
    pub fn within(self, low: f32, high: f32) -> Self {
        Self { bounds: Some([low, high].map(|bound| vec![bound; self.size()])), ..self }
    }

    /// Its name, shape and type alone.
    #[must_use]
    pub fn without_bounds(&self) -> Self {
        Self::new(&self.name, &self.shape, self.kind.clone())
    }

    /// The number of elements.
    pub fn size(&self) -> usize {
        self.shape.iter().fold(1, |size, length| length.saturating_mul(size))
    }

    /// The memory that the elements of one observation take.
    pub fn size_in_bytes(&self) -> usize {
        self.size().saturating_mul(match self.kind {
            FieldKind::Bytes | FieldKind::Mask => size_of::<u8>(),
            FieldKind::Floats => size_of::<f32>(),
            FieldKind::Integers | FieldKind::Categories(_) => size_of::<i64>(),
        })
    }

    /// The inputs that a network makes of it: one for each number, and one for each category.
    pub fn width(&self) -> usize {
        match &self.kind {
            FieldKind::Categories(counts) => counts.iter().copied().fold(0, usize::saturating_add),
            FieldKind::Mask => 0,
            _ => self.size(),
        }
    }
}

/// How a message refers to the field called `name`.
pub(crate) fn label(name: &str) -> String {
    match name {
        "" => "unnamed field".into(),
        _ => format!("field `{}`", name.escape_debug()),
    }
}
