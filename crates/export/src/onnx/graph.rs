//! Adds nodes and constants to a graph. Each method returns the name of the value that it made.

use super::proto::{self, Attribute, Graph, Node, Tensor};

impl Graph {
    pub fn apply(&mut self, operator: &str, inputs: &[&str]) -> String {
        self.apply_with(operator, inputs, &[])
    }

    pub fn apply_with(
        &mut self,
        operator: &str,
        inputs: &[&str],
        attributes: &[(&str, i32)],
    ) -> String {
        let name = format!("{}_{}", operator.to_lowercase(), self.node.len());
        let attribute = |&(name, value): &(&str, i32)| Attribute {
            name: name.into(),
            integer: value.into(),
            kind: proto::ONE_INTEGER,
        };
        self.node.push(Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.into(),
            attribute: attributes.iter().map(attribute).collect(),
        });
        name
    }

    pub fn vector(&mut self, name: &str, values: impl IntoIterator<Item = f32>) -> String {
        let values: Vec<f32> = values.into_iter().collect();
        self.constant(name, proto::FLOAT, &[values.len()], values.iter().map(|x| x.to_le_bytes()))
    }

    pub fn matrix(&mut self, name: &str, values: &[f32], columns: usize) -> String {
        let shape = [values.len() / columns, columns];
        self.constant(name, proto::FLOAT, &shape, values.iter().map(|x| x.to_le_bytes()))
    }

    pub fn int32s(&mut self, name: &str, values: &[u32]) -> String {
        self.constant(name, proto::INT32, &[values.len()], values.iter().map(|x| x.to_le_bytes()))
    }

    pub fn int64s(&mut self, name: &str, values: &[i64]) -> String {
        self.constant(name, proto::INT64, &[values.len()], values.iter().map(|x| x.to_le_bytes()))
    }

    fn constant<const BYTES: usize>(
        &mut self,
        name: &str,
        data_type: i32,
        shape: &[usize],
        values: impl Iterator<Item = [u8; BYTES]>,
    ) -> String {
        self.initializer.push(Tensor {
            dims: shape.iter().map(|&size| size as i64).collect(),
            data_type,
            name: name.into(),
            raw_data: values.flatten().collect(),
        });
        name.into()
    }
}
