//! Environments, their spaces and their random streams. Knows nothing of Burn.

mod cartpole;
mod catalog;
mod drawing;
mod env;
mod frozen_lake;
mod group;
mod runner;
mod space;
mod stream;

pub use cartpole::CartPole;
pub use catalog::{CATALOG, EnvEntry, EnvOptions};
pub use drawing::{Colour, Grid, Outline, Point, Scenery, Shape};
pub use env::{Env, MakeEnv, Spec, Status, Step};
pub use frozen_lake::{FrozenLake, Move};
pub use group::{Group, Transition};
pub use runner::{EnvError, Episode, Runner};
pub use space::{Batch, Space, Value};
pub use stream::{Purpose, Seed, Stream};
