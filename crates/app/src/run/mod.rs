//! One run: training it, storing it, and looking at it afterwards.

mod checkpoint;
pub mod copies;
mod diagnosis;
mod examination;
pub mod film;
mod observer;
mod recorder;
mod session;
mod start;
mod stored;
mod summary;
mod test;
mod view;

pub use diagnosis::{Diagnosis, Symptom};
pub use observer::{Callback, Observer, Unobserved, Update};
pub use session::{Audience, Ended};
pub use start::{Prepared, check_budget, continued, mask_source, resume, space_warnings, train};
pub use stored::{StoredRun, has_sound_policies, open_policy, stored_policy};
pub use summary::{Outcome, SecondsByPart, Summary};
pub use test::Test;
pub use view::{PLOTS, illustrate, report_files, report_on, subject, values, write_report};
