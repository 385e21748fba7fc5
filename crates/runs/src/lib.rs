//! Run folders, their logs, statistics, pictures and reports. Knows nothing of Burn.

pub mod checkpoint;
mod files;
pub mod film;
mod folder;
mod latest;
mod logs;
pub mod output;
pub mod report;
mod score;
pub mod statistics;
mod svg;
mod tensorboard;
mod text;

pub use files::{failed, read_limited, write_whole};
pub use folder::{Contents, FolderError, Lock, RunFolder};
pub use logs::{LogPosition, Logs, ValidationRow, last_kept_validation, test_scores};
pub use score::Score;
pub use text::{grouped, plain};
