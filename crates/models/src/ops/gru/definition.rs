//! A gated recurrent unit (Cho et al., 2014) as plain Burn code.

use burn::tensor::{Tensor, TensorData, activation::sigmoid};

use crate::Sequences;

/// The state after each row of `features`. Each matrix gives the reset gates, the update gates and
/// the candidates.
pub fn gru(
    features: Tensor<2>,
    [[input_weights, input_biases], [weights, biases]]: [[Tensor<2>; 2]; 2],
    sequences: Sequences<'_>,
) -> Tensor<2> {
    let (width, device) = (weights.dims()[0], features.device());
    let first = TensorData::new(sequences.states.to_vec(), [sequences.batch_sizes[0], width]);
    let (mut state, mut start) = (Tensor::<2>::from_data(first, &device), 0);
    let of_features = features.matmul(input_weights) + input_biases;
    let thirds = |all: Tensor<2>| [0, 1, 2].map(|part| all.clone().narrow(1, part * width, width));
    let states = sequences.batch_sizes.iter().map(|&rows| {
        let before = state.clone().narrow(0, 0, rows);
        let [x_reset, x_update, x_new] = thirds(of_features.clone().narrow(0, start, rows));
        let [y_reset, y_update, y_new] =
            thirds(before.clone().matmul(weights.clone()) + biases.clone());
        let candidate = (x_new + sigmoid(x_reset + y_reset) * y_new).tanh();
        state = candidate.clone() + sigmoid(x_update + y_update) * (before - candidate);
        start += rows;
        state.clone()
    });
    Tensor::cat(states.collect(), 0)
}
