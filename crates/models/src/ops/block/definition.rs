//! A convolution and LayerNorm as plain Burn code.

use burn::tensor::{Tensor, activation::relu, module::conv2d, ops::ConvOptions};

use crate::Block;

/// Added to the variance in a [`layer_norm`].
pub const NORM_EPSILON: f32 = 1e-5;

/// Brings each row to mean 0 and variance 1, before a gain and an offset for each column.
pub fn layer_norm(rows: Tensor<2>, [gains, offsets]: [Tensor<2>; 2]) -> Tensor<2> {
    let centred = rows.clone() - rows.mean_dim(1);
    let variance = centred.clone().square().mean_dim(1);
    centred / (variance + NORM_EPSILON).sqrt() * gains + offsets
}

/// From a row for each picture to a row of channels for each pixel of each output.
pub fn convolution(
    input: Tensor<2>,
    [weights, biases]: [Tensor<2>; 2],
    block: &Block,
) -> Tensor<2> {
    let &Block { shape: [planes, height, width, depth], kernel, stride, layer, .. } = block;
    if layer.inputs == block.inputs() {
        return input.matmul(weights) + biases;
    }
    let ([rows, _], channels) = (input.dims(), planes * depth);
    let pictures = input.reshape([rows * planes, height * width, depth]).swap_dims(1, 2);
    let filters = weights.transpose().reshape([layer.outputs * planes, kernel * kernel, depth]);
    let output = conv2d(
        pictures.reshape([rows, channels, height, width]),
        filters.swap_dims(1, 2).reshape([layer.outputs, channels, kernel, kernel]),
        None,
        ConvOptions::new([stride; 2], [0; 2], [1; 2], 1),
    );
    output.permute([0, 2, 3, 1]).reshape([rows * block.pixels(), layer.outputs]) + biases
}

/// A whole block, which takes its matrices from `parts`.
pub fn block(
    input: Tensor<2>,
    parts: &mut impl Iterator<Item = [Tensor<2>; 2]>,
    block: &Block,
) -> Tensor<2> {
    let mut part = || parts.next().expect("each matrix has a part");
    let sums = convolution(input, part(), block);
    let sums = if block.norm.is_some() { layer_norm(sums, part()) } else { sums };
    relu(sums).reshape([-1, block.outputs() as i32])
}
