//! Environments, their spaces and their random streams. Knows nothing of Burn.

mod catalog;
mod checker;
mod classic;
mod contract;
mod drawing;
mod env;
pub mod exact;
mod games;
pub mod gym;
mod limited;
mod model;
mod options;
mod space;
mod spec;
mod step;
mod stepping;
mod stream;
mod toy_text;
mod vec_env;

pub use catalog::{CATALOG, EnvEntry};
pub use checker::{CheckError, check};
pub use classic::{Acrobot, CartPole, MountainCar, MountainCarContinuous, Pendulum};
pub use contract::EnvError;
pub use drawing::{Colour, Grid, Outline, Point, Scenery, Shape};
pub use env::{Env, Factory, Info, MakeEnv};
pub use games::{Snake, TMaze, TicTacToe};
pub use model::Model;
pub use options::{EnvOptions, OptionError};
pub use space::{
    Batch, Columns, Elements, Field, FieldKind, FrameStack, PictureShape, Record, Row, Space, Value,
};
pub use spec::Spec;
pub use step::{Move, Status, Step};
pub use stepping::{
    Collector, CollectorState, Episode, Extent, RandomPlay, Runner, SyncVecEnv, Transition,
    VecRunner, random_action,
};
pub use stream::{Purpose, Seed, Stream};
pub use toy_text::{CliffWalking, FrozenLake, LakeMap, Taxi};
pub use vec_env::{Outcomes, Picture, Statistics, VecEnv};
