//! Everything that the user sees in a terminal.

mod dashboard;
#[cfg(unix)]
mod keyboard;
mod plain;
mod plots;
pub mod text;

pub use dashboard::Dashboard;
pub use plain::Plain;
