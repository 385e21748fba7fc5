//! `bellows export`.

use std::sync::Arc;

use crate::{
    cli::{arguments::ExportArguments, print},
    error::Error,
    registry::Registry,
    saved::SavedRun,
    text,
};

pub fn run(registry: &Arc<Registry>, arguments: &ExportArguments) -> Result<(), Error> {
    let ExportArguments { policy, format, out, force } = arguments;
    let run = SavedRun::open(registry, &policy.run)?;
    let (size, notes) = run.export_as(*format, out, policy.last, *force)?;
    notes.into_iter().for_each(print::note);
    let (title, size) = (run.config.title(), text::count(size as u64));
    print::result(format_args!("Exported {title} to {}, in {size} bytes.", out.display()))
}
