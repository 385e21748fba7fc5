//! A trunk as plain Burn code.

use burn::tensor::Tensor;

use crate::{
    Block, Sequences, Trunk,
    ops::{block::definition::block, gru::definition::gru},
};

/// The features of each row of `input`. It takes its matrices from `parts`.
pub fn trunk(
    input: Tensor<2>,
    parts: &mut impl Iterator<Item = [Tensor<2>; 2]>,
    sequences: Option<Sequences<'_>>,
    trunk: &Trunk,
) -> Tensor<2> {
    let mut through =
        |input, blocks: &[Block]| blocks.iter().fold(input, |units, own| block(units, parts, own));
    let segments = trunk.segments().iter().map(|segment| {
        through(
            input.clone().narrow(1, segment.inputs.start, segment.inputs.len()),
            &segment.blocks,
        )
    });
    let joined = Tensor::cat(segments.collect(), 1);
    let features = through(joined, trunk.dense());
    if trunk.gru().is_none() {
        return features;
    }
    let (batch_sizes, matrices) = (&[input.dims()[0]], [(); 2].map(|()| parts.next()));
    let states = &vec![0.0; batch_sizes[0] * trunk.outputs()];
    let matrices = matrices.map(|part| part.expect("each matrix has a part"));
    gru(features, matrices, sequences.unwrap_or(Sequences { batch_sizes, states }))
}
