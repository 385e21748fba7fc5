//! Many runs: a study's folder, its runs, and what they show together.

mod arm;
mod arms;
pub mod lab;
mod merit;
mod plan;
mod results;
mod search;
mod space;
mod statistics;
pub mod threads;

pub use arm::{Arm, Replicate};
pub use arms::arms;
pub use plan::{Kind, Place, Study};
pub use results::{Findings, Results};
pub use search::{CONFIRMING_SEEDS, Search};
