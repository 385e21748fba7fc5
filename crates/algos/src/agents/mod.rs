//! One file for each algorithm: where it departs from its paper, its settings, its loss and its agent.

pub mod dqn;
pub mod pg;
pub mod ppo;
pub mod pqn;
pub mod q_learning;
pub mod q_network;
pub mod sac;
pub mod sarsa;
pub mod td3;
