//! One run: training it, storing it, and looking at it afterwards.

mod checkpoint;
mod saved;
mod session;
mod summary;
mod test;
mod view;

pub use saved::Saved;
pub use session::{Audience, check_budget, resume, train, untrained};
pub use summary::{Outcome, Summary};
pub use test::Test;
pub use view::{PLOTS, film, report_on, subject, values, write_report};
