//! Writes a policy as an ONNX model.

mod graph;
mod proto;

use prost::Message;
use proto::{Dimension, Graph, Model, OperatorSet, Shape, TensorType, Type, ValueInfo};

use crate::{
    Activation, Axis, Body, Cells, Head, Input, Layer, Policy, precompute::Decisions, shape::Space,
};

/// Both are those of ONNX 1.8, which old runtimes read too.
const IR_VERSION: i64 = 7;
const OPSET: i64 = 13;

const OBSERVATION: &str = "obs";
const ACTION: &str = "action";

impl Policy {
    /// A model from a batch of raw observations, `obs`, to their actions, `action`. Each is int64
    /// `[batch]` if discrete, and else float32 `[batch, size]`.
    ///
    /// # Panics
    /// If the sizes of the policy's parts do not fit together.
    pub fn onnx(&self) -> Vec<u8> {
        self.assert_consistent();
        let mut graph = Graph {
            name: "policy".into(),
            input: vec![batch_of(OBSERVATION, self.observations())],
            output: vec![batch_of(ACTION, self.actions())],
            ..Graph::default()
        };
        match &self.body {
            Body::Table { cells, values, .. } => table(&mut graph, self, cells, values),
            Body::Network { input, layers, activation } => {
                let scores = network(&mut graph, input, layers, *activation);
                head(&mut graph, &self.head, scores)
            }
        };
        graph.node.last_mut().expect("every body adds a node").output = vec![ACTION.into()];
        let model = Model {
            ir_version: IR_VERSION,
            producer_name: "Bellows".into(),
            producer_version: env!("CARGO_PKG_VERSION").into(),
            doc_string: self.title.clone(),
            graph,
            opset_import: vec![OperatorSet { domain: String::new(), version: OPSET }],
        };
        model.encode_to_vec()
    }
}

fn batch_of(name: &str, space: Space) -> ValueInfo {
    let mut dim = vec![Dimension { dim_value: None, dim_param: Some("batch".into()) }];
    let elem_type = match space {
        Space::Discrete(_) => proto::INT64,
        Space::Vector(size) => {
            dim.push(Dimension { dim_value: Some(size as i64), dim_param: None });
            proto::FLOAT
        }
    };
    let tensor_type = TensorType { elem_type, shape: Shape { dim } };
    ValueInfo { name: name.into(), kind: Type { tensor_type } }
}

fn table(graph: &mut Graph, policy: &Policy, cells: &Cells, values: &[f32]) -> String {
    let rows = match cells {
        Cells::Index(_) => OBSERVATION.into(),
        Cells::Grid(axes) => grid(graph, axes),
    };
    match policy.decisions(values) {
        Decisions::Indices(indices) => {
            let best = graph.int32s("best", &indices);
            let actions = graph.apply("Gather", &[&best, &rows]);
            graph.apply_with("Cast", &[&actions], &[("to", proto::INT64)])
        }
        Decisions::Vectors(actions) => {
            let best = graph.matrix("best", &actions, policy.scores());
            graph.apply("Gather", &[&best, &rows])
        }
    }
}

fn grid(graph: &mut Graph, axes: &[Axis]) -> String {
    let low = graph.vector("low", axes.iter().map(|axis| axis.low));
    let width = graph.vector("width", axes.iter().map(|axis| axis.width));
    let first = graph.vector("first_bin", axes.iter().map(|_| 0.0));
    let last = graph.vector("last_bin", axes.iter().map(|axis| (axis.bins - 1) as f32));
    let stride = |after: usize| axes[after..].iter().map(|axis| axis.bins as i64).product();
    let strides = graph.int64s("strides", &(1..=axes.len()).map(stride).collect::<Vec<_>>());
    let components = graph.int64s("component_axis", &[1]);

    let offsets = graph.apply("Sub", &[OBSERVATION, &low]);
    let positions = graph.apply("Div", &[&offsets, &width]);
    // Casting a NaN or a huge float is undefined.
    let positions = clamp(graph, &positions, &first, &last);
    let bins = graph.apply_with("Cast", &[&positions], &[("to", proto::INT64)]);
    let terms = graph.apply("Mul", &[&bins, &strides]);
    graph.apply_with("ReduceSum", &[&terms, &components], &[("keepdims", 0)])
}

fn network(graph: &mut Graph, input: &Input, layers: &[Layer], activation: Activation) -> String {
    let mut sums = match input {
        Input::OneHot(_) => {
            let rows = graph.matrix("sums_1", &layers[0].one_hot_outputs(), layers[0].outputs);
            graph.apply("Gather", &[&rows, OBSERVATION])
        }
        Input::Scaled { mean, std } => {
            let mean = graph.vector("mean", mean.iter().copied());
            let std = graph.vector("std", std.iter().copied());
            let centred = graph.apply("Sub", &[OBSERVATION, &mean]);
            let scaled = graph.apply("Div", &[&centred, &std]);
            dense(graph, 1, &layers[0], &scaled)
        }
    };
    let operator = match activation {
        Activation::Relu => "Relu",
        Activation::Tanh => "Tanh",
    };
    for (number, layer) in (1..).zip(layers).skip(1) {
        let units = graph.apply(operator, &[&sums]);
        sums = dense(graph, number, layer, &units);
    }
    sums
}

fn dense(graph: &mut Graph, number: usize, layer: &Layer, inputs: &str) -> String {
    let weights = graph.matrix(&format!("weights_{number}"), &layer.weights, layer.outputs);
    let biases = graph.vector(&format!("biases_{number}"), layer.biases.iter().copied());
    graph.apply("Gemm", &[inputs, &weights, &biases])
}

fn head(graph: &mut Graph, head: &Head, scores: String) -> String {
    let Head::Continuous { squash, components } = head else {
        return graph.apply_with("ArgMax", &[&scores], &[("axis", 1), ("keepdims", 0)]);
    };
    let centre = graph.vector("centre", components.iter().map(|part| part.centre));
    let reach = graph.vector("reach", components.iter().map(|part| part.reach));
    let low = graph.vector("low", components.iter().map(|part| part.low));
    let high = graph.vector("high", components.iter().map(|part| part.high));

    let units = if *squash { graph.apply("Tanh", &[&scores]) } else { scores };
    let offsets = graph.apply("Mul", &[&units, &reach]);
    let placed = graph.apply("Add", &[&offsets, &centre]);
    clamp(graph, &placed, &low, &high)
}

/// Takes a NaN to `low` as Bellows does, which `Max` would not. `Clip` has one bound for all.
fn clamp(graph: &mut Graph, values: &str, low: &str, high: &str) -> String {
    let is_above = graph.apply("Greater", &[values, low]);
    let raised = graph.apply("Where", &[&is_above, values, low]);
    graph.apply("Min", &[&raised, high])
}
