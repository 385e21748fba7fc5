//! `bellows tune`.

use bellows_runs::Lock;

use crate::{
    catalog::AlgoEntry, cli::TuneArguments, config::Request, control::Control, display::text,
    error::Error, study::Search,
};

pub fn run(arguments: &TuneArguments) -> Result<(), Error> {
    let start = Request::new(Some(&arguments.algo), &arguments.run)?.resolve()?;
    let own_space = AlgoEntry::find(&arguments.algo)?.search_space();
    let space = if arguments.vary.is_empty() { own_space } else { arguments.vary.clone() };
    let (search, lock) =
        Search::create(start, space, arguments.trials, arguments.run.out.as_deref())?;
    carry_out(
        &search,
        &lock,
        arguments.jobs.or(arguments.run.threads),
        false,
        arguments.run.output.json,
    )
}

/// Does what is left of `search`, and prints its result. With `force` it replaces an edited result.
pub fn carry_out(
    search: &Search,
    _: &Lock,
    jobs: Option<u64>,
    force: bool,
    json: bool,
) -> Result<(), Error> {
    let finding = search.run(jobs, force, &Control::by_signals()?).inspect_err(|error| {
        if *error != Error::Interrupted {
            return;
        }
        let resume = text::command("resume", &search.folder.path().display().to_string());
        text::note(format_args!("The search is saved. {resume} goes on."));
    })?;
    if json { text::json(&finding.json) } else { text::result(finding.prose) }
}
