//! PPO's clipped loss.

pub mod definition;
mod kernel;

use burn::tensor::Tensor;

use super::shapes::{assert_actions, assert_rows};
use crate::{
    HostBatch, Surrogate,
    extension::{has_kernels, unary},
};

/// PPO's loss: see [`definition::surrogate_loss`].
///
/// # Panics
/// Unless there is one valid action, one log-probability and one advantage per row.
pub fn surrogate_loss(outputs: Tensor<2>, batch: &Surrogate<'_>) -> Tensor<1> {
    assert_rows(&outputs, [batch.old_log_probs.len(), batch.advantages.len()]);
    match batch.actions {
        HostBatch::Vectors(values) if !batch.choices.is_empty() => {
            let ([rows, columns], logits) = (outputs.dims(), batch.choices.iter().sum::<usize>());
            let size = batch.choices.len() + (columns - logits) / 2;
            assert_eq!(values.len(), rows * size, "the actions do not fit the outputs");
        }
        actions => assert_actions(&outputs, actions.rows()),
    }
    if !has_kernels(&outputs) {
        return definition::surrogate_loss(outputs, batch);
    }
    unary(outputs, &|[outputs]| kernel::loss(outputs, batch))
}
