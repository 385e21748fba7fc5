//! A trunk's forward and backward passes.

use crate::{
    Block, Rows, Sequences, Trunk,
    ops::{block::kernel as block, gru::kernel as gru},
    simd::{matrix::Matrix, scratch::Scratch},
};

/// A trunk's features, and what its backward pass needs.
#[derive(Clone, Debug)]
pub struct Tape {
    rows: usize,
    /// Only if the backward pass will need it, or the input was not dense.
    input: Option<Scratch>,
    segments: Vec<Vec<block::Tape>>,
    /// The segments' outputs side by side, if there are several.
    joined: Option<Scratch>,
    dense: Vec<block::Tape>,
    gru: Option<gru::Tape>,
}

/// What the block at `index` reads.
fn input_of<'a>(
    blocks: &[Block],
    tapes: &'a [block::Tape],
    index: usize,
    first: Matrix<'a>,
) -> Matrix<'a> {
    let of_block =
        |before: usize| Matrix::by_rows(&tapes[before].outputs, blocks[before].outputs());
    index.checked_sub(1).map_or(first, of_block)
}

fn chain(blocks: &[Block], parameters: &[f32], input: Matrix<'_>, rows: usize) -> Vec<block::Tape> {
    let mut tapes = Vec::with_capacity(blocks.len());
    for (index, own) in blocks.iter().enumerate() {
        tapes.push(block::forward(own, parameters, input_of(blocks, &tapes, index, input), rows));
    }
    tapes
}

/// Copies rows of `width` between two matrices, given with their strides.
fn copy_rows(from: Matrix<'_>, to: &mut [f32], stride: usize, width: usize) {
    for (row, to) in to.chunks_mut(stride).enumerate() {
        to[..width].copy_from_slice(&from.from(row, 0).values[..width]);
    }
}

fn joined_width(trunk: &Trunk) -> usize {
    trunk.segments().iter().map(|segment| segment.outputs()).sum()
}

/// With `records`, the tape serves a backward pass too.
pub fn forward(
    trunk: &Trunk,
    parameters: &[f32],
    input: Rows<'_>,
    sequences: Option<Sequences<'_>>,
    records: bool,
) -> Tape {
    let (inputs, width) = (trunk.config().inputs, joined_width(trunk));
    let (rows, mut copy) = (input.count(inputs), None);
    let values = match input {
        Rows::Dense(values) if !records => values,
        _ => {
            let copy = copy.insert(Scratch::new(rows * inputs));
            input.write_dense(inputs, copy);
            &copy[..]
        }
    };
    let mut joined = (trunk.segments().len() > 1).then(|| Scratch::new(rows * width));
    let mut start = 0;
    let segments = Vec::from_iter(trunk.segments().iter().map(|segment| {
        let (blocks, input) =
            (&segment.blocks, Matrix::by_rows(&values[segment.inputs.start..], inputs));
        let tapes = chain(blocks, parameters, input, rows);
        if let Some(joined) = &mut joined {
            let outputs = input_of(blocks, &tapes, blocks.len(), input);
            copy_rows(outputs, &mut joined[start..], width, segment.outputs());
            start += segment.outputs();
        }
        tapes
    }));
    let mut tape = Tape { rows, input: None, segments, joined, dense: Vec::new(), gru: None };
    tape.dense =
        chain(trunk.dense(), parameters, Matrix::by_rows(tape.joined(values), width), rows);
    tape.gru = trunk.gru().map(|layers| {
        let states = &vec![0.0; if sequences.is_some() { 0 } else { rows * trunk.outputs() }];
        let batch_sizes = &[rows];
        let sequences = sequences.unwrap_or(Sequences { batch_sizes, states });
        gru::forward(layers, parameters, tape.before_memory(values), sequences)
    });
    Tape { input: copy, ..tape }
}

impl Tape {
    fn joined<'a>(&'a self, input: &'a [f32]) -> &'a [f32] {
        let of_only_segment = self.segments[0].last().map(|tape| &tape.outputs);
        self.joined.as_ref().or(of_only_segment).map_or(input, |joined| joined)
    }

    fn before_memory<'a>(&'a self, input: &'a [f32]) -> &'a [f32] {
        self.dense.last().map_or(self.joined(input), |tape| &tape.outputs)
    }

    /// A row for each of the input's.
    pub fn features(&self) -> &[f32] {
        self.gru.as_ref().map_or(self.before_memory(&[]), |tape| &tape.after)
    }

    /// Fills the trunk's part of `gradient`, and that of the input if it is asked for.
    pub fn backward(
        &self,
        trunk: &Trunk,
        parameters: &[f32],
        mut deltas: Scratch,
        gradient: &mut [f32],
        mut of_input: Option<&mut [f32]>,
    ) {
        let (input, width) =
            (self.input.as_deref().expect("the pass recorded"), joined_width(trunk));
        let (inputs, wants_input) = (trunk.config().inputs, of_input.is_some());
        let wants_joined = wants_input || !trunk.config().pictures.is_empty();
        if let Some((layers, tape)) = trunk.gru().zip(self.gru.as_ref()) {
            let features = self.before_memory(input);
            let mut of_features = Scratch::new(features.len());
            let wanted = (wants_joined || !self.dense.is_empty()).then_some(&mut of_features[..]);
            tape.backward(layers, parameters, features, &mut deltas, gradient, wanted);
            deltas = of_features;
        }
        let mut unchain =
            |blocks: &[Block], tapes: &[block::Tape], input, mut deltas: Scratch, wants: bool| {
                for (index, (own, tape)) in blocks.iter().zip(tapes).enumerate().rev() {
                    let mut earlier =
                        (wants || index > 0).then(|| Scratch::new(self.rows * own.inputs()));
                    let input = input_of(blocks, tapes, index, input);
                    tape.backward(
                        own,
                        parameters,
                        input,
                        &mut deltas,
                        gradient,
                        earlier.as_deref_mut(),
                    );
                    deltas = earlier?;
                }
                wants.then_some(deltas)
            };
        let joined = Matrix::by_rows(self.joined(input), width);
        let mut of_joined = unchain(trunk.dense(), &self.dense, joined, deltas, wants_joined);
        let mut start = 0;
        for (segment, tapes) in trunk.segments().iter().zip(&self.segments) {
            let deltas = match &of_joined {
                None => return,
                Some(all) if self.joined.is_some() => {
                    let (own, mut deltas) =
                        (segment.outputs(), Scratch::new(self.rows * segment.outputs()));
                    copy_rows(Matrix::by_rows(&all[start..], width), &mut deltas, own, own);
                    start += own;
                    deltas
                }
                Some(_) => of_joined.take().expect("it was just seen"),
            };
            let (first, own) = (segment.inputs.start, segment.inputs.len());
            let input = Matrix::by_rows(&input[first..], inputs);
            let found = unchain(&segment.blocks, tapes, input, deltas, wants_input);
            if let Some((found, all)) = found.zip(of_input.as_mut()) {
                copy_rows(Matrix::by_rows(&found, own), &mut all[first..], inputs, own);
            }
        }
    }
}
