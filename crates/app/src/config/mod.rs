//! From a request to a run's settings: defaults, then the preset, the user's file, and flags.

mod foreign;
mod inherit;
pub mod kwargs;
mod layer;
mod merge;
mod request;
mod resolved;
mod shared;
pub mod value;

pub use layer::{Layer, read_table};
pub use request::{Request, SHORTEST_HORIZON};
pub use resolved::Config;
pub use shared::{FORMAT, MAX_TEST_EPISODES};
