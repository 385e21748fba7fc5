//! The Burn backend extensions, and their bodies on the CPU backends.

use burn::backend::{Backend, backend_extension, tensor::FloatTensor};

use super::{
    evaluation::{Evaluation, Partial},
    host::{Host, recycle, write_aligned},
};
use crate::{
    MlpConfig, Rows, Sequences,
    definition::AdamStep,
    ops::{mlp, update},
};

/// A small kernel that finds its own derivatives.
pub type Kernel<'a, const N: usize> = &'a dyn Fn([&[f32]; N]) -> Evaluation<N>;

#[backend_extension(NdArray: cfg(feature = "ndarray"), Flex: cfg(feature = "flex"), Autodiff)]
pub trait Differentiable: Backend {
    fn mlp(
        parameters: FloatTensor<Self>,
        input: FloatTensor<Self>,
        sequences: Option<Sequences<'_>>,
        config: &MlpConfig,
    ) -> FloatTensor<Self>;

    fn mlp_of_rows(
        parameters: FloatTensor<Self>,
        rows: Rows<'_>,
        sequences: Option<Sequences<'_>>,
        config: &MlpConfig,
    ) -> FloatTensor<Self>;

    fn unary(first: FloatTensor<Self>, kernel: Kernel<'_, 1>) -> FloatTensor<Self>;

    fn binary(
        first: FloatTensor<Self>,
        second: FloatTensor<Self>,
        kernel: Kernel<'_, 2>,
    ) -> FloatTensor<Self>;
}

#[backend_extension(NdArray: cfg(feature = "ndarray"), Flex: cfg(feature = "flex"))]
pub trait Untracked: Backend {
    fn adam(
        parameters: FloatTensor<Self>,
        first: FloatTensor<Self>,
        second: FloatTensor<Self>,
        gradient: FloatTensor<Self>,
        step: AdamStep,
    ) -> (FloatTensor<Self>, FloatTensor<Self>, FloatTensor<Self>);

    fn blend(
        target: FloatTensor<Self>,
        source: FloatTensor<Self>,
        shares: [f32; 2],
    ) -> FloatTensor<Self>;
}

/// The network's output, and what `pass` keeps.
pub fn run_mlp<B: Host, T>(
    pass: impl Fn(&[f32], Rows<'_>, Option<Sequences<'_>>, &MlpConfig, &mut [f32]) -> T,
    parameters: &FloatTensor<B>,
    input: Rows<'_>,
    sequences: Option<Sequences<'_>>,
    config: &MlpConfig,
) -> (FloatTensor<B>, T) {
    let rows = input.count(config.inputs());
    let mut output = vec![0.0; rows * config.outputs()];
    let kept = pass(&B::read(parameters), input, sequences, config, &mut output);
    (B::wrap(output, &[rows, config.outputs()]), kept)
}

/// The kernel's output, and its derivatives by each input.
pub fn evaluate<B: Host, const N: usize>(
    inputs: [&FloatTensor<B>; N],
    kernel: Kernel<'_, N>,
) -> (FloatTensor<B>, [Vec<Partial>; N]) {
    let inputs = inputs.map(B::read);
    let Evaluation { values, partials } = kernel(inputs.each_ref().map(|input| &**input));
    let shape = [values.len()];
    (B::wrap(values, &shape), partials)
}

impl<B: Host> Differentiable for B {
    fn mlp(
        parameters: FloatTensor<B>,
        input: FloatTensor<B>,
        sequences: Option<Sequences<'_>>,
        config: &MlpConfig,
    ) -> FloatTensor<B> {
        run_mlp::<B, _>(
            mlp::pass::infer,
            &parameters,
            Rows::Dense(&B::read(&input)),
            sequences,
            config,
        )
        .0
    }

    fn mlp_of_rows(
        parameters: FloatTensor<B>,
        rows: Rows<'_>,
        sequences: Option<Sequences<'_>>,
        config: &MlpConfig,
    ) -> FloatTensor<B> {
        run_mlp::<B, _>(mlp::pass::infer, &parameters, rows, sequences, config).0
    }

    fn unary(first: FloatTensor<B>, kernel: Kernel<'_, 1>) -> FloatTensor<B> {
        evaluate::<B, 1>([&first], kernel).0
    }

    fn binary(
        first: FloatTensor<B>,
        second: FloatTensor<B>,
        kernel: Kernel<'_, 2>,
    ) -> FloatTensor<B> {
        evaluate::<B, 2>([&first, &second], kernel).0
    }
}

impl<B: Host> Untracked for B {
    fn adam(
        mut parameters: FloatTensor<B>,
        mut first: FloatTensor<B>,
        mut second: FloatTensor<B>,
        gradient: FloatTensor<B>,
        step: AdamStep,
    ) -> (FloatTensor<B>, FloatTensor<B>, FloatTensor<B>) {
        let state = [&mut parameters, &mut first, &mut second].map(write_aligned::<B>);
        let len = state[0].len();
        update::kernel::adam(state, &B::read(&gradient), step);
        recycle::<B>(gradient, len);
        (parameters, first, second)
    }

    fn blend(
        mut target: FloatTensor<B>,
        source: FloatTensor<B>,
        shares: [f32; 2],
    ) -> FloatTensor<B> {
        update::kernel::blend(write_aligned::<B>(&mut target), &B::read(&source), shares);
        target
    }
}
