//! The returns of one episode.

/// `G[t] = rewards[t] + gamma * G[t + 1]`, with `beyond` after the last.
pub fn discounted_returns(rewards: &[f32], gamma: f32, beyond: f32) -> Vec<f32> {
    let (mut returns, mut later) = (rewards.to_vec(), beyond);
    for value in returns.iter_mut().rev() {
        *value += gamma * later;
        later = *value;
    }
    returns
}
