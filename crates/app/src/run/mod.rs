//! One run: training it, storing it, and looking at it afterwards.

mod checkpoint;
pub mod copies;
pub mod film;
mod format_1;
mod recorder;
mod saved;
mod session;
mod start;
mod summary;
mod test;
mod view;

pub use saved::{Saved, has_sound_policies, open_policy};
pub use session::Audience;
pub use start::{Prepared, check_budget, fixed_actions_warning, resume, train};
pub use summary::{Outcome, Summary};
pub use test::Test;
pub use view::{PLOTS, illustrate, report_files, report_on, subject, values, write_report};
