//! PPO's clipped loss.

pub mod definition;
mod kernel;

use burn::tensor::Tensor;

use super::shapes::{assert_actions, assert_rows};
use crate::{
    Surrogate,
    extension::{has_kernels, unary},
};

/// PPO's loss: see [`definition::surrogate_loss`].
///
/// # Panics
/// Unless there is one valid action, one log-probability and one advantage per row.
pub fn surrogate_loss(outputs: Tensor<2>, batch: &Surrogate<'_>) -> Tensor<1> {
    assert_rows(&outputs, [batch.old_log_probs.len(), batch.advantages.len()]);
    assert_actions(&outputs, batch.actions.rows());
    if !has_kernels(&outputs) {
        return definition::surrogate_loss(outputs, batch);
    }
    unary(outputs, &|[outputs]| kernel::loss(outputs, batch))
}
