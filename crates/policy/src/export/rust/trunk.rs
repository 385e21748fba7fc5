//! The Rust for convolutions, norms and a memory.

use bellows_envs::PictureShape;

use super::{
    file::File,
    functions::SQRT,
    network::{ACCUMULATE, RELU, Steps},
    syntax::float,
};
use crate::{
    Block, Convolution, Gru, NORM_EPSILON, PictureEncoder, Trunk,
    export::pictures::{Piece, pieces},
};

const CONVOLVE: &str = "\
/// The picture lies as `[planes, height, width, depth]`, and the outputs with their channels last.
fn convolve<const CHANNELS: usize>(
    picture: &[f32],
    [height, width, depth, kernel, stride]: [usize; 5],
    weights: &[[f32; CHANNELS]],
    biases: &[f32; CHANNELS],
    outputs: &mut [f32],
) {
    let columns = (width - kernel) / stride + 1;
    for (pixel, output) in outputs.chunks_mut(CHANNELS).enumerate() {
        let corner = (pixel / columns * width + pixel % columns) * stride;
        let mut sums = *biases;
        for (line, weights) in weights.chunks(kernel * depth).enumerate() {
            let start = corner + (line / kernel * height + line % kernel) * width;
            accumulate(&picture[start * depth..], weights, &mut sums);
        }
        output.copy_from_slice(&sums);
    }
}";

const NORMALIZE: &str = "\
/// The layer norm of each run of as many units as there are gains.
fn normalize(units: &mut [f32], gains: &[f32], offsets: &[f32]) {
    let count = gains.len() as f32;
    for units in units.chunks_mut(gains.len()) {
        let mean = units.iter().sum::<f32>() / count;
        let variance = units.iter().map(|unit| (unit - mean) * (unit - mean)).sum::<f32>() / count;
        let factor = 1.0 / sqrt(variance + NORM_EPSILON);
        for ((unit, gain), offset) in units.iter_mut().zip(gains).zip(offsets) {
            *unit = (*unit - mean) * factor * gain + offset;
        }
    }
}";

const REMEMBER: &str = "\
/// One step of a gated recurrent unit, from the sums of its features and those of its memory.
fn remember(new: &[f32], old: &[f32], memory: &mut [f32]) {
    let (size, sigmoid) = (memory.len(), |x: f32| 0.5 + 0.5 * tanh(0.5 * x));
    for (index, kept) in memory.iter_mut().enumerate() {
        let reset = sigmoid(new[index] + old[index]);
        let update = sigmoid(new[size + index] + old[size + index]);
        let candidate = tanh(new[2 * size + index] + reset * old[2 * size + index]);
        *kept = candidate + update * (*kept - candidate);
    }
}";

impl File<'_> {
    pub(super) fn trunk(&mut self, Trunk { pictures, dense, memory }: &Trunk, steps: &mut Steps) {
        if !pictures.is_empty() {
            self.pictures(pictures, steps);
        }
        for (number, block) in (1..).zip(dense) {
            let name = format!("DENSE_{number}");
            let sums = self.layer(&name, &block.layer, steps.units.as_deref());
            steps.declare(format!("let mut units = {sums};"));
            self.finish(&name, block, "units", steps);
        }
        if let Some(Gru { input, recurrent }) = memory {
            let memory = format!("state[{:?}]", self.export.memory());
            let new = self.layer("MEMORY_NEW", input, steps.units.as_deref());
            let old = self.layer("MEMORY_OLD", recurrent, Some(&format!("&{memory}")));
            self.need(REMEMBER);
            self.tanh();
            steps.lines.extend([
                format!("let new = {new};"),
                format!("let old = {old};"),
                format!("remember(&new, &old, &mut {memory});"),
            ]);
            steps.units = Some(format!("&{memory}"));
        }
    }

    fn pictures(&mut self, pictures: &[PictureEncoder], steps: &mut Steps) {
        let pieces = pieces(pictures, self.export.width());
        let width = pieces.last().map_or(0, |piece| piece.features.end);
        steps.lines.push(format!("let mut features = [0.0; {width}];"));
        for (number, Piece { inputs, features, convolutions }) in (1..).zip(pieces) {
            let (mut read, end) = (format!("units[{inputs:?}]"), format!("features[{features:?}]"));
            if convolutions.is_empty() {
                steps.lines.push(format!("{end}.copy_from_slice(&{read});"));
            }
            for (stage, &(convolution, shape)) in (1..).zip(&convolutions) {
                let mut written = end.clone();
                if stage < convolutions.len() {
                    written = format!("picture_{stage}");
                    let size = convolution.output(shape).size();
                    steps.lines.push(format!("let mut {written} = [0.0; {size}];"));
                }
                let name = format!("PICTURE_{number}_{stage}");
                steps.lines.push(self.convolve(&name, convolution, shape, [&read, &written]));
                self.finish(&name, &convolution.block, &written, steps);
                read = written;
            }
        }
        steps.units = Some("&features".into());
    }

    fn convolve(
        &mut self,
        name: &str,
        Convolution { kernel, stride, block }: &Convolution,
        PictureShape { height, width, depth, .. }: PictureShape,
        [read, written]: [&str; 2],
    ) -> String {
        self.need(CONVOLVE);
        self.need(ACCUMULATE);
        let (sizes, weights) =
            ([height, width, depth, *kernel, *stride], self.weights(name, &block.layer));
        format!("convolve(&{read}, {sizes:?}, {weights}, &mut {written});")
    }

    /// The norm and the ReLU of a block whose sums are in `units`.
    fn finish(&mut self, name: &str, block: &Block, units: &str, steps: &mut Steps) {
        if let Some(norm) = &block.norm {
            if self.need(NORMALIZE) {
                self.store("Added to a variance.", "NORM_EPSILON", "f32", float(NORM_EPSILON));
            }
            self.need(SQRT);
            let (gains, offsets) = (format!("GAINS_{name}"), format!("OFFSETS_{name}"));
            self.vector("One for each output.", &gains, &norm.gains);
            self.vector("One for each output.", &offsets, &norm.offsets);
            steps.lines.push(format!("normalize(&mut {units}, &{gains}, &{offsets});"));
        }
        self.need(RELU);
        steps.lines.push(format!("{units}.iter_mut().for_each(|unit| *unit = relu(*unit));"));
    }
}
