//! Everything that the user sees in a terminal.

mod dashboard;
#[cfg(unix)]
mod keyboard;
mod plain;
mod plots;
mod projector;
mod screen;

pub use projector::Projector;
pub use screen::Screen;
