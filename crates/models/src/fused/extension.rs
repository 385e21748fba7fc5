//! The Burn backend extensions, and their bodies on the CPU backends.

use burn::backend::{Backend, TensorMetadata, backend_extension, tensor::FloatTensor};

use super::host::Host;
use crate::{
    Penalty, Widths,
    definition::AdamStep,
    kernel::{self, mlp::Tape},
};

#[backend_extension(NdArray: cfg(feature = "ndarray"), Flex: cfg(feature = "flex"), Autodiff)]
pub trait Differentiable: Backend {
    fn mlp(
        parameters: FloatTensor<Self>,
        input: FloatTensor<Self>,
        widths: &Widths,
    ) -> FloatTensor<Self>;

    fn td_loss(
        values: FloatTensor<Self>,
        actions: &[usize],
        targets: FloatTensor<Self>,
        penalty: Penalty,
    ) -> FloatTensor<Self>;
}

#[backend_extension(NdArray: cfg(feature = "ndarray"), Flex: cfg(feature = "flex"))]
pub trait Untracked: Backend {
    fn td_target(
        next_values: FloatTensor<Self>,
        rewards: &[f32],
        discounts: &[f32],
    ) -> FloatTensor<Self>;

    fn adam(
        parameters: FloatTensor<Self>,
        first: FloatTensor<Self>,
        second: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        step: AdamStep,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);

    fn blend(target: FloatTensor<Self>, source: FloatTensor<Self>, tau: f32) -> FloatTensor<Self>;
}

/// The network's output, and what its backward pass needs.
pub fn mlp_with_tape<B: Host>(
    parameters: &FloatTensor<B>,
    input: &FloatTensor<B>,
    widths: &Widths,
) -> (FloatTensor<B>, Tape) {
    let rows = input.shape()[0];
    let mut output = vec![0.0; rows * widths.outputs()];
    let tape = kernel::mlp::forward(&B::read(parameters), &B::read(input), widths, &mut output);
    (B::wrap(output, [rows, widths.outputs()]), tape)
}

/// The loss, and its gradient with respect to `values`.
pub fn td_loss_with_gradient<B: Host>(
    values: &FloatTensor<B>,
    actions: &[usize],
    targets: &FloatTensor<B>,
    penalty: Penalty,
) -> (FloatTensor<B>, Vec<f32>) {
    let (loss, gradient) = kernel::td::loss(&B::read(values), actions, &B::read(targets), penalty);
    (B::wrap(vec![loss], [1]), gradient)
}

impl<B: Host> Differentiable for B {
    fn mlp(parameters: FloatTensor<B>, input: FloatTensor<B>, widths: &Widths) -> FloatTensor<B> {
        mlp_with_tape::<B>(&parameters, &input, widths).0
    }

    fn td_loss(
        values: FloatTensor<B>,
        actions: &[usize],
        targets: FloatTensor<B>,
        penalty: Penalty,
    ) -> FloatTensor<B> {
        td_loss_with_gradient::<B>(&values, actions, &targets, penalty).0
    }
}

impl<B: Host> Untracked for B {
    fn td_target(
        next_values: FloatTensor<B>,
        rewards: &[f32],
        discounts: &[f32],
    ) -> FloatTensor<B> {
        B::wrap(kernel::td::target(&B::read(&next_values), rewards, discounts), [rewards.len()])
    }

    fn adam(
        mut parameters: FloatTensor<B>,
        mut first: FloatTensor<B>,
        mut second: FloatTensor<B>,
        gradient: FloatTensor<B>,
        step: AdamStep,
    ) -> (FloatTensor<B>, FloatTensor<B>, FloatTensor<B>) {
        let state = [&mut parameters, &mut first, &mut second].map(B::write);
        kernel::update::adam(state, &B::read(&gradient), step);
        (parameters, first, second)
    }

    fn blend(mut target: FloatTensor<B>, source: FloatTensor<B>, tau: f32) -> FloatTensor<B> {
        kernel::update::blend(B::write(&mut target), &B::read(&source), tau);
        target
    }
}
