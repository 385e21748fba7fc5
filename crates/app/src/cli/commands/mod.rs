//! One file for each command.

pub mod check;
pub mod eval;
pub mod export;
pub mod list;
pub mod play;
pub mod report;
pub mod reproduce;
pub mod resume;
pub mod study;
pub mod train;
pub mod tune;
