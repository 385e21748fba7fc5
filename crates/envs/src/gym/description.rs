//! What a worker says of a copy that it has built.

use serde::Deserialize;

use crate::{Field, FieldKind, Space, Spec};

#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct Description {
    observations: DescribedSpace,
    actions: DescribedSpace,
    step_limit: Option<u64>,
    pub omitted_fields: Vec<String>,
    pub mask_source: Option<String>,
    pub is_renumbered: bool,
    pub has_integer_observations: bool,
    pub has_integer_actions: bool,
    pub may_have_statistics: bool,
    pub renders: bool,
    pub seconds_per_step: f32,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(untagged)]
enum DescribedSpace {
    Count(usize),
    Bounds(Bounds),
    Fields { fields: Vec<DescribedField> },
    Mixed { counts: Vec<usize>, bounds: Bounds },
}

#[derive(Clone, PartialEq, Deserialize)]
struct DescribedField {
    name: String,
    shape: Vec<usize>,
    kind: FieldKind,
    bounds: Option<Bounds>,
}

/// The lowest values and the highest, as bits, since JSON has no infinity.
#[derive(Clone, PartialEq, Deserialize)]
struct Bounds([Vec<u32>; 2]);

impl Description {
    pub fn spec(&self) -> Spec {
        Spec {
            observations: self.observations.space(),
            actions: self.actions.space(),
            step_limit: self.step_limit.unwrap_or(Spec::NO_LIMIT),
        }
    }
}

impl DescribedSpace {
    fn space(&self) -> Space {
        match self {
            Self::Count(count) => Space::Discrete(*count),
            Self::Bounds(bounds) => {
                let [low, high] = bounds.floats();
                Space::Box { low, high }
            }
            Self::Mixed { counts, bounds } => {
                let [low, high] = bounds.floats();
                Space::Mixed { counts: counts.clone(), low, high }
            }
            Self::Fields { fields } => {
                Space::Fields(fields.iter().cloned().map(DescribedField::field).collect())
            }
        }
    }
}

impl DescribedField {
    fn field(self) -> Field {
        let Self { name, shape, kind, bounds } = self;
        Field { name, shape, kind, bounds: bounds.as_ref().map(Bounds::floats) }
    }
}

impl Bounds {
    fn floats(&self) -> [Vec<f32>; 2] {
        self.0.each_ref().map(|bits| bits.iter().copied().map(f32::from_bits).collect())
    }
}
