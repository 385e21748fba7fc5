//! The nodes for convolutions, norms and a memory.

use bellows_envs::PictureShape;

use super::{graph::STATE, proto::Graph};
use crate::{
    Block, Convolution, Gru, NORM_EPSILON, Trunk,
    export::{
        Export,
        pictures::{Piece, pieces},
    },
};

impl Graph {
    /// `units` are none while the next layer reads the observation's index.
    pub fn trunk(
        &mut self,
        export: &Export,
        Trunk { pictures, dense, memory }: &Trunk,
        mut units: Option<String>,
        next_state: &mut Vec<String>,
    ) -> Option<String> {
        if let Some(inputs) = units.as_ref().filter(|_| !pictures.is_empty()) {
            let pieces = (1..).zip(pieces(pictures, export.width()));
            let parts = Vec::from_iter(pieces.map(|(number, own)| self.piece(number, inputs, own)));
            units = Some(self.join(&parts));
        }
        for (number, block) in (1..).zip(dense) {
            let name = format!("dense_{number}");
            let sums = self.layer(&name, &block.layer, units.as_deref());
            units = Some(self.finish(&name, block, sums, &[block.layer.outputs]));
        }
        if let Some(gru) = memory {
            let memory = self.columns(STATE, export.memory());
            units = Some(self.remember(gru, units.as_deref(), &memory));
            next_state.extend(units.clone());
        }
        units
    }

    /// `Conv` has its channels first, and Bellows has its outputs' channels last.
    fn piece(&mut self, number: usize, inputs: &str, piece: Piece) -> String {
        let mut units = self.columns(inputs, piece.inputs);
        let Some(&(_, PictureShape { planes, height, width, depth })) = piece.convolutions.first()
        else {
            return units;
        };
        if depth > 1 {
            let lines = self.reshape(&units, &[height * width, depth]);
            units = self.apply_with_list("Transpose", &[&lines], ("perm", &[0, 2, 1]));
        }
        units = self.reshape(&units, &[planes * depth, height, width]);
        for (stage, (convolution, shape)) in (1..).zip(piece.convolutions) {
            units = self.convolve(&format!("picture_{number}_{stage}"), convolution, shape, &units);
        }
        let units = self.apply_with_list("Transpose", &[&units], ("perm", &[0, 2, 3, 1]));
        self.reshape(&units, &[piece.features.len()])
    }

    fn convolve(
        &mut self,
        name: &str,
        &Convolution { kernel, stride, ref block }: &Convolution,
        PictureShape { planes, depth, .. }: PictureShape,
        picture: &str,
    ) -> String {
        let (layer, area) = (&block.layer, kernel * kernel);
        // From `[planes, area, depth, outputs]` to `[outputs, planes, depth, area]`.
        let weight = |index: usize| {
            let (output, channel) = (index / layer.inputs, index % layer.inputs / area);
            let input = (channel / depth * area + index % area) * depth + channel % depth;
            layer.weights[input * layer.outputs + output]
        };
        let weights = Vec::from_iter((0..layer.weights.len()).map(weight));
        let shape = [layer.outputs, planes * depth, kernel, kernel];
        let weights = self.tensor(&format!("weights_{name}"), &weights, &shape);
        let biases = self.vector(&format!("biases_{name}"), layer.biases.iter().copied());
        let strides = ("strides", &[stride as i64; 2][..]);
        let sums = self.apply_with_list("Conv", &[picture, &weights, &biases], strides);
        self.finish(name, block, sums, &[layer.outputs, 1, 1])
    }

    /// A block's norm over axis 1, with gains and offsets of this `shape`, and its ReLU.
    /// `LayerNormalization` would need opset 17.
    fn finish(&mut self, name: &str, block: &Block, mut sums: String, shape: &[usize]) -> String {
        if let Some(norm) = &block.norm {
            let gains = self.tensor(&format!("gains_{name}"), &norm.gains, shape);
            let offsets = self.tensor(&format!("offsets_{name}"), &norm.offsets, shape);
            let epsilon = self.scalar(NORM_EPSILON);
            let mean = self.apply_with_list("ReduceMean", &[&sums], ("axes", &[1]));
            let centred = self.apply("Sub", &[&sums, &mean]);
            let squares = self.apply("Mul", &[&centred, &centred]);
            let variance = self.apply_with_list("ReduceMean", &[&squares], ("axes", &[1]));
            let raised = self.apply("Add", &[&variance, &epsilon]);
            let deviation = self.apply("Sqrt", &[&raised]);
            let steps = [("Div", deviation), ("Mul", gains), ("Add", offsets)];
            sums = steps.iter().fold(centred, |x, (operator, y)| self.apply(operator, &[&x, y]));
        }
        self.apply("Relu", &[&sums])
    }

    /// One step of the unit. Fewer runtimes have `GRU` than have its parts.
    fn remember(&mut self, gru: &Gru, features: Option<&str>, memory: &str) -> String {
        let size = gru.recurrent.inputs;
        let new = self.layer("memory_new", &gru.input, features);
        let old = self.layer("memory_old", &gru.recurrent, Some(memory));
        let [new, old] = [new, old]
            .map(|sums| [0, 1, 2].map(|gate| self.columns(&sums, gate * size..(gate + 1) * size)));
        let [reset, update] = [0, 1].map(|gate| {
            let sums = self.apply("Add", &[&new[gate], &old[gate]]);
            self.apply("Sigmoid", &[&sums])
        });
        let recalled = self.apply("Mul", &[&reset, &old[2]]);
        let sums = self.apply("Add", &[&new[2], &recalled]);
        let candidate = self.apply("Tanh", &[&sums]);
        let gap = self.apply("Sub", &[memory, &candidate]);
        let kept = self.apply("Mul", &[&update, &gap]);
        self.apply("Add", &[&candidate, &kept])
    }
}
