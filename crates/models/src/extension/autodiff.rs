//! The backward passes of the fused operations, as nodes of Burn's autodiff graph.

use burn::backend::{
    Autodiff, TensorMetadata,
    autodiff::{
        checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
        grads::Gradients,
        ops::{Backward, NodeGuard, Ops, OpsKind},
    },
    tensor::FloatTensor,
};
use burn::tensor::Shape;

use super::{
    evaluation::{Partial, pull_back},
    host::{Host, any_vector},
    traits::{Differentiable, Kernel, evaluate, run_mlp},
};
use crate::{
    MlpConfig, Rows, Sequences,
    ops::mlp::pass::{self as mlp, Tape},
};

impl<B: Host, C: CheckpointStrategy> Differentiable for Autodiff<B, C> {
    fn mlp(
        parameters: FloatTensor<Self>,
        input: FloatTensor<Self>,
        sequences: Option<Sequences<'_>>,
        config: &MlpConfig,
    ) -> FloatTensor<Self> {
        let nodes = [parameters.node(), input.node()];
        track_mlp::<B, C, 2>(
            nodes,
            parameters,
            Rows::Dense(&B::read(input.primitive())),
            sequences,
            config,
        )
    }

    fn mlp_of_rows(
        parameters: FloatTensor<Self>,
        rows: Rows<'_>,
        sequences: Option<Sequences<'_>>,
        config: &MlpConfig,
    ) -> FloatTensor<Self> {
        track_mlp::<B, C, 1>([parameters.node()], parameters, rows, sequences, config)
    }

    fn unary(first: FloatTensor<Self>, kernel: Kernel<'_, 1>) -> FloatTensor<Self> {
        track::<B, C, 1>([first], kernel)
    }

    fn binary(
        first: FloatTensor<Self>,
        second: FloatTensor<Self>,
        kernel: Kernel<'_, 2>,
    ) -> FloatTensor<Self> {
        track::<B, C, 2>([first, second], kernel)
    }
}

fn track_mlp<B: Host, C: CheckpointStrategy, const N: usize>(
    nodes: [NodeGuard; N],
    parameters: FloatTensor<Autodiff<B, C>>,
    input: Rows<'_>,
    sequences: Option<Sequences<'_>>,
    config: &MlpConfig,
) -> FloatTensor<Autodiff<B, C>> {
    let (output, tape) =
        run_mlp::<B, _>(mlp::forward, parameters.primitive(), input, sequences, config);
    match Backward::<B, N>::prepare::<C>(MlpBackward, nodes).compute_bound().stateful() {
        OpsKind::Tracked(node) => node.finish((parameters.into_primitive(), tape), output),
        OpsKind::UnTracked(node) => node.finish(output),
    }
}

fn track<B: Host, C: CheckpointStrategy, const N: usize>(
    inputs: [FloatTensor<Autodiff<B, C>>; N],
    kernel: Kernel<'_, N>,
) -> FloatTensor<Autodiff<B, C>> {
    let inputs = inputs.each_ref();
    let (output, partials) = evaluate::<B, N>(inputs.map(|input| input.primitive()), kernel);
    match Backward::<B, N>::prepare::<C>(KernelBackward, inputs.map(|input| input.node()))
        .compute_bound()
        .stateful()
    {
        OpsKind::Tracked(node) => {
            node.finish((partials, inputs.map(|input| input.shape())), output)
        }
        OpsKind::UnTracked(node) => node.finish(output),
    }
}

#[derive(Debug)]
struct MlpBackward;

/// The parents are the parameters and, if it is a tensor, the input.
impl<B: Host, const N: usize> Backward<B, N> for MlpBackward {
    type State = (FloatTensor<B>, Tape);

    fn backward(self, ops: Ops<Self::State, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (parameters, tape) = ops.state;
        let (parameters, input_shape) = (B::read(&parameters), tape.input_shape());
        let mut parents = ops.parents.into_iter();
        let [parameters_node, input_node] = [(); 2].map(|()| parents.next().flatten());
        let mut for_parameters =
            parameters_node.map(|node| (node, any_vector::<B>(parameters.len())));
        let mut for_input = input_node.map(|node| (node, vec![0.0; input_shape.iter().product()]));
        tape.backward(
            &parameters,
            &B::read(&grads.consume::<B>(&ops.node)),
            for_parameters.as_mut().map(|(_, gradient)| B::write(gradient)),
            for_input.as_mut().map(|(_, gradient)| &mut gradient[..]),
        );
        if let Some((node, gradient)) = for_parameters {
            grads.register::<B>(node.id, gradient);
        }
        if let Some((node, gradient)) = for_input {
            grads.register::<B>(node.id, B::wrap(gradient, &input_shape));
        }
    }
}

/// The backward pass of a kernel whose forward pass has already found the derivatives.
#[derive(Debug)]
struct KernelBackward;

impl<B: Host, const N: usize> Backward<B, N> for KernelBackward {
    type State = ([Vec<Partial>; N], [Shape; N]);

    fn backward(self, ops: Ops<Self::State, N>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (upstream, (partials, shapes)) = (grads.consume::<B>(&ops.node), ops.state);
        for (parent, (partials, shape)) in ops.parents.iter().zip(partials.iter().zip(shapes)) {
            if let Some(parent) = parent {
                let gradient = pull_back(partials, B::read(&upstream)[0], shape.num_elements());
                grads.register::<B>(parent.id, B::wrap(gradient, &shape));
            }
        }
    }
}
