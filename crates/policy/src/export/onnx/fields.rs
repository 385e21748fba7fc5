//! The inputs for an observation's fields, and the nodes that lay them end to end.

use bellows_envs::{Field, FieldKind};

use super::{
    graph::OBSERVATION,
    proto::{self, Graph, ValueInfo},
};

pub fn input(field: &Field) -> ValueInfo {
    let element = match field.kind {
        FieldKind::Bytes | FieldKind::Mask => proto::UINT8,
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
    /// Floats of the shape `[batch, width]`. A category out of range marks none of its inputs.
    pub fn flatten(&mut self, fields: &[Field]) -> String {
        let mut parts = Vec::new();
        for (number, field) in (1..).zip(fields) {
            let shape = self.int64s(&format!("shape_{number}"), &[-1, field.size() as i64]);
            let mut part = self.apply("Reshape", &[&input_name(field), &shape]);
            if let FieldKind::Categories(counts) = &field.kind {
                part = self.one_hot(number, &part, counts);
            }
            if field.kind != FieldKind::Floats {
                part = self.apply_with("Cast", &[&part], &[("to", proto::FLOAT)]);
            }
            parts.push(part);
        }
        self.apply_with("Concat", &Vec::from_iter(parts.iter().map(String::as_str)), &[("axis", 1)])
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
