//! Run folders, their logs, and statistics. Knows nothing of Burn.

mod folder;
mod logs;
mod score;
mod tensorboard;

pub use folder::{FolderError, RunFolder};
pub use logs::Logs;
pub use score::Score;
