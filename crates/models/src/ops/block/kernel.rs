//! A block's forward and backward passes. A convolution is a matrix product on a few pictures'
//! patches at a time, which stay in the cache.

use super::{layer_norm, patches};
use crate::{
    Block,
    simd::{
        matrix::{Matrix, Relu},
        product::{column_sums, multiply_into},
        scratch::Scratch,
        vectors::{add, zip_with},
    },
    threads,
};

/// The rows of patches that one product is worth.
const PATCHES: usize = 256;

/// A block's outputs, and what its backward pass needs.
#[derive(Clone, Debug)]
pub struct Tape {
    pub outputs: Scratch,
    /// For each chunk, what its LayerNorm keeps.
    kept: Scratch,
}

/// Some rows of a batch, which are halved until they are one chunk. That depends on the shape
/// alone, so sums run in the same order on any number of threads.
#[derive(Clone, Copy)]
struct Rows<'a> {
    block: &'a Block,
    parameters: &'a [f32],
    input: Matrix<'a>,
    count: usize,
}

/// The floats that LayerNorm keeps of one row.
fn kept_size(block: &Block) -> usize {
    block.norm.map_or(0, |_| block.outputs() + block.pixels())
}

pub fn forward(block: &Block, parameters: &[f32], input: Matrix<'_>, count: usize) -> Tape {
    let [mut outputs, mut kept] =
        [block.outputs(), kept_size(block)].map(|size| Scratch::new(count * size));
    Rows { block, parameters, input, count }.forward(&mut outputs, &mut kept);
    Tape { outputs, kept }
}

impl Tape {
    /// Fills the block's part of `gradient`, and that of the input if it is asked for. `deltas`, of
    /// the outputs, are used up.
    pub fn backward(
        &self,
        block: &Block,
        parameters: &[f32],
        input: Matrix<'_>,
        deltas: &mut [f32],
        gradient: &mut [f32],
        of_input: Option<&mut [f32]>,
    ) {
        let rows = Rows { block, parameters, input, count: deltas.len() / block.outputs() };
        rows.backward([&self.outputs, &self.kept], deltas, &mut gradient[block.all()], of_input);
    }
}

impl Rows<'_> {
    fn is_dense(self) -> bool {
        self.block.layer.inputs == self.block.inputs()
    }

    /// Whether half of what it reads is likely to be zero.
    fn is_sparse(self) -> bool {
        self.block.layer.all().start > 0
    }

    fn halves(self) -> Option<[Self; 2]> {
        let first = self.count / 2;
        let second =
            || Self { count: self.count - first, input: self.input.from(first, 0), ..self };
        (!self.is_dense() && first * self.block.pixels() >= PATCHES)
            .then(|| [Self { count: first, ..self }, second()])
    }

    fn multiplications(self) -> usize {
        self.count * self.block.outputs() * self.block.layer.inputs
    }

    fn with_patches(self, read: impl FnOnce(Matrix<'_>)) {
        if self.is_dense() {
            return read(self.input);
        }
        let size = self.block.pixels() * self.block.layer.inputs;
        let mut all = Scratch::new(self.count * size);
        for (row, own) in all.chunks_exact_mut(size).enumerate() {
            patches::gather(self.block, self.input.from(row, 0).values, own);
        }
        read(Matrix::by_rows(&all, self.block.layer.inputs));
    }

    fn forward(self, outputs: &mut [f32], kept: &mut [f32]) {
        let Self { block: block @ &Block { layer, norm, .. }, parameters, .. } = self;
        if let Some([first, second]) = self.halves() {
            let outputs = outputs.split_at_mut(first.count * block.outputs());
            let kept = kept.split_at_mut(first.count * kept_size(block));
            threads::join_large(
                first.multiplications(),
                || first.forward(outputs.0, kept.0),
                || second.forward(outputs.1, kept.1),
            );
            return;
        }
        let weights = Matrix::by_rows(&parameters[layer.weights().start..], layer.outputs);
        self.with_patches(|patches| {
            multiply_into(
                outputs,
                [layer.outputs, layer.inputs],
                patches,
                self.is_sparse(),
                weights,
            );
        });
        let biases = &parameters[layer.biases().start..block.all().end];
        match norm {
            Some(_) => layer_norm::forward(biases, outputs, kept),
            None => zip_with(outputs, biases, |sum, bias| Relu::of(sum + bias)),
        }
    }

    fn backward(
        self,
        [outputs, kept]: [&[f32]; 2],
        deltas: &mut [f32],
        gradient: &mut [f32],
        of_input: Option<&mut [f32]>,
    ) {
        let Self { block: block @ &Block { layer, norm, .. }, parameters, .. } = self;
        if let Some([first, second]) = self.halves() {
            let outputs = outputs.split_at(first.count * block.outputs());
            let kept = kept.split_at(first.count * kept_size(block));
            let deltas = deltas.split_at_mut(outputs.0.len());
            let of_input =
                of_input.map(|all| all.split_at_mut(first.count * block.inputs())).unzip();
            let mut other = Scratch::new(gradient.len());
            threads::join_large(
                first.multiplications(),
                || first.backward([outputs.0, kept.0], deltas.0, gradient, of_input.0),
                || second.backward([outputs.1, kept.1], deltas.1, &mut other, of_input.1),
            );
            return add(gradient, &other);
        }
        zip_with(deltas, outputs, |delta, unit| if unit == 0.0 { 0.0 } else { delta });
        let (of_weights, rest) = gradient.split_at_mut(layer.weights().len());
        let (of_biases, of_norm) = rest.split_at_mut(layer.outputs);
        if let Some(norm) = norm {
            layer_norm::backward(&parameters[norm.weights()], kept, deltas, of_norm);
        }
        let (rows, deltas) = (self.count * block.pixels(), Matrix::by_rows(deltas, layer.outputs));
        column_sums(of_biases, rows, deltas);
        self.with_patches(|patches| {
            let patches = patches.transposed();
            multiply_into(of_weights, [layer.outputs, rows], patches, self.is_sparse(), deltas);
        });

        let Some(of_input) = of_input else { return };
        let weights = Matrix::by_rows(&parameters[layer.weights()], layer.outputs).transposed();
        let pull_back = |out: &mut [f32]| {
            multiply_into(out, [layer.inputs, layer.outputs], deltas, norm.is_none(), weights);
        };
        if self.is_dense() {
            return pull_back(of_input);
        }
        let mut of_patches = Scratch::new(rows * layer.inputs);
        pull_back(&mut of_patches);
        let of_patches = of_patches.chunks_exact(block.pixels() * layer.inputs);
        for (of_patches, of_picture) in of_patches.zip(of_input.chunks_exact_mut(block.inputs())) {
            patches::scatter(block, of_patches, of_picture);
        }
    }
}
