//! Writes a policy as an ONNX model.

mod fields;
mod graph;
mod head;
mod proto;

use graph::{ACTION, NOISE, OBSERVATION};
use prost::Message;
use proto::{Graph, Model, OperatorSet, ValueInfo};

use super::{Export, precompute::Decisions, shape::Space};
use crate::{Activation, Axis, Body, Cells, Encoding, Layer, Table};

/// Both are those of ONNX 1.8, which old runtimes read too.
const IR_VERSION: i64 = 7;
const OPSET: i64 = 13;

impl Export<'_> {
    /// A model from a batch of raw observations, `obs`, to their actions, `action`. Each is int64
    /// `[batch]` if discrete, and else float32 `[batch, size]`, or int64 for rounded actions. A
    /// policy that samples also reads `noise`, which is float32 in the shape of `action`.
    ///
    /// Each field of an observation is an input `obs.NAME`, of its own shape after the batch's, and
    /// uint8, int64 or float32. An unnamed field is `obs`.
    pub fn onnx(&self) -> Vec<u8> {
        let mut input = match self.observations() {
            Space::Discrete(_) => vec![ValueInfo::batch_of(OBSERVATION, proto::INT64, &[])],
            Space::Vector(size) => vec![ValueInfo::batch_of(OBSERVATION, proto::FLOAT, &[size])],
            Space::Fields(fields) => fields.iter().map(fields::input).collect(),
        };
        let (element, shape) = match self.actions() {
            Space::Vector(size) if self.policy.rounds => (proto::INT64, vec![size]),
            Space::Vector(size) => (proto::FLOAT, vec![size]),
            _ => (proto::INT64, Vec::new()),
        };
        if self.noise().is_some() {
            input.push(ValueInfo::batch_of(NOISE, proto::FLOAT, &shape));
        }
        let output = vec![ValueInfo::batch_of(ACTION, element, &shape)];
        let mut graph = Graph { name: "policy".into(), input, output, ..Graph::default() };
        match &self.policy.body {
            Body::Table(Table { cells, values, .. }) => table(&mut graph, self, cells, values),
            Body::Network { encoding, layers, activation, .. } => {
                let scores = network(&mut graph, encoding, layers, *activation);
                graph.head(self, scores)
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

fn table(graph: &mut Graph, export: &Export, cells: &Cells, values: &[f32]) -> String {
    let rows = match cells {
        Cells::Index(_) => OBSERVATION.into(),
        Cells::Grid(axes) | Cells::Fields { axes, .. } => grid(graph, axes),
    };
    match export.decisions(values) {
        Decisions::Indices(indices) => {
            let best = graph.int32s("best", &indices);
            let actions = graph.apply("Gather", &[&best, &rows]);
            graph.apply_with("Cast", &[&actions], &[("to", proto::INT64)])
        }
        Decisions::Vectors(actions) => {
            let best = graph.matrix("best", &actions, export.scores());
            let actions = graph.apply("Gather", &[&best, &rows]);
            if export.policy.rounds { graph.round(&actions) } else { actions }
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
    let positions = graph.clamp(&positions, &first, &last);
    let bins = graph.apply_with("Cast", &[&positions], &[("to", proto::INT64)]);
    let terms = graph.apply("Mul", &[&bins, &strides]);
    graph.apply_with("ReduceSum", &[&terms, &components], &[("keepdims", 0)])
}

fn network(
    graph: &mut Graph,
    encoding: &Encoding,
    layers: &[Layer],
    activation: Activation,
) -> String {
    let mut sums = match encoding {
        Encoding::OneHot(_) => {
            let rows = graph.matrix("sums_1", &layers[0].one_hot_outputs(), layers[0].outputs);
            graph.apply("Gather", &[&rows, OBSERVATION])
        }
        Encoding::Scaled { mean, std, clip } | Encoding::Fields { mean, std, clip, .. } => {
            let raw = match encoding {
                Encoding::Fields { fields, .. } => graph.flatten(fields),
                _ => OBSERVATION.into(),
            };
            let mean = graph.vector("mean", mean.iter().copied());
            let std = graph.vector("std", std.iter().copied());
            let centred = graph.apply("Sub", &[&raw, &mean]);
            let mut scaled = graph.apply("Div", &[&centred, &std]);
            if let Some(clip) = *clip {
                let [low, high] = [-clip, clip].map(|bound| graph.scalar(bound));
                scaled = graph.apply("Clip", &[&scaled, &low, &high]);
            }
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
