//! `bellows report`.

use std::sync::Arc;
use std::{collections::BTreeSet, path::PathBuf};

use bellows_algos::Stage;
use bellows_runs::{RunFolder, output::Kind, report::Subject};

use crate::{
    cli::{arguments::ReportArguments, print},
    config::Config,
    control::Control,
    error::Error,
    folders, output,
    policy_file::cpu,
    registry::Registry,
    run::{self, StoredRun, Summary},
    study::{Results, Search, Study},
    text,
};

/// More lines than this cannot be told apart; a study draws many seeds as a band.
const MOST_RUNS: usize = 100;

pub fn run(registry: &Arc<Registry>, arguments: &ReportArguments) -> Result<(), Error> {
    if arguments.runs.len() > MOST_RUNS {
        return Err(Error::request(format_args!(
            "a report takes at most {MOST_RUNS} folders; for many seeds, name their study"
        )));
    }
    let folders = arguments.runs.iter().map(|path| folders::open_any(path));
    let folders = folders.collect::<Result<Vec<_>, _>>()?;
    let (runs, studies): (Vec<_>, Vec<_>) =
        folders.iter().partition(|folder| folder.file(RunFolder::CONFIG).exists());

    let mut subjects =
        runs.iter().map(|folder| subject(registry, folder)).collect::<Result<Vec<_>, _>>()?;
    if BTreeSet::from_iter(subjects.iter().map(|(_, subject)| &subject.label)).len()
        < subjects.len()
    {
        let names =
            Vec::from_iter(runs.iter().map(|folder| folder.path().file_name().unwrap_or_default()));
        let are_distinct = BTreeSet::from_iter(&names).len() == names.len();
        for ((_, subject), (name, folder)) in subjects.iter_mut().zip(names.iter().zip(&runs)) {
            subject.label = if are_distinct {
                name.display().to_string()
            } else {
                folder.path().display().to_string()
            };
        }
    }
    let mut report = run::report_on(
        subjects.iter().map(|(config, subject)| (config, subject.clone())).collect(),
    );
    for &folder in &studies {
        let study = match folder.file(folders::SEARCH).exists() {
            true => Search::open(registry, folder.clone())?.confirmation()?,
            false => Study::open(registry, folder.clone())?,
        };
        let results = Results::of(&study)?;
        print::result(results.prose())?;
        if arguments.out.is_none() && folders.len() == 1 {
            results.store_tables()?;
        }
        let part = results.report()?;
        report.title = if folders.len() == 1 { part.title } else { "Results compared".into() };
        report.intro.extend(part.intro);
        report.tables.extend(part.tables);
        report.sections.extend(part.sections);
    }

    let (page, plots) = match (&arguments.out, &folders[..]) {
        (None, [folder]) => (folder.file(RunFolder::REPORT), folder.file(run::PLOTS)),
        (out, _) => {
            let mut names =
                (1..).map(|attempt| RunFolder::new_name("report", attempt).with_extension("html"));
            let page: PathBuf =
                out.clone().or_else(|| names.find(|path| !path.exists())).expect("a name is free");
            let mut plots = page.with_extension("").into_os_string();
            plots.push(format!("-{}", run::PLOTS));
            (page, plots.into())
        }
    };
    if arguments.out.is_none() && folders.len() == 1 {
        run::write_report(&report, &page, &plots)?;
    } else {
        let files = run::report_files(&report, &page, &plots)?;
        files.iter().rev().try_for_each(|(path, _)| output::check(path, arguments.force))?;
        for (path, bytes) in files {
            output::write(&path, bytes, Kind::Markup)?;
        }
    }
    print::result(text::labelled(&[
        ("Report", page.display().to_string()),
        ("Plots", plots.display().to_string()),
    ]))
}

fn subject(registry: &Arc<Registry>, folder: &RunFolder) -> Result<(Config, Subject), Error> {
    let (config, summary) = (Config::of(registry, folder)?, Summary::read(folder));
    let mut subject = run::subject(folder, &config, summary.as_ref());
    // A Python environment was filmed by its run, so Python is not needed.
    if config.env.is_native() && config.module().is_ok() && folder.file(RunFolder::POLICY).exists()
    {
        let StoredRun { mut snapshot, mut envs, .. } =
            StoredRun::own(registry, folder, false, &cpu()?, &Control::default(), true)?;
        run::illustrate(&mut subject, &config, &mut snapshot, &mut Stage::of(&mut *envs))?;
    }
    Ok((config, subject))
}
