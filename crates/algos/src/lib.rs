//! The algorithms, the parts that they are made of, and the one loop that trains them.
//! Knows no file and no terminal.

mod acting;
mod agent;
mod agents;
mod algorithm;
pub mod buffers;
mod checkpointed;
mod error;
mod limits;
mod networks;
mod schedule;
#[cfg(test)]
mod testing;
mod training;

pub use acting::{
    actor::{Actor, ActorConfig},
    critic::Critic,
    exploration::{Epsilon, epsilon_greedy, greedy, random_action},
    inputs::{self, Scaling},
    masks::Masks,
    memory::Memory,
    network::Network,
    policy::{Body, Policy, PolicyState},
    scaler::ObservationScaler,
};
pub use agent::{Agent, read_loss};
pub use agents::{dqn, pg, ppo, pqn, q_learning, q_network, sac, sarsa, td3};
pub use algorithm::{Algorithm, Kinds, Setup};
pub use bellows_policy::{
    Axis, Bounds, Cells, Distribution, Encoding, Frames, Head, MASKED, Softmax, Table, Validated,
};
pub use buffers::Priority;
pub use checkpointed::Checkpointed;
pub use error::{Fault, SettingError, StateError, TrainError};
pub use networks::{Architecture, Networks};
pub use schedule::annealed;
pub use training::{
    evaluate::{Allowance, Played, SIDE_BY_SIDE, Stage, Watcher, sampling_stream},
    history::History,
    progress::{Budget, Ending, Event, Progress, Sink},
    snapshot::Snapshot,
    stopwatch::Seconds,
    trainer::Trainer,
    validation::{Play, Validation, Verdict},
};
