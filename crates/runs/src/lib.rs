//! Run folders, their logs, statistics, pictures and reports. Knows nothing of Burn.

pub mod film;
mod folder;
mod logs;
pub mod report;
mod score;
pub mod statistics;
mod svg;
mod tensorboard;
mod text;

pub use folder::{FolderError, RunFolder};
pub use logs::Logs;
pub use score::Score;
