//! The backward passes of the fused operations, as nodes of Burn's autodiff graph.

use burn::backend::{
    Autodiff, TensorMetadata,
    autodiff::{
        checkpoint::{base::Checkpointer, strategy::CheckpointStrategy},
        grads::Gradients,
        ops::{Backward, Ops, OpsKind, unary},
    },
    tensor::FloatTensor,
};

use super::{
    extension::{Differentiable, mlp_with_tape, td_loss_with_gradient},
    host::Host,
};
use crate::{Penalty, Widths, kernel::mlp::Tape};

impl<B: Host, C: CheckpointStrategy> Differentiable for Autodiff<B, C> {
    fn mlp(
        parameters: FloatTensor<Self>,
        input: FloatTensor<Self>,
        widths: &Widths,
    ) -> FloatTensor<Self> {
        let (output, tape) = mlp_with_tape::<B>(parameters.primitive(), input.primitive(), widths);
        match Backward::<B, 2>::prepare::<C>(MlpBackward, [parameters.node(), input.node()])
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(node) => node.finish((parameters.into_primitive(), tape), output),
            OpsKind::UnTracked(node) => node.finish(output),
        }
    }

    fn td_loss(
        values: FloatTensor<Self>,
        actions: &[usize],
        targets: FloatTensor<Self>,
        penalty: Penalty,
    ) -> FloatTensor<Self> {
        let (loss, gradient) =
            td_loss_with_gradient::<B>(values.primitive(), actions, targets.primitive(), penalty);
        match Backward::<B, 1>::prepare::<C>(LossBackward, [values.node()])
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(node) => node.finish((gradient, values.shape().dims()), loss),
            OpsKind::UnTracked(node) => node.finish(loss),
        }
    }
}

#[derive(Debug)]
struct MlpBackward;

impl<B: Host> Backward<B, 2> for MlpBackward {
    type State = (FloatTensor<B>, Tape);

    fn backward(self, ops: Ops<Self::State, 2>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (parameters, tape) = ops.state;
        let (parameters, input_shape) = (B::read(&parameters), tape.input_shape());
        let [parameters_node, input_node] = ops.parents;
        let mut for_parameters = parameters_node.map(|node| (node, vec![0.0; parameters.len()]));
        let mut for_input = input_node.map(|node| (node, vec![0.0; input_shape.iter().product()]));
        tape.backward(
            &parameters,
            &B::read(&grads.consume::<B>(&ops.node)),
            for_parameters.as_mut().map(|(_, gradient)| &mut gradient[..]),
            for_input.as_mut().map(|(_, gradient)| &mut gradient[..]),
        );
        if let Some((node, gradient)) = for_parameters {
            grads.register::<B>(node.id, B::wrap(gradient, [parameters.len()]));
        }
        if let Some((node, gradient)) = for_input {
            grads.register::<B>(node.id, B::wrap(gradient, input_shape));
        }
    }
}

/// The backward pass of a scalar loss whose gradient the forward pass has already found.
#[derive(Debug)]
struct LossBackward;

impl<B: Host> Backward<B, 1> for LossBackward {
    type State = (Vec<f32>, [usize; 2]);

    fn backward(self, ops: Ops<Self::State, 1>, grads: &mut Gradients, _: &mut Checkpointer) {
        let (mut gradient, shape) = ops.state;
        unary::<B, _>(ops.parents, ops.node, grads, |upstream| {
            let scale = B::read(&upstream)[0];
            gradient.iter_mut().for_each(|slope| *slope *= scale);
            B::wrap(gradient, shape)
        });
    }
}
