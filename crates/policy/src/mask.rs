//! Keeping a policy from the actions that are not allowed.

/// The score of an action that is not allowed: below any real one, yet finite, so that its
/// probability of 0 times its logarithm is 0.
pub const MASKED: f32 = -1e30;

/// Gives the first `scores` the value [`MASKED`] where `mask` is 0. A mask that allows nothing, as
/// at the end of an episode, changes nothing.
#[inline]
pub fn apply_mask(scores: &mut [f32], mask: &[u8]) {
    if mask.iter().any(|&is_allowed| is_allowed != 0) {
        let masked = scores.iter_mut().zip(mask).filter(|(_, is_allowed)| **is_allowed == 0);
        masked.for_each(|(score, _)| *score = MASKED);
    }
}
