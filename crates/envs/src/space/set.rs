//! The sets that observations and actions come from.

use super::{
    field::{Field, FieldKind},
    limits,
    value::Value,
};

/// Of a discrete space. `spaces.py` has the same number.
const MOST_OBSERVATIONS: usize = 1_000_000;
const MOST_ACTIONS: usize = 10_000;
const MOST_FIELDS_SHOWN: usize = 12;

/// A set of observations or of actions.
#[derive(Clone, Debug, PartialEq)]
// A plain tag is quicker to match than one hidden in a `Vec`.
#[repr(u8)]
pub enum Space {
    /// The indices `0..n`.
    Discrete(usize),
    /// Vectors between two bounds, which may be infinite.
    Box {
        /// The lowest value of each component.
        low: Vec<f32>,
        /// The highest value of each component.
        high: Vec<f32>,
    },
    /// Named arrays, each of its own shape and type. Only for observations.
    Fields(Vec<Field>),
    /// Several choices at once, and then any numbers between bounds. Only for actions. A value is
    /// a vector, which starts with the index of each choice.
    Mixed {
        /// The number of options in each choice.
        counts: Vec<usize>,
        /// The lowest value of each number.
        low: Vec<f32>,
        /// The highest value of each number.
        high: Vec<f32>,
    },
}

impl Space {
    /// A choice below each of `counts`.
    pub fn multi_discrete(counts: &[usize]) -> Self {
        Self::Mixed { counts: counts.into(), low: Vec::new(), high: Vec::new() }
    }

    /// So many choices between 0 and 1.
    pub fn multi_binary(choices: usize) -> Self {
        Self::multi_discrete(&vec![2; choices])
    }

    /// The number of options in each choice of an action.
    pub fn choices(&self) -> &[usize] {
        match self {
            Self::Discrete(count) => std::slice::from_ref(count),
            Self::Mixed { counts, .. } => counts,
            Self::Box { .. } | Self::Fields(_) => &[],
        }
    }

    /// Its fields, if it is made of any.
    pub fn fields(&self) -> &[Field] {
        if let Self::Fields(fields) = self { fields } else { &[] }
    }

    /// Whether an observation says which actions are allowed.
    pub fn has_mask(&self) -> bool {
        self.fields().iter().any(|field| field.kind == FieldKind::Mask)
    }

    /// The box from `-high` to `high`.
    pub(crate) fn within(high: &[f64]) -> Self {
        let bounds = |sign: f32| high.iter().map(|&bound| sign * bound as f32).collect();
        Self::Box { low: bounds(-1.0), high: bounds(1.0) }
    }

    /// Refuses a space of observations that is empty, inverted or too large.
    pub fn check_as_observations(&self) -> Result<(), String> {
        match self {
            Self::Mixed { .. } => Err("is mixed, which only actions may be; make it a \
                                       `Space::Fields` with `Field::categories`"
                .into()),
            _ => self.check(MOST_OBSERVATIONS),
        }
        .map_err(|problem| format!("the observation space {problem}"))
    }

    pub(crate) fn check_as_actions(&self) -> Result<(), String> {
        match self {
            Self::Fields(_) => Err("has fields, which only observations may; make it a \
                                    `Space::Discrete`, a `Space::Box` or a `Space::Mixed`"
                .into()),
            _ => self.check(MOST_ACTIONS),
        }
        .map_err(|problem| format!("the action space {problem}"))
    }

    fn check(&self, most_indices: usize) -> Result<(), String> {
        match self {
            Self::Discrete(count) => limits::check_size(*count, most_indices, "values"),
            Self::Box { low, high } => limits::check_box(low, high),
            Self::Fields(fields) => limits::check_fields(fields),
            Self::Mixed { counts, low, high } => {
                limits::check_choices(counts, most_indices)?;
                if low.is_empty() && high.is_empty() {
                    Ok(())
                } else {
                    limits::check_box(low, high)
                }
            }
        }
    }

    /// Whether `value` is of this space's kind and size. Bounds are not checked.
    #[inline(always)]
    pub fn fits(&self, value: Value<'_>) -> bool {
        match (self, value) {
            (Self::Discrete(count), Value::Index(index)) => index < *count,
            (Self::Box { low, .. }, Value::Vector(vector)) => vector.len() == low.len(),
            (Self::Fields(fields), Value::Fields(row)) => row.fits(fields),
            (Self::Mixed { counts, low, .. }, Value::Vector(vector)) => {
                let is_index = |(&count, &chosen): (&usize, &f32)| {
                    chosen == (chosen as usize).min(count - 1) as f32
                };
                vector.len() == counts.len() + low.len() && counts.iter().zip(vector).all(is_index)
            }
            _ => false,
        }
    }
}

impl std::fmt::Display for Space {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Discrete(count) => write!(f, "one of {count}"),
            Self::Box { low, .. } if low.len() == 1 => write!(f, "1 number"),
            Self::Box { low, .. } => write!(f, "{} numbers", low.len()),
            Self::Mixed { counts, low, .. } if low.is_empty() => {
                write!(f, "one each of {counts:?}")
            }
            Self::Mixed { counts, low, .. } => {
                let plural = if low.len() == 1 { "" } else { "s" };
                write!(f, "one each of {counts:?}, and {} number{plural}", low.len())
            }
            Self::Fields(fields) => {
                let (shown, rest) = fields.split_at(fields.len().min(MOST_FIELDS_SHOWN));
                let shown = Vec::from_iter(shown.iter().map(summary)).join(", ");
                match rest.len() {
                    0 => write!(f, "{{{shown}}}"),
                    more => write!(f, "{{{shown}, and {more} more}}"),
                }
            }
        }
    }
}

/// Such as `picture: 8x8 bytes` or `door: one of 3`.
fn summary(field: &Field) -> String {
    let lengths = Vec::from_iter(field.shape.iter().map(usize::to_string));
    let shape = if lengths.is_empty() { "1".into() } else { lengths.join("x") };
    let plural = if field.size() == 1 { "" } else { "s" };
    let contents = match &field.kind {
        FieldKind::Bytes => format!("{shape} byte{plural}"),
        FieldKind::Mask => format!("{shape} flag{plural}"),
        FieldKind::Integers => format!("{shape} integer{plural}"),
        FieldKind::Floats => format!("{shape} float{plural}"),
        FieldKind::Categories(_) if field.shape.is_empty() => format!("one of {}", field.width()),
        FieldKind::Categories(_) => {
            format!("{shape} label{plural} of {} categories in all", field.width())
        }
    };
    match field.name.as_str() {
        "" => contents,
        name => format!("{}: {contents}", name.escape_debug()),
    }
}
