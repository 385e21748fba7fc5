//! The CSV files and TensorBoard events of a run. Both get the same values.

mod events;
mod position;
mod reader;
mod scores;
mod table;
mod writer;

pub(crate) use self::{
    events::first_wall_time,
    reader::{LogFile, Row},
};
pub use self::{
    position::LogPosition,
    scores::{last_kept_validation, test_scores},
    writer::{Logs, ValidationRow},
};
