//! CPU kernels over plain slices. Vector instructions are chosen at run time.
//!
//! Every sum runs in one fixed order, so a result depends neither on the vector width nor on the
//! other rows of its batch.

mod blocking;
pub mod mlp;
mod product;
mod scratch;
pub mod td;
mod transpose;
pub mod update;
