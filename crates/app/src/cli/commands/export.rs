//! `bellows export`.

use std::sync::Arc;

use bellows_policy::file::Stored;
use bellows_runs::RunFolder;

use crate::{
    cli::{arguments::ExportArguments, print},
    config::Config,
    error::Error,
    export, folders, output,
    registry::Registry,
    run, text,
};

pub fn run(registry: &Arc<Registry>, arguments: &ExportArguments) -> Result<(), Error> {
    let (folder, out) = (folders::open_run(&arguments.policy.run)?, &arguments.out);
    if let Ok(reason) = std::fs::read_to_string(folder.file(RunFolder::RENUMBERED)) {
        return Err(Error::request(text::plain(reason.trim())).within(folder.path().display()));
    }
    output::check(out, arguments.force)?;
    let title = Config::of(registry, &folder)?.title();
    let Stored { policy, statistics, .. } = run::stored_policy(&folder, arguments.policy.last)?;
    let size = export::write(&policy, &title, arguments.format, out)?;
    if let Some(statistics) = statistics {
        print::note(format_args!(
            "warning: {}, so the export needs observations as they come out of that wrapper. Its numbers are under \
             `statistics` in the metadata of {}.",
            text::outside_the_policy(&statistics),
            folder.policy(arguments.policy.last).display()
        ));
    }
    if policy.samples {
        print::note(
            "note: this policy samples its actions, so the export also takes `noise`, uniform from 0 to 1.",
        );
    }
    print::result(format_args!(
        "Exported {title} to {}, in {} bytes.",
        out.display(),
        text::count(size as u64)
    ))
}
