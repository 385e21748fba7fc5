//! Writes a policy as an ONNX model.

mod fields;
mod graph;
mod head;
mod network;
mod proto;
mod table;
mod trunk;

use graph::{ACTION, NEXT_STATE, NOISE, OBSERVATION, STATE};
use prost::Message;
use proto::{Graph, Model, OperatorSet, ValueInfo};

use super::{Export, shape::Space};
use crate::Body;

/// Both are those of ONNX 1.8, which old runtimes read too.
const IR_VERSION: i64 = 7;
const OPSET: i64 = 13;

impl Export<'_> {
    /// A model from a batch of raw observations, `obs`, to their actions, `action`. Each is int64
    /// `[batch]` if discrete, and else float32 `[batch, size]`, or int64 for whole numbers. A
    /// policy that samples also reads `noise`, which is float32 in the shape of `action`.
    ///
    /// Each field of an observation is an input `obs.NAME`, of its own shape after the batch's, and
    /// uint8, int64 or float32. An unnamed field is `obs`, and a mask is `mask`, of bools.
    ///
    /// A policy with frames or a memory also reads `state`, which is float32 `[batch, size]` and zeros
    /// at an episode's start, and gives `next_state`.
    pub fn onnx(&self) -> Vec<u8> {
        let mut input = match self.observations() {
            Space::Discrete(_) => vec![ValueInfo::batch_of(OBSERVATION, proto::INT64, &[])],
            Space::Vector(size) => vec![ValueInfo::batch_of(OBSERVATION, proto::FLOAT, &[size])],
            Space::Fields(fields) => fields.iter().map(fields::input).collect(),
        };
        let (element, shape) = match self.actions() {
            Space::Vector(size) if self.is_whole() => (proto::INT64, vec![size]),
            Space::Vector(size) => (proto::FLOAT, vec![size]),
            _ => (proto::INT64, Vec::new()),
        };
        if self.noise().is_some() {
            input.push(ValueInfo::batch_of(NOISE, proto::FLOAT, &shape));
        }
        let state = |name| Some(ValueInfo::batch_of(name, proto::FLOAT, &[self.state_size()?]));
        input.extend(state(STATE));
        let mut graph = Graph { name: "policy".into(), input, ..Graph::default() };
        let mut next_state = Vec::new();
        let action = match &self.policy.body {
            Body::Table(table) => graph.table(self, table, &mut next_state),
            Body::Network { encoding, trunk, layers, activation, .. } => {
                let inputs = encoding.input_scale().map(|scale| {
                    let raw = graph.flatten(self, &mut next_state);
                    graph.scale(&raw, scale)
                });
                let features = graph.trunk(self, trunk, inputs, &mut next_state);
                let scores = graph.layers(features.as_deref(), layers, *activation);
                graph.head(self, &scores)
            }
        };
        graph.give(&action, ValueInfo::batch_of(ACTION, element, &shape));
        if let Some(port) = state(NEXT_STATE) {
            let joined = graph.join(&next_state);
            graph.give(&joined, port);
        }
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
