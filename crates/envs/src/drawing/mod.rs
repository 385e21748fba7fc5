//! Pictures of environments.

mod shapes;
pub(crate) mod sketch;

pub use shapes::{Colour, Grid, Outline, Point, Scenery, Shape};
