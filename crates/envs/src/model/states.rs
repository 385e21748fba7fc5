//! The numbering of a model's states: an index itself, or categories with the last one fastest.

use crate::{Batch, Elements, Field, FieldKind, Model, Record, Space, Spec, Value};

const MOST_STATES: usize = 1_000_000;

/// The numbers of states and of actions, if `spec` can have a model.
pub(crate) fn counts(spec: &Spec) -> Option<(usize, usize)> {
    let Space::Discrete(actions) = spec.actions else { return None };
    let states = match &spec.observations {
        Space::Discrete(states) => *states,
        Space::Fields(fields) => fields
            .iter()
            .try_fold(1, |states, field| match &field.kind {
                FieldKind::Categories(counts) => {
                    counts.iter().copied().try_fold(states, usize::checked_mul)
                }
                FieldKind::Mask => Some(states),
                _ => None,
            })
            .filter(|&states| states <= MOST_STATES)?,
        Space::Box { .. } | Space::Mixed { .. } => return None,
    };
    Some((states, actions))
}

/// The state that `observation` shows, in a space that has [`counts`].
pub(crate) fn index(observation: Value<'_>, space: &Space) -> usize {
    let Value::Fields(row) = observation else { return observation.index() };
    let mut state = 0;
    for (field, (_, elements)) in space.fields().iter().zip(row.iter()) {
        if let (FieldKind::Categories(counts), Elements::Integers(labels)) = (&field.kind, elements)
        {
            for (&count, &label) in counts.iter().zip(labels) {
                state = state * count + label as usize;
            }
        }
    }
    state
}

/// What each state looks like, in order.
pub(crate) fn observations(model: &dyn Model, spec: &Spec) -> Option<Batch> {
    let (states, _) = counts(spec)?;
    let Space::Fields(fields) = &spec.observations else {
        return Some(Batch::Indices((0..states).collect()));
    };
    let (mut all, mut seen) = (Batch::new(&spec.observations), Record::new(fields));
    for state in 0..states {
        let mut rest = state;
        for field in fields.iter().rev() {
            if let FieldKind::Categories(counts) = &field.kind {
                for (label, count) in seen.integers_mut(&field.name).iter_mut().zip(counts).rev() {
                    (*label, rest) = ((rest % count) as i64, rest / count);
                }
            } else {
                for (action, flag) in seen.bytes_mut(Field::MASK).iter_mut().enumerate() {
                    *flag = model.allows(state, action).into();
                }
            }
        }
        all.push(seen.value());
    }
    Some(all)
}
