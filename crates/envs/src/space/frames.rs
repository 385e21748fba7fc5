//! The latest few observations of an episode, as one.

use serde::{Deserialize, Serialize};

use super::{
    batch::Batch,
    columns::{Elements, Storage},
    field::{Field, FieldKind},
    set::Space,
    value::Value,
};

impl Space {
    /// The space of so many observations, oldest first. A picture gains planes, a mask stays the
    /// latest, and any other field becomes flat, so that it is not taken for a picture. An index becomes one unnamed field of categories.
    #[must_use]
    pub fn stacked(&self, frames: usize) -> Self {
        let stacked = |field: &Field| Field {
            name: field.name.clone(),
            shape: match field.picture() {
                Some(own) => vec![frames * own.planes, own.height, own.width, own.depth],
                None => vec![frames * field.size()],
            },
            kind: match &field.kind {
                FieldKind::Categories(counts) => FieldKind::Categories(counts.repeat(frames)),
                kind => kind.clone(),
            },
            bounds: field.bounds.clone().map(|bounds| bounds.map(|bound| bound.repeat(frames))),
        };
        match self {
            Self::Discrete(count) => Self::Fields(vec![stacked(&Field::category("", *count))]),
            Self::Box { low, high } => {
                Self::Box { low: low.repeat(frames), high: high.repeat(frames) }
            }
            Self::Fields(fields) => Self::Fields(Vec::from_iter(fields.iter().map(|field| {
                if field.kind == FieldKind::Mask { field.clone() } else { stacked(field) }
            }))),
            Self::Mixed { .. } => panic!("only actions may be mixed"),
        }
    }
}

/// For each environment, its latest observations as a value of the [stacked](Space::stacked) space.
/// The first observation of an episode fills the whole stack.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrameStack {
    blank: Batch,
    stacks: Batch,
    is_under_way: Vec<bool>,
}

impl FrameStack {
    /// For so many `frames` of `space`.
    pub fn new(space: &Space, frames: usize) -> Self {
        let stacked = space.stacked(frames);
        Self {
            blank: Batch::zeros(&stacked, 1),
            stacks: Batch::new(&stacked),
            is_under_way: Vec::new(),
        }
    }

    /// The stack of `env`, unless it is between two episodes.
    pub fn get(&self, env: usize) -> Option<Value<'_>> {
        self.is_under_way.get(env)?.then(|| self.stacks.get(env))
    }

    /// Ends the episode of `env`.
    pub fn reset(&mut self, env: usize) {
        self.is_under_way.get_mut(env).into_iter().for_each(|is| *is = false);
    }

    /// Ends every episode.
    pub fn reset_all(&mut self) {
        self.is_under_way.fill(false);
    }

    /// Adds the next observation of `env`, and gives its stack.
    pub fn push(&mut self, env: usize, observation: Value<'_>) -> Value<'_> {
        while self.is_under_way.len() <= env {
            self.is_under_way.push(false);
            self.stacks.push(self.blank.get(0));
        }
        let place = (env, self.is_under_way.len(), !self.is_under_way[env]);
        self.is_under_way[env] = true;
        match (&mut self.stacks, observation) {
            (Batch::Vectors { values, .. }, _) => shift(values, observation.vector(), place),
            (Batch::Fields(columns), Value::Fields(row)) => {
                for (column, (_, elements)) in columns.0.iter_mut().zip(row.iter()) {
                    shift_column(&mut column.storage, elements, place);
                }
            }
            (Batch::Fields(columns), _) => {
                let index = [observation.index() as i64];
                shift_column(&mut columns.0[0].storage, Elements::Integers(&index), place);
            }
            (Batch::Indices(_), _) => unreachable!("a stack is never one index"),
        }
        self.stacks.get(env)
    }
}

/// A row, the number of rows, and whether the row starts an episode.
type Place = (usize, usize, bool);

fn shift_column(storage: &mut Storage, new: Elements<'_>, place: Place) {
    match (storage, new) {
        (Storage::Bytes(all), Elements::Bytes(new)) => shift(all, new, place),
        (Storage::Integers(all), Elements::Integers(new)) => shift(all, new, place),
        (Storage::Floats(all), Elements::Floats(new)) => shift(all, new, place),
        _ => panic!("the observation is not of this stack's space"),
    }
}

fn shift<T: Copy>(all: &mut [T], new: &[T], (row, rows, is_first): Place) {
    let size = all.len() / rows;
    let stack = &mut all[row * size..][..size];
    stack.copy_within(new.len().., 0);
    let frames = stack.rchunks_exact_mut(new.len()).take(if is_first { usize::MAX } else { 1 });
    frames.for_each(|frame| frame.copy_from_slice(new));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{PictureShape, Record};

    #[test]
    fn a_stack_holds_nothing_of_another_episode_or_environment() {
        let mut stack = FrameStack::new(&Space::Box { low: vec![0.0], high: vec![9.0] }, 3);
        let mut push = |env, is_first, seen| {
            if is_first {
                stack.reset(env);
            }
            stack.push(env, Value::Vector(&[seen])).vector().to_vec()
        };
        assert_eq!(push(0, true, 1.0), [1.0, 1.0, 1.0]);
        assert_eq!(push(1, true, 7.0), [7.0, 7.0, 7.0]);
        assert_eq!(push(0, false, 2.0), [1.0, 1.0, 2.0]);
        assert_eq!(push(0, false, 3.0), [1.0, 2.0, 3.0]);
        assert_eq!(push(0, true, 4.0), [4.0, 4.0, 4.0]);
    }

    #[test]
    fn stacking_neither_makes_a_picture_nor_turns_one() {
        let shapes: [&[usize]; 8] = [
            &[10],
            &[8, 8],
            &[8, 9],
            &[3, 8, 8],
            &[8, 8, 20],
            &[9, 8, 7],
            &[7, 8, 9],
            &[2, 8, 8, 3],
        ];
        for field in
            shapes.into_iter().flat_map(|shape| [Field::bytes("", shape), Field::floats("", shape)])
        {
            for frames in [2, 8] {
                let expected =
                    field.picture().map(|own| PictureShape { planes: frames * own.planes, ..own });
                let stacked = Space::Fields(vec![field.clone()]).stacked(frames);
                assert_eq!(stacked.fields()[0].picture(), expected, "{field:?}");
            }
        }
    }

    #[test]
    fn only_the_latest_mask_is_kept() {
        let fields = vec![Field::bytes("seen", &[1]), Field::mask(2)];
        let (mut seen, space) = (Record::new(&fields), Space::Fields(fields));
        let mut stack = FrameStack::new(&space, 2);
        stack.push(0, seen.value());
        (seen.bytes_mut("seen")[0], seen.bytes_mut(Field::MASK)[1]) = (5, 1);
        let stacked @ Value::Fields(row) = stack.push(0, seen.value()) else { panic!() };
        assert!(space.stacked(2).fits(stacked));
        assert_eq!(row.get("seen"), Some(Elements::Bytes(&[0, 5])));
        assert_eq!(stacked.mask(), Some(&[0, 1][..]));
    }
}
