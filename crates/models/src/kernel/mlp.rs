//! A whole network's forward and backward passes.
//!
//! Activations are stored one unit per row, with the batch along the vectors. So the weights are
//! read where they lie in both directions, and a layer of any width fills the vectors. A row of
//! ones under each layer's inputs makes the bias one more row of the product.

use super::{
    product::{Finish, Product},
    scratch::{LINE, Scratch},
    transpose::transpose,
};
use crate::{Layer, Widths};

/// The batch is padded to a multiple of this, so that no product ends in a ragged vector.
const PADDING: usize = 8;
/// Below this many rows, padding costs more than running them one at a time.
const SMALLEST_BATCH: usize = 4;

/// The activations of a forward pass: the input and each layer's output, one block after another.
#[derive(Clone, Debug)]
pub struct Tape {
    widths: Widths,
    batch: usize,
    units: Scratch,
}

/// An odd number of cache lines, which spreads a column over the whole cache.
fn stride_for(len: usize) -> usize {
    (len.div_ceil(LINE) | 1) * LINE
}

fn finish_for(layer: Layer) -> Finish {
    if layer.rectified { Finish::Rectify } else { Finish::Store }
}

/// Fills `output` with the same bits as [`forward`], and keeps nothing.
pub fn infer(parameters: &[f32], input: &[f32], widths: &Widths, output: &mut [f32]) {
    if input.len() >= SMALLEST_BATCH * widths.inputs() {
        forward(parameters, input, widths, output);
        return;
    }
    let widest = widths.layers().map(|layer| layer.inputs).fold(widths.outputs(), usize::max);
    let mut scratch = Scratch::new(2 * stride_for(widest + 1));
    let (mut before, mut after) = scratch.split_at_mut(stride_for(widest + 1));
    for (input, output) in input.chunks(widths.inputs()).zip(output.chunks_mut(widths.outputs())) {
        before[..input.len()].copy_from_slice(input);
        for layer in widths.layers() {
            before[layer.inputs] = 1.0;
            Product {
                rows: 1,
                columns: layer.outputs,
                depth: layer.inputs + 1,
                left: before,
                left_strides: [0, 1],
                right: &parameters[layer.all()],
                right_stride: layer.outputs,
                out: after,
                out_stride: 0,
                finish: finish_for(layer),
            }
            .run();
            std::mem::swap(&mut before, &mut after);
        }
        output.copy_from_slice(&before[..output.len()]);
    }
}

/// Maps row-major `[batch, inputs]` to `[batch, outputs]`.
pub fn forward(parameters: &[f32], input: &[f32], widths: &Widths, output: &mut [f32]) -> Tape {
    let batch = input.len() / widths.inputs();
    let (padded, stride) = (batch.next_multiple_of(PADDING), stride_for(batch));
    let rows = widths.layers().map(|layer| layer.inputs + 1).sum::<usize>() + widths.outputs();
    let mut units = Scratch::new(rows * stride);

    let mut rest = &mut units[..];
    transpose(input, widths.inputs(), [batch, widths.inputs()], rest, stride);
    for row in rest.chunks_mut(stride).take(widths.inputs()) {
        row[batch..padded].fill(0.0);
    }
    for layer in widths.layers() {
        let (inputs, outputs) = rest.split_at_mut((layer.inputs + 1) * stride);
        inputs[layer.inputs * stride..].fill(1.0);
        Product {
            rows: layer.outputs,
            columns: padded,
            depth: layer.inputs + 1,
            left: &parameters[layer.all()],
            left_strides: [1, layer.outputs],
            right: inputs,
            right_stride: stride,
            out: outputs,
            out_stride: stride,
            finish: finish_for(layer),
        }
        .run();
        rest = outputs;
    }
    transpose(rest, stride, [widths.outputs(), batch], output, widths.outputs());
    Tape { widths: widths.clone(), batch, units }
}

impl Tape {
    pub fn input_shape(&self) -> [usize; 2] {
        [self.batch, self.widths.inputs()]
    }

    /// Fills whichever gradients are asked for, given the one of the output.
    ///
    /// Working back from the output, each block of activations is overwritten by its own gradient.
    pub fn backward(
        mut self,
        parameters: &[f32],
        output_gradient: &[f32],
        mut parameter_gradient: Option<&mut [f32]>,
        input_gradient: Option<&mut [f32]>,
    ) {
        let (batch, widths) = (self.batch, &self.widths);
        let (padded, stride) = (batch.next_multiple_of(PADDING), stride_for(batch));
        let mut split = self.units.len() - widths.outputs() * stride;
        transpose(
            output_gradient,
            widths.outputs(),
            [batch, widths.outputs()],
            &mut self.units[split..],
            stride,
        );

        for (index, layer) in widths.layers().enumerate().rev() {
            let (earlier, deltas) = self.units.split_at_mut(split);
            split -= (layer.inputs + 1) * stride;
            let inputs = &mut earlier[split..];

            if let Some(gradient) = &mut parameter_gradient {
                let sample_stride = stride_for(layer.outputs);
                let mut by_sample = Scratch::new(batch * sample_stride);
                transpose(deltas, stride, [layer.outputs, batch], &mut by_sample, sample_stride);
                Product {
                    rows: layer.inputs + 1,
                    columns: layer.outputs,
                    depth: batch,
                    left: inputs,
                    left_strides: [stride, 1],
                    right: &by_sample,
                    right_stride: sample_stride,
                    out: &mut gradient[layer.all()],
                    out_stride: layer.outputs,
                    finish: Finish::Store,
                }
                .run();
            }
            if index > 0 || input_gradient.is_some() {
                Product {
                    rows: layer.inputs,
                    columns: padded,
                    depth: layer.outputs,
                    left: &parameters[layer.weights()],
                    left_strides: [layer.outputs, 1],
                    right: deltas,
                    right_stride: stride,
                    out: inputs,
                    out_stride: stride,
                    finish: if index > 0 { Finish::Gate } else { Finish::Store },
                }
                .run();
            }
        }
        if let Some(gradient) = input_gradient {
            transpose(&self.units, stride, [widths.inputs(), batch], gradient, widths.inputs());
        }
    }
}
