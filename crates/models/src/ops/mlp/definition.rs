//! A multilayer perceptron as plain Burn code.

use std::ops::Range;

use burn::tensor::{Tensor, activation::relu};

use crate::{
    Activation, HostBatch, Input, Layer, MlpConfig, Sequences, ops::trunk::definition::trunk,
};

/// Each layer's weights and biases.
pub type Parts = Vec<[Tensor<2>; 2]>;

/// The flat parameters as matrices.
pub fn split(parameters: &Tensor<1>, config: &MlpConfig) -> Parts {
    let part = |range, layer: Layer| {
        parameters.clone().slice::<Range<usize>>(range).reshape([-1, layer.outputs as i32])
    };
    config
        .matrices()
        .map(|layer| [part(layer.weights(), layer), part(layer.biases(), layer)])
        .collect()
}

/// A multilayer perceptron, which maps a batch to `[batch, outputs]`.
pub fn mlp<'a>(
    parameters: Tensor<1>,
    input: impl Into<Input<'a>>,
    config: &MlpConfig,
) -> Tensor<2> {
    network(split(&parameters, config), input.into(), None, config).0
}

/// The outputs, and the features of any trunk, from parameters that are already [`split`].
pub fn network(
    parts: Parts,
    input: Input<'_>,
    sequences: Option<Sequences<'_>>,
    config: &MlpConfig,
) -> (Tensor<2>, Option<Tensor<2>>) {
    let (device, mut parts) = (parts[0][0].device(), parts.into_iter());
    let Some(own) = config.trunk() else { return (layers(parts, input, config), None) };
    let features = trunk(input.into_tensor(config.inputs(), &device), &mut parts, sequences, own);
    (layers(parts, features.clone().into(), config), Some(features))
}

fn layers(
    parts: impl Iterator<Item = [Tensor<2>; 2]>,
    input: Input<'_>,
    config: &MlpConfig,
) -> Tensor<2> {
    let apply = |input: Input<'_>, (layer, [mut weights, biases]): (Layer, [Tensor<2>; 2])| {
        if layer.activation.is_none() && !config.constant_outputs().is_empty() {
            let constant = [0..layer.inputs, config.constant_outputs()];
            weights = weights.clone() * weights.ones_like().slice_fill(constant, 0.0);
        }
        let mut output = match input {
            Input::Tensor(input) => input.matmul(weights),
            Input::HostBatch(HostBatch::Vectors(values)) => {
                values.matrix(layer.inputs, &biases.device()).matmul(weights)
            }
            Input::HostBatch(HostBatch::Indices(hot)) => {
                weights.select(0, hot.tensor(&biases.device()))
            }
        };
        if config.is_biased() {
            output = output + biases;
        }
        match layer.activation {
            Some(Activation::Relu) => relu(output),
            Some(Activation::Tanh) => output.tanh(),
            None => output,
        }
    };
    let mut layers = config.layers().zip(parts);
    let first = apply(input, layers.next().expect("a network has a layer"));
    layers.fold(first, |units, layer| apply(units.into(), layer))
}
