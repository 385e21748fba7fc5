//! What a worker says of a copy that it has built, and spaces in the same words.

use serde::{Deserialize, Serialize};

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
    pub vector: Option<Vector>,
    #[serde(default)]
    pub is_given: bool,
}

/// Of a `VectorEnv`, whose copies are all built at once.
#[derive(Clone, PartialEq, Deserialize)]
pub(super) struct Vector {
    pub count: usize,
    pub steps_together: bool,
    pub caveat: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
enum DescribedSpace {
    Count(usize),
    Bounds(Bounds),
    Fields { fields: Vec<DescribedField> },
    Mixed { counts: Vec<usize>, bounds: Bounds },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct DescribedField {
    name: String,
    shape: Vec<usize>,
    kind: FieldKind,
    bounds: Option<Bounds>,
}

/// The lowest values and the highest, as bits, since JSON has no infinity.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Bounds([Vec<u32>; 2]);

/// The JSON that `bellows_link.translator.Translator` is built from.
pub fn describe_spaces(observations: &Space, actions: &Space) -> String {
    let [observations, actions] = [observations, actions].map(DescribedSpace::of);
    serde_json::json!({ "observations": observations, "actions": actions }).to_string()
}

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
    /// Without the bounds of fields, which for a picture are many.
    fn of(space: &Space) -> Self {
        match space {
            Space::Discrete(count) => Self::Count(*count),
            Space::Box { low, high } => Self::Bounds(Bounds::of([low, high])),
            Space::Mixed { counts, low, high } => {
                Self::Mixed { counts: counts.clone(), bounds: Bounds::of([low, high]) }
            }
            Space::Fields(fields) => {
                let describe = |Field { name, shape, kind, .. }| DescribedField {
                    name,
                    shape,
                    kind,
                    bounds: None,
                };
                Self::Fields {
                    fields: fields.iter().map(Field::without_bounds).map(describe).collect(),
                }
            }
        }
    }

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
    fn of(floats: [&[f32]; 2]) -> Self {
        Self(floats.map(|floats| floats.iter().copied().map(f32::to_bits).collect()))
    }

    fn floats(&self) -> [Vec<f32>; 2] {
        self.0.each_ref().map(|bits| bits.iter().copied().map(f32::from_bits).collect())
    }
}
