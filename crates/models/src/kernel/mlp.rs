//! A whole network's forward and backward passes.
//!
//! Activations are stored one unit per row, with the batch along the vectors. So the weights are
//! read where they lie in both directions, and a layer of any width fills the vectors. A row of
//! ones under each layer's inputs makes the bias one more row of the product.

use super::{
    product::{Finish, Product},
    scratch::{LINE, Scratch},
    tanh,
    transpose::transpose,
};
use crate::{Activation, Layer, Rows, Widths};

/// The batch is padded to a multiple of this, so that no product ends in a ragged vector.
const PADDING: usize = 8;
/// Below this many rows, padding costs more than running them one at a time.
const SMALLEST_BATCH: usize = 4;

/// The activations of a forward pass: the input and each layer's output, one block after another.
#[derive(Clone, Debug)]
pub struct Tape {
    widths: Widths,
    batch: usize,
    /// A one-hot input, which then has no block in `units`.
    hot: Option<Vec<usize>>,
    units: Scratch,
}

/// An odd number of cache lines, which spreads a column over the whole cache.
fn stride_for(len: usize) -> usize {
    (len.div_ceil(LINE) | 1) * LINE
}

fn finish_for(layer: Layer) -> Finish {
    if layer.activation == Some(Activation::Relu) { Finish::Rectify } else { Finish::Store }
}

/// What the first layer's product gives for the one-hot input `hot`.
fn look_up(parameters: &[f32], widths: &Widths, hot: usize) -> impl Iterator<Item = f32> {
    let layer = widths.first_layer();
    let (one, rectified) = (f32::from(widths.is_biased()), finish_for(layer) == Finish::Rectify);
    let weights = &parameters[layer.weights()][hot * layer.outputs..][..layer.outputs];
    let sums = weights.iter().zip(&parameters[layer.biases()]).map(move |(w, b)| w + b * one);
    sums.map(move |sum| if rectified && sum < 0.0 { 0.0 } else { sum })
}

/// Fills `output` with the same bits as [`forward`], and keeps nothing.
pub fn infer(parameters: &[f32], input: Rows<'_>, widths: &Widths, output: &mut [f32]) {
    if input.count(widths.inputs()) >= SMALLEST_BATCH {
        forward(parameters, input, widths, output);
        return;
    }
    let widest = widths.layers().map(|layer| layer.outputs).fold(widths.inputs(), usize::max);
    let mut scratch = Scratch::new(2 * stride_for(widest + 1));
    let (mut before, mut after) = scratch.split_at_mut(stride_for(widest + 1));
    for (row, output) in output.chunks_mut(widths.outputs()).enumerate() {
        if let Rows::Dense(values) = input {
            let inputs = widths.inputs();
            before[..inputs].copy_from_slice(&values[row * inputs..][..inputs]);
        }
        for (index, layer) in widths.layers().enumerate() {
            if let (0, Rows::OneHot(hot)) = (index, input) {
                let sums = look_up(parameters, widths, hot[row]);
                after.iter_mut().zip(sums).for_each(|(unit, sum)| *unit = sum);
            } else {
                before[layer.inputs] = widths.is_biased().into();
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
            }
            if layer.activation == Some(Activation::Tanh) {
                tanh::apply(&mut after[..layer.outputs], layer.outputs, layer.outputs);
            }
            std::mem::swap(&mut before, &mut after);
        }
        output.copy_from_slice(&before[..output.len()]);
    }
}

/// Maps a batch to row-major `[batch, outputs]`.
pub fn forward(parameters: &[f32], input: Rows<'_>, widths: &Widths, output: &mut [f32]) -> Tape {
    let batch = input.count(widths.inputs());
    let (padded, stride) = (batch.next_multiple_of(PADDING), stride_for(batch));
    let hot = if let Rows::OneHot(hot) = input { Some(hot.to_vec()) } else { None };
    let blocks = widths.layers().skip(hot.is_some().into()).map(|layer| layer.inputs + 1);
    let mut units = Scratch::new((blocks.sum::<usize>() + widths.outputs()) * stride);

    let mut rest = &mut units[..];
    let first_rows = match input {
        Rows::Dense(values) => {
            transpose(values, widths.inputs(), [batch, widths.inputs()], rest, stride);
            widths.inputs()
        }
        Rows::OneHot(hot) => {
            for (column, &hot) in hot.iter().enumerate() {
                let sums = look_up(parameters, widths, hot);
                rest.chunks_mut(stride).zip(sums).for_each(|(unit, sum)| unit[column] = sum);
            }
            widths.first_layer().outputs
        }
    };
    for row in rest.chunks_mut(stride).take(first_rows) {
        row[batch..padded].fill(0.0);
    }
    for (index, layer) in widths.layers().enumerate() {
        if index > 0 || hot.is_none() {
            let (inputs, outputs) = rest.split_at_mut((layer.inputs + 1) * stride);
            inputs[layer.inputs * stride..].fill(widths.is_biased().into());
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
        if layer.activation == Some(Activation::Tanh) {
            tanh::apply(&mut rest[..layer.outputs * stride], stride, padded);
        }
    }
    transpose(rest, stride, [widths.outputs(), batch], output, widths.outputs());
    Tape { widths: widths.clone(), batch, hot, units }
}

impl Tape {
    pub fn input_shape(&self) -> [usize; 2] {
        [self.batch, self.widths.inputs()]
    }

    /// Fills whichever gradients are asked for, given the one of the output. They start as zeros.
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
            let sample_stride = stride_for(layer.outputs);
            let by_sample = || {
                let mut by_sample = Scratch::new(batch * sample_stride);
                transpose(deltas, stride, [layer.outputs, batch], &mut by_sample, sample_stride);
                by_sample
            };
            if let (0, Some(hot), Some(gradient)) = (index, &self.hot, &mut parameter_gradient) {
                let bias_row = widths.is_biased().then_some(layer.inputs);
                for (&hot, deltas) in hot.iter().zip(by_sample().chunks(sample_stride)) {
                    for row in [hot].into_iter().chain(bias_row) {
                        let sums = &mut gradient[row * layer.outputs..][..layer.outputs];
                        sums.iter_mut().zip(deltas).for_each(|(sum, delta)| *sum += delta);
                    }
                }
                break;
            }

            split -= (layer.inputs + 1) * stride;
            let inputs = &mut earlier[split..];
            if let Some(gradient) = &mut parameter_gradient {
                Product {
                    rows: layer.inputs + 1,
                    columns: layer.outputs,
                    depth: batch,
                    left: inputs,
                    left_strides: [stride, 1],
                    right: &by_sample(),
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
                    finish: match widths.activation() {
                        _ if index == 0 => Finish::Store,
                        Activation::Relu => Finish::Gate,
                        Activation::Tanh => Finish::Damp,
                    },
                }
                .run();
            }
        }
        if let Some(gradient) = parameter_gradient {
            widths.clear_constant_weights(gradient);
        }
        if let Some(gradient) = input_gradient {
            transpose(&self.units, stride, [widths.inputs(), batch], gradient, widths.inputs());
        }
    }
}
