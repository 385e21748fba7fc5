//! The processes that train a study's runs, on this machine or on a cluster.

pub mod pool;
mod progress;
pub mod slurm;
pub mod worker;
