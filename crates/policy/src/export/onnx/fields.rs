//! The inputs for an observation's fields, and the nodes that lay them end to end with their
//! earlier frames.

use bellows_envs::{Field, FieldKind};

use super::{
    graph::{MASK, OBSERVATION, STATE},
    proto::{self, Graph, ValueInfo},
};
use crate::export::{Export, inputs::Part};

pub fn input(field: &Field) -> ValueInfo {
    let element = match field.kind {
        FieldKind::Mask => return ValueInfo::batch_of(MASK, proto::BOOL, &field.shape),
        FieldKind::Bytes => proto::UINT8,
        FieldKind::Floats => proto::FLOAT,
        FieldKind::Integers | FieldKind::Categories(_) => proto::INT64,
    };
    ValueInfo::batch_of(&input_name(field), element, &field.shape)
}

fn input_name(field: &Field) -> String {
    match field.name.as_str() {
        "" => OBSERVATION.into(),
        name => format!("{OBSERVATION}.{name}"),
    }
}

impl Graph {
    /// Floats of the shape `[batch, width]`. Adds what must be kept of them to the `next_state`.
    pub fn flatten(&mut self, export: &Export, next_state: &mut Vec<String>) -> String {
        if !export.flattens() {
            return OBSERVATION.into();
        }
        let is_first = export.stacks().then(|| {
            let (flag, one) = (self.columns(STATE, 0..1), self.scalar(1.0));
            next_state.push(self.apply("Max", &[&flag, &one]));
            self.apply("Less", &[&flag, &one])
        });
        let mut parts = Vec::new();
        for (number, part) in (1..).zip(export.parts()) {
            let mut inputs = self.latest(number, &part);
            if let Some(is_first) = &is_first {
                let times = self.list(&[1, export.frames() as i64 - 1]);
                let copies = self.apply("Tile", &[&inputs, &times]);
                let kept = self.columns(STATE, part.earlier);
                let earlier = self.apply("Where", &[is_first, &copies, &kept]);
                inputs = self.join(&[earlier, inputs]);
                next_state.push(self.columns(&inputs, part.latest.len()..part.stacked.len()));
            }
            parts.push(inputs);
        }
        self.join(&parts)
    }

    /// A category out of range marks none of its inputs.
    fn latest(&mut self, number: usize, part: &Part) -> String {
        let mut inputs = self.reshape(&input_name(&part.field), &[part.field.size()]);
        if let Some(counts) = part.counts().filter(|_| part.is_one_hot) {
            inputs = self.one_hot(number, &inputs, counts);
        }
        if part.field.kind == FieldKind::Floats { inputs } else { self.cast(&inputs, proto::FLOAT) }
    }

    /// `OneHot` has one count for all elements, so each is repeated and compared with its categories.
    fn one_hot(&mut self, number: usize, values: &str, counts: &[usize]) -> String {
        let inputs = (0..).zip(counts).flat_map(|(element, &count)| {
            (0..count as i64).map(move |category| (element, category))
        });
        let (elements, categories): (Vec<i64>, Vec<i64>) = inputs.unzip();
        let elements = self.int64s(&format!("elements_{number}"), &elements);
        let categories = self.int64s(&format!("categories_{number}"), &categories);
        let repeated = self.apply_with("Gather", &[values, &elements], &[("axis", 1)]);
        self.apply("Equal", &[&repeated, &categories])
    }
}
