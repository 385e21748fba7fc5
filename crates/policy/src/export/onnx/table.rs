//! The nodes that look an observation up in a table.

use super::{
    graph::OBSERVATION,
    proto::{self, Graph},
};
use crate::{
    Axis, Cells, Table,
    export::{Export, precompute::Decisions},
};

impl Graph {
    /// Gives the action.
    pub fn table(
        &mut self,
        export: &Export,
        table: &Table,
        next_state: &mut Vec<String>,
    ) -> String {
        let rows = match &table.cells {
            Cells::Index(_) => OBSERVATION.into(),
            Cells::Grid(axes) | Cells::Fields { axes, .. } => {
                let inputs = self.flatten(export, next_state);
                self.grid(&inputs, axes)
            }
        };
        match export.decisions(&table.values) {
            None => {
                let values = self.matrix("values", &table.values, table.actions);
                let scores = self.apply("Gather", &[&values, &rows]);
                self.head(export, &scores)
            }
            Some(Decisions::Indices(indices)) => {
                let best = self.int32s("best", &indices);
                let actions = self.apply("Gather", &[&best, &rows]);
                self.cast(&actions, proto::INT64)
            }
            Some(Decisions::Vectors(actions)) => {
                let best = self.matrix("best", &actions, export.action_size());
                let actions = self.apply("Gather", &[&best, &rows]);
                if export.is_whole() { self.round(&actions) } else { actions }
            }
        }
    }

    fn grid(&mut self, inputs: &str, axes: &[Axis]) -> String {
        let low = self.vector("axis_low", axes.iter().map(|axis| axis.low));
        let width = self.vector("width", axes.iter().map(|axis| axis.width));
        let first = self.vector("first_bin", axes.iter().map(|_| 0.0));
        let last = self.vector("last_bin", axes.iter().map(|axis| (axis.bins - 1) as f32));
        let stride = |after: usize| axes[after..].iter().map(|axis| axis.bins as i64).product();
        let strides = self.int64s("strides", &(1..=axes.len()).map(stride).collect::<Vec<_>>());
        let components = self.int64s("component_axis", &[1]);

        let offsets = self.apply("Sub", &[inputs, &low]);
        let positions = self.apply("Div", &[&offsets, &width]);
        // Casting a NaN or a huge float is undefined.
        let positions = self.clamp(&positions, &first, &last);
        let bins = self.cast(&positions, proto::INT64);
        let terms = self.apply("Mul", &[&bins, &strides]);
        self.apply_with("ReduceSum", &[&terms, &components], &[("keepdims", 0)])
    }
}
