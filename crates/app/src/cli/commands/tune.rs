//! `bellows tune`.

use std::sync::Arc;

use bellows_runs::Lock;

use crate::{
    cli::{arguments::TuneArguments, print, signals, workers::pool},
    error::Error,
    registry::Registry,
    study::{Replicate, Search},
};

pub fn run(registry: &Arc<Registry>, arguments: &TuneArguments) -> Result<(), Error> {
    let start = arguments.run.request(registry, Some(&arguments.algo))?.resolve()?;
    let (search, lock) = Search::create(
        start,
        &arguments.vary,
        [arguments.trials, arguments.seeds],
        arguments.run.out.as_deref(),
    )?;
    carry_out(
        registry,
        &search,
        &lock,
        arguments.jobs.or(arguments.run.threads),
        false,
        arguments.run.output.json,
    )
}

/// Does what is left of `search`, and prints its result. With `force` it replaces an edited result.
pub fn carry_out(
    registry: &Registry,
    search: &Search,
    _: &Lock,
    jobs: Option<u64>,
    force: bool,
    json: bool,
) -> Result<(), Error> {
    let control = signals::control()?;
    let pool =
        |runs: &[Replicate<'_>], activity: &str| pool::train(runs, jobs, activity, &control.stop);
    let finding = search.run(&pool, force, &control).inspect_err(|error| {
        if *error != Error::Interrupted {
            return;
        }
        let resume = registry.command("resume", &search.folder.path().display().to_string());
        print::note(format_args!("The search is saved. {resume} goes on."));
    })?;
    if json { print::json(&finding.json) } else { print::result(finding) }
}
