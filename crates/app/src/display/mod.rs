//! Everything that the user sees in a terminal.

mod dashboard;
mod heartbeat;
#[cfg(unix)]
mod keyboard;
mod plain;
mod plots;
mod projector;
pub mod text;

pub use dashboard::Dashboard;
pub use heartbeat::Heartbeat;
pub use plain::Plain;
pub use projector::Projector;
