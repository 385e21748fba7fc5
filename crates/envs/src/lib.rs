//! Environments, their spaces and their random streams. Knows nothing of Burn.

mod cartpole;
mod catalog;
mod drawing;
mod env;
pub mod exact;
mod frozen_lake;
mod group;
mod lake_map;
mod lake_picture;
mod lake_solver;
mod lake_text;
mod limited;
mod options;
mod runner;
mod sketch;
mod space;
mod stream;
mod trail;

pub use cartpole::CartPole;
pub use catalog::{CATALOG, EnvEntry};
pub use drawing::{Colour, Grid, Outline, Point, Scenery, Shape};
pub use env::{Env, Factory, MakeEnv, Spec, Status, Step};
pub use exact::{Model, Move};
pub use frozen_lake::FrozenLake;
pub use group::{Group, GroupState, Transition};
pub use lake_map::LakeMap;
pub use options::{EnvOptions, OptionError};
pub use runner::{EnvError, Episode, Runner};
pub use space::{Batch, Space, Value};
pub use stream::{Purpose, Seed, Stream};
