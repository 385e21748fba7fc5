//! A gated recurrent unit's forward pass, and its backward pass through time.

use crate::{
    Layer, Sequences,
    simd::{
        matrix::Matrix,
        product::{column_sums, multiply_into},
        scratch::Scratch,
        tanh::tanh,
        vectors::{add, with_widest},
    },
};

/// The state after each row, and what the backward pass needs.
#[derive(Clone, Debug)]
pub struct Tape {
    pub after: Scratch,
    before: Scratch,
    /// For each row, the reset gates, the update gates and the candidates.
    gates: Scratch,
    /// For each row, what the recurrent layer gave.
    recurrent: Scratch,
    batch_sizes: Vec<usize>,
}

#[inline(always)]
fn sigmoid(value: f32) -> f32 {
    0.5 + 0.5 * tanh(0.5 * value)
}

#[inline(always)]
fn thirds(row: &[f32], width: usize) -> [&[f32]; 3] {
    [&row[..width], &row[width..][..width], &row[2 * width..][..width]]
}

#[inline(always)]
fn thirds_mut(row: &mut [f32], width: usize) -> [&mut [f32]; 3] {
    let (first, rest) = row.split_at_mut(width);
    let (second, third) = rest.split_at_mut(width);
    [first, second, &mut third[..width]]
}

fn apply(layer: Layer, parameters: &[f32], input: &[f32], out: &mut [f32]) {
    let weights = Matrix::by_rows(&parameters[layer.weights().start..], layer.outputs);
    let input = Matrix::by_rows(input, layer.inputs);
    multiply_into(out, [layer.outputs, layer.inputs], input, false, weights);
    add(out, &parameters[layer.biases()]);
}

pub fn forward(
    [input, hidden]: [Layer; 2],
    parameters: &[f32],
    features: &[f32],
    Sequences { batch_sizes, states }: Sequences<'_>,
) -> Tape {
    let (rows, width) = (features.len() / input.inputs, hidden.inputs);
    assert!(batch_sizes.iter().sum::<usize>() == rows && batch_sizes.iter().rev().is_sorted());
    let [mut after, mut before, mut gates, mut recurrent] =
        [1, 1, 3, 3].map(|parts| Scratch::new(rows * parts * width));
    apply(input, parameters, features, &mut gates);
    let (mut start, mut previous) = (0, None);
    for size in batch_sizes.iter().map(|rows| rows * width) {
        let before = &mut before[start..][..size];
        before.copy_from_slice(previous.map_or(states, |at| &after[at..][..size]));
        let [gates, recurrent] =
            [&mut gates, &mut recurrent].map(|all| &mut all[3 * start..][..3 * size]);
        apply(hidden, parameters, before, recurrent);
        let after = &mut after[start..][..size];
        with_widest(
            #[inline(always)]
            || {
                for (row, after) in after.chunks_exact_mut(width).enumerate() {
                    let at = row * width;
                    step(&mut gates[3 * at..], &recurrent[3 * at..], &before[at..][..width], after);
                }
            },
        );
        (start, previous) = (start + size, Some(start));
    }
    Tape { after, before, gates, recurrent, batch_sizes: batch_sizes.into() }
}

/// `gates` go in as what the input layer gave.
#[inline(always)]
fn step(gates: &mut [f32], recurrent: &[f32], before: &[f32], after: &mut [f32]) {
    let width = after.len();
    for (gate, recurrent) in gates[..2 * width].iter_mut().zip(recurrent) {
        *gate = sigmoid(*gate + recurrent);
    }
    let ([reset, update, new], [.., recalled]) =
        (thirds_mut(gates, width), thirds(recurrent, width));
    for at in 0..width {
        new[at] = tanh(new[at] + reset[at] * recalled[at]);
        after[at] = new[at] + update[at] * (before[at] - new[at]);
    }
}

/// Leaves in `deltas` the part that flows straight to the state before.
#[inline(always)]
fn step_back(
    gates: &[f32],
    recurrent: &[f32],
    before: &[f32],
    deltas: &mut [f32],
    of_input: &mut [f32],
    of_hidden: &mut [f32],
) {
    let width = deltas.len();
    let ([reset, update, new], [.., recalled]) = (thirds(gates, width), thirds(recurrent, width));
    let [of_reset, of_update, of_new] = thirds_mut(of_input, width);
    for at in 0..width {
        let replaced = deltas[at] * (1.0 - update[at]);
        of_new[at] = replaced * (1.0 - new[at] * new[at]);
        of_update[at] = replaced * update[at] * (before[at] - new[at]);
        deltas[at] *= update[at];
    }
    let [hidden_reset, hidden_update, of_recalled] = thirds_mut(of_hidden, width);
    for at in 0..width {
        of_recalled[at] = of_new[at] * reset[at];
        of_reset[at] = of_recalled[at] * recalled[at] * (1.0 - reset[at]);
    }
    hidden_reset.copy_from_slice(of_reset);
    hidden_update.copy_from_slice(of_update);
}

impl Tape {
    /// Fills the GRU's part of `gradient`, and that of the features if it is asked for. `deltas`,
    /// of the states, are used up.
    pub fn backward(
        &self,
        [input, hidden]: [Layer; 2],
        parameters: &[f32],
        features: &[f32],
        deltas: &mut [f32],
        gradient: &mut [f32],
        of_features: Option<&mut [f32]>,
    ) {
        let (width, rows) = (hidden.inputs, deltas.len() / hidden.inputs);
        let [mut of_input, mut of_hidden] = [(); 2].map(|()| Scratch::new(3 * deltas.len()));
        // Transposed once, where each step's product would do it again.
        let mut back = Scratch::new(hidden.weights().len());
        for (row, weights) in parameters[hidden.weights()].chunks_exact(3 * width).enumerate() {
            back[row..].iter_mut().step_by(width).zip(weights).for_each(|(to, from)| *to = *from);
        }
        let (mut carried, mut end) = (Scratch::new(self.batch_sizes[0] * width), deltas.len());
        let mut carried_size = 0;
        for size in self.batch_sizes.iter().rev().map(|rows| rows * width) {
            end -= size;
            let deltas = &mut deltas[end..][..size];
            add(&mut deltas[..carried_size], &carried[..carried_size]);
            with_widest(
                #[inline(always)]
                || {
                    for (row, deltas) in deltas.chunks_exact_mut(width).enumerate() {
                        let at = end + row * width;
                        let (gates, recurrent) = (&self.gates[3 * at..], &self.recurrent[3 * at..]);
                        let (of_input, of_hidden) =
                            (&mut of_input[3 * at..], &mut of_hidden[3 * at..]);
                        step_back(
                            gates,
                            recurrent,
                            &self.before[at..][..width],
                            deltas,
                            of_input,
                            of_hidden,
                        );
                    }
                },
            );
            let (of_hidden, back) =
                (Matrix::by_rows(&of_hidden[3 * end..], 3 * width), Matrix::by_rows(&back, width));
            multiply_into(&mut carried[..size], [width, 3 * width], of_hidden, false, back);
            add(&mut carried[..size], deltas);
            carried_size = size;
        }
        for (layer, inputs, deltas) in
            [(input, features, &of_input), (hidden, &self.before, &of_hidden)]
        {
            let (inputs, deltas) =
                (Matrix::by_rows(inputs, layer.inputs), Matrix::by_rows(deltas, 3 * width));
            multiply_into(
                &mut gradient[layer.weights()],
                [3 * width, rows],
                inputs.transposed(),
                false,
                deltas,
            );
            column_sums(&mut gradient[layer.biases()], rows, deltas);
        }
        if let Some(of_features) = of_features {
            let weights = Matrix::by_rows(&parameters[input.weights()], 3 * width).transposed();
            let deltas = Matrix::by_rows(&of_input, 3 * width);
            multiply_into(of_features, [input.inputs, 3 * width], deltas, false, weights);
        }
    }
}
