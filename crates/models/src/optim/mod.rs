//! Optimisers, with state that is plain to save.

mod adam;
mod sgd;

pub use adam::Adam;
pub use sgd::Sgd;
