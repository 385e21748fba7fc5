//! Adds nodes and constants to a graph. Each method returns the name of the value that it made.

use std::ops::Range;

use super::proto::{
    self, Attribute, Dimension, Graph, Node, Shape, Tensor, TensorType, Type, ValueInfo,
};

/// The names of a model's inputs and of its outputs.
pub const OBSERVATION: &str = "obs";
pub const NOISE: &str = "noise";
pub const MASK: &str = "mask";
pub const STATE: &str = "state";
pub const NEXT_STATE: &str = "next_state";
pub const ACTION: &str = "action";

impl ValueInfo {
    /// An input or an output of the shape `[batch, ..shape]`.
    pub fn batch_of(name: &str, elem_type: i32, shape: &[usize]) -> Self {
        let mut dim = vec![Dimension { dim_value: None, dim_param: Some("batch".into()) }];
        let fixed = |&size: &usize| Dimension { dim_value: Some(size as i64), dim_param: None };
        dim.extend(shape.iter().map(fixed));
        let tensor_type = TensorType { elem_type, shape: Shape { dim } };
        Self { name: name.into(), kind: Type { tensor_type } }
    }
}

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
        let attribute = |&(name, value): &(&str, i32)| Attribute {
            name: name.into(),
            integer: Some(value.into()),
            integers: Vec::new(),
            kind: proto::ONE_INTEGER,
        };
        self.add_node(operator, inputs, attributes.iter().map(attribute).collect())
    }

    /// With one attribute, which is a list.
    pub fn apply_with_list(
        &mut self,
        operator: &str,
        inputs: &[&str],
        (name, integers): (&str, &[i64]),
    ) -> String {
        let (name, integers) = (name.into(), integers.into());
        let attribute = Attribute { name, integer: None, integers, kind: proto::INTEGERS };
        self.add_node(operator, inputs, vec![attribute])
    }

    /// The highest value of each row, as a column.
    pub fn row_maxima(&mut self, values: &str) -> String {
        self.apply_with_list("ReduceMax", &[values], ("axes", &[1]))
    }

    pub fn cast(&mut self, values: &str, element: i32) -> String {
        self.apply_with("Cast", &[values], &[("to", element)])
    }

    /// To `[rows, ..shape]`, for as many rows as that makes.
    pub fn reshape(&mut self, values: &str, shape: &[usize]) -> String {
        let lengths = shape.iter().map(|&length| length as i64);
        let shape = self.list(&Vec::from_iter([-1].into_iter().chain(lengths)));
        self.apply("Reshape", &[values, &shape])
    }

    pub fn columns(&mut self, values: &str, columns: Range<usize>) -> String {
        let [start, end, axis] = [columns.start, columns.end, 1].map(|at| self.list(&[at as i64]));
        self.apply("Slice", &[values, &start, &end, &axis])
    }

    /// The columns of each part, one after another.
    pub fn join(&mut self, parts: &[String]) -> String {
        match parts {
            [only] => only.clone(),
            _ => {
                let parts = Vec::from_iter(parts.iter().map(String::as_str));
                self.apply_with("Concat", &parts, &[("axis", 1)])
            }
        }
    }

    /// Makes `values` the model's output `port`.
    pub fn give(&mut self, values: &str, port: ValueInfo) {
        self.apply("Identity", &[values]);
        self.node.last_mut().expect("it was just added").output = vec![port.name.clone()];
        self.output.push(port);
    }

    /// Takes a NaN to `low` as Bellows does, which `Max` would not.
    pub fn raise(&mut self, values: &str, low: &str) -> String {
        let is_above = self.apply("Greater", &[values, low]);
        self.apply("Where", &[&is_above, values, low])
    }

    /// Takes a NaN to `low`. `Clip` would not, and has one bound for all components.
    pub fn clamp(&mut self, values: &str, low: &str, high: &str) -> String {
        let raised = self.raise(values, low);
        self.apply("Min", &[&raised, high])
    }

    fn add_node(&mut self, operator: &str, inputs: &[&str], attribute: Vec<Attribute>) -> String {
        let name = format!("{}_{}", operator.to_lowercase(), self.node.len());
        self.node.push(Node {
            input: inputs.iter().map(|&input| input.into()).collect(),
            output: vec![name.clone()],
            name: name.clone(),
            op_type: operator.into(),
            attribute,
        });
        name
    }

    pub fn scalar(&mut self, value: f32) -> String {
        let name = format!("scalar_{}", self.initializer.len());
        self.constant(&name, proto::FLOAT, &[], [value.to_le_bytes()].into_iter())
    }

    pub fn vector(&mut self, name: &str, values: impl IntoIterator<Item = f32>) -> String {
        let values: Vec<f32> = values.into_iter().collect();
        self.constant(name, proto::FLOAT, &[values.len()], values.iter().map(|x| x.to_le_bytes()))
    }

    pub fn matrix(&mut self, name: &str, values: &[f32], columns: usize) -> String {
        self.tensor(name, values, &[values.len() / columns, columns])
    }

    pub fn tensor(&mut self, name: &str, values: &[f32], shape: &[usize]) -> String {
        self.constant(name, proto::FLOAT, shape, values.iter().map(|x| x.to_le_bytes()))
    }

    /// Integers that need no name of their own.
    pub fn list(&mut self, values: &[i64]) -> String {
        self.int64s(&format!("list_{}", self.initializer.len()), values)
    }

    pub fn int32s(&mut self, name: &str, values: &[u32]) -> String {
        self.constant(name, proto::INT32, &[values.len()], values.iter().map(|x| x.to_le_bytes()))
    }

    pub fn int64(&mut self, name: &str, value: i64) -> String {
        self.constant(name, proto::INT64, &[], [value.to_le_bytes()].into_iter())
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
