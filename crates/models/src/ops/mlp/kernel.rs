//! The forward and backward passes of dense layers, with one row of activations for each sample.

use crate::simd::{
    matrix::{Matrix, Product, Relu},
    product::{column_sums, multiply_into, padded},
    scratch::{LINE, Scratch},
    tanh::tanh,
    vectors::with_widest,
};
use crate::{Activation, Layer, MlpConfig, Rows, threads};

/// What the backward pass needs of a forward pass.
#[derive(Clone, Debug)]
pub struct Tape {
    pub config: MlpConfig,
    pub batch: usize,
    /// The gradient of the parameters needs it.
    input: Option<Recorded>,
    /// Each layer's outputs, one block after another.
    units: Scratch,
}

#[derive(Clone, Debug)]
enum Recorded {
    Dense(Scratch),
    OneHot(Vec<usize>),
}

/// An odd number of cache lines, which spreads a column over the whole cache.
fn stride_for(columns: usize) -> usize {
    ((padded(columns) / LINE) | 1) * LINE
}

/// Whether the first layer reads the outputs of a ReLU.
fn has_sparse_features(config: &MlpConfig) -> bool {
    config.trunk().is_some() && config.memory() == 0
}

fn units_per_row(config: &MlpConfig) -> usize {
    config.layers().map(|layer| stride_for(layer.outputs)).sum()
}

/// Replaces the first elements of each row of `matrix` by `change` of them and of a row of `other`.
#[inline(always)]
fn zip_rows(
    matrix: &mut [f32],
    columns: usize,
    other: Matrix<'_>,
    change: impl Fn(f32, f32) -> f32,
) {
    with_widest(
        #[inline(always)]
        move || {
            for (index, row) in matrix.chunks_exact_mut(stride_for(columns)).enumerate() {
                for (value, &other) in row[..columns].iter_mut().zip(other.from(index, 0).values) {
                    *value = change(*value, other);
                }
            }
        },
    );
}

/// Fills `output`, by rows, and returns the activations.
pub fn infer(
    parameters: &[f32],
    input: Rows<'_>,
    config: &MlpConfig,
    output: &mut [f32],
) -> Scratch {
    let batch = input.count(config.features());
    let mut units = Scratch::new(batch * units_per_row(config));
    if batch == 0 {
        return units;
    }
    let (mut rest, mut before) = (&mut units[..], None);
    for layer in config.layers() {
        let (stride, weights) = (stride_for(layer.outputs), &parameters[layer.weights().start..]);
        let (out, later) = rest.split_at_mut(batch * stride);
        // The next layer's weights stand in for the padding of the biases.
        let biases = Matrix::by_rows(&parameters[layer.biases().start..], 0);
        let is_fused = layer.activation == Some(Activation::Relu)
            && config.is_biased()
            && biases.values.len() >= padded(layer.outputs)
            && (before.is_some() || matches!(input, Rows::Dense(_)));
        let relu = is_fused.then_some(Relu { is_forward: true, other: biases });
        let mut multiply = |left, is_sparse| {
            let (columns, depth, right) =
                (layer.outputs, layer.inputs, Matrix::by_rows(weights, layer.outputs));
            Product {
                rows: batch,
                columns,
                depth,
                left,
                is_sparse,
                right,
                out,
                out_stride: stride,
                relu,
            }
            .run();
        };
        match (before, input) {
            (Some(before), _) => multiply(before, config.activation() == Activation::Relu),
            (None, Rows::Dense(values)) => {
                multiply(Matrix::by_rows(values, layer.inputs), has_sparse_features(config))
            }
            (None, Rows::OneHot(hot)) => {
                for (row, hot) in out.chunks_exact_mut(stride).zip(hot) {
                    let weights = &parameters[layer.weights()][hot * layer.outputs..];
                    row[..layer.outputs].copy_from_slice(&weights[..layer.outputs]);
                }
            }
        }
        let one = f32::from(config.is_biased());
        match layer.activation {
            _ if is_fused => {}
            Some(Activation::Relu) => {
                zip_rows(out, layer.outputs, biases, move |sum, bias| Relu::of(sum + bias * one))
            }
            Some(Activation::Tanh) => {
                zip_rows(out, layer.outputs, biases, move |sum, bias| tanh(sum + bias * one))
            }
            None => {
                for (column, bias) in biases.values[..layer.outputs].iter().enumerate() {
                    let outputs = output[column..].iter_mut().step_by(layer.outputs);
                    outputs
                        .zip(out[column..].iter().step_by(stride))
                        .for_each(|(output, sum)| *output = sum + bias * one);
                }
            }
        }
        (before, rest) = (Some(Matrix::by_rows(out, stride)), later);
    }
    units
}

/// [`infer`], with a record for the backward pass.
pub fn forward(
    parameters: &[f32],
    input: Rows<'_>,
    config: &MlpConfig,
    output: &mut [f32],
) -> Tape {
    let (batch, units) = (input.count(config.features()), infer(parameters, input, config, output));
    let input = match input {
        Rows::OneHot(hot) => Recorded::OneHot(hot.into()),
        Rows::Dense(values) => {
            let mut copy = Scratch::new(values.len());
            copy.copy_from_slice(values);
            Recorded::Dense(copy)
        }
    };
    Tape { config: config.clone(), batch, input: Some(input), units }
}

impl Tape {
    /// Some rows of the activations from [`infer`]. They serve only the gradient of the input.
    pub fn of_rows(config: &MlpConfig, all: &[f32], rows: &[usize]) -> Self {
        let (batch, per_row) = (rows.len(), units_per_row(config));
        let mut units = Scratch::new(batch * per_row);
        let mut before = 0;
        for stride in config.hidden().iter().map(|&width| stride_for(width)) {
            let from = &all[all.len() / per_row * before..];
            for (to, row) in units[batch * before..].chunks_exact_mut(stride).zip(rows) {
                to.copy_from_slice(&from[row * stride..][..stride]);
            }
            before += stride;
        }
        Self { config: config.clone(), batch, input: None, units }
    }

    /// Fills whichever gradients are asked for, given the one of the output.
    pub fn backward(
        &self,
        parameters: &[f32],
        output_gradient: &[f32],
        mut parameter_gradient: Option<&mut [f32]>,
        mut input_gradient: Option<&mut [f32]>,
    ) {
        let (batch, config) = (self.batch, &self.config);
        let is_relu = config.activation() == Activation::Relu;
        let mut end = self.units.len() - batch * stride_for(config.outputs());
        let mut hidden_deltas: Option<Scratch> = None;

        for (index, layer) in config.layers().enumerate().rev() {
            let deltas = match &hidden_deltas {
                Some(deltas) => Matrix::by_rows(deltas, stride_for(layer.outputs)),
                None => Matrix::by_rows(output_gradient, layer.outputs),
            };
            let stride = stride_for(layer.inputs);
            let inputs = (index > 0).then(|| {
                end -= batch * stride;
                Matrix::by_rows(&self.units[end..], stride)
            });
            let mut spare = inputs.map(|_| Scratch::new(batch * stride));
            let of_parameters = || {
                if let Some(gradient) = &mut parameter_gradient {
                    self.layer_gradient(layer, inputs, deltas, gradient);
                }
            };
            let of_inputs = || {
                let weights =
                    Matrix::by_rows(&parameters[layer.weights()], layer.outputs).transposed();
                let (columns, depth, is_sparse) =
                    (layer.inputs, layer.outputs, is_relu && layer.activation.is_some());
                if let (0, Some(gradient)) = (index, &mut input_gradient) {
                    multiply_into(gradient, [columns, depth], deltas, is_sparse, weights);
                }
                let (inputs, out) = (inputs?, &mut spare.as_mut()?[..]);
                Product {
                    rows: batch,
                    columns,
                    depth,
                    left: deltas,
                    is_sparse,
                    right: weights,
                    out,
                    out_stride: stride,
                    relu: is_relu.then_some(Relu { is_forward: false, other: inputs }),
                }
                .run();
                if !is_relu {
                    zip_rows(out, columns, inputs, |sum, unit| sum - sum * (unit * unit));
                }
                Some(())
            };
            threads::join_large(
                if index > 0 { batch * layer.weights().len() } else { 0 },
                of_inputs,
                of_parameters,
            );
            hidden_deltas = spare;
        }
        if let Some(gradient) = parameter_gradient {
            config.clear_constant_weights(gradient);
        }
    }

    /// `hidden` is the layer's input, unless that is the network's own.
    fn layer_gradient(
        &self,
        layer: Layer,
        hidden: Option<Matrix<'_>>,
        deltas: Matrix<'_>,
        gradient: &mut [f32],
    ) {
        let shape = [layer.outputs, self.batch];
        if self.config.is_biased() {
            column_sums(&mut gradient[layer.biases()], self.batch, deltas);
        } else {
            gradient[layer.biases()].fill(0.0);
        }
        let (gradient, is_sparse) = (
            &mut gradient[layer.weights()],
            hidden.map_or(has_sparse_features(&self.config), |_| {
                self.config.activation() == Activation::Relu
            }),
        );
        let inputs = match (hidden, &self.input) {
            (Some(hidden), _) => hidden,
            (None, None) => panic!("the tape serves only the gradient of the input"),
            (None, Some(Recorded::Dense(values))) => Matrix::by_rows(values, layer.inputs),
            (None, Some(Recorded::OneHot(hot))) => {
                gradient.fill(0.0);
                for (row, hot) in hot.iter().enumerate() {
                    let sums = &mut gradient[hot * layer.outputs..][..layer.outputs];
                    sums.iter_mut()
                        .zip(deltas.from(row, 0).values)
                        .for_each(|(sum, delta)| *sum += delta);
                }
                return;
            }
        };
        multiply_into(gradient, shape, inputs.transposed(), is_sparse, deltas);
    }
}
