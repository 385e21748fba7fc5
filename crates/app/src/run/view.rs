//! A run as reports and `play` show it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use bellows_algos::{Fault, Policy, Snapshot, Stage};
use bellows_envs::{Batch, Env, Space};
use bellows_runs::{
    RunFolder, failed, read_limited,
    report::{Report, Section, Subject, ValueMap},
    write_whole,
};

use super::{Outcome, Summary, film::Showing, test::in_batches};
use crate::{
    config::{Config, value},
    control::Control,
    error::Error,
    text,
};

/// The folder of a report's plots.
pub const PLOTS: &str = "plots";
/// A report shows at most this much of an episode.
pub const REPORT_STEPS: u64 = 1000;
const MOST_FILM_MIB: u64 = 4;
/// Values without a map are worth showing only as a small table.
const MOST_TABLE_ROWS: usize = 64;

/// The policy's scores for every state, if those are few or lie on a map.
pub fn values(policy: &mut Policy, env: &dyn Env, algo: &str) -> Result<Option<ValueMap>, Fault> {
    let (spec, grid) = (env.spec(), env.grid());
    let (Space::Discrete(states), Space::Discrete(actions)) = (spec.observations, spec.actions)
    else {
        return Ok(None);
    };
    if policy.has_state() || (grid.is_none() && states > MOST_TABLE_ROWS) {
        return Ok(None);
    }
    let mut values = Vec::with_capacity(states * actions);
    for batch in in_batches(&Batch::Indices((0..states).collect())) {
        values.extend(policy.scores(&batch)?.flatten());
    }
    let title = if matches!(algo, "pg" | "ppo") { "Action preferences" } else { "Action values" };
    Ok(Some(ValueMap { grid, actions, values, title: title.into() }))
}

fn facts(summary: &Summary) -> Vec<(String, String)> {
    let mut facts = Vec::new();
    let mut add =
        |name: &str, fact: Option<String>| facts.extend(fact.map(|fact| (name.to_owned(), fact)));
    let (test, rate) = (summary.eval.as_ref(), |share: f64| format!("{:.1}%", 100.0 * share));
    let success = test.and_then(|test| test.exact_success);
    add("Test mean", test.map(|test| text::number(test.score.mean)));
    add("Test std", test.map(|test| text::number(test.score.std)));
    add("Test variance", test.map(|test| text::number(test.score.variance)));
    add("Test steps", test.and_then(|test| test.caveat()));
    add("Play", test.filter(|test| test.sampled).map(|_| "Sampled".into()));
    for (name, mean) in test.iter().flat_map(|test| &test.info) {
        add(&format!("Test {name}"), Some(text::number(*mean)));
    }
    add("Exact success", success.map(rate));
    add(
        "Best possible",
        test.and_then(|test| {
            test.optimal_success.map(rate).or(test.optimal_return.map(text::number))
        }),
    );
    add("Exact return", test.and_then(|test| test.exact_return.map(text::number)));
    add("Training success", success.and(summary.train_mean_return).map(rate));
    add("Steps", Some(text::count(summary.steps)));
    add("Episodes", Some(text::count(summary.episodes)));
    add("Kept at step", summary.kept_step.map(text::count));
    let is_cut = matches!(summary.ending, Outcome::Interrupted | Outcome::Failed);
    add("Ending", is_cut.then(|| summary.verb().into()));
    add("Error", summary.error.clone());
    summary.diagnoses.iter().for_each(|found| add("Found", Some(text::capitalised(&found.text))));
    facts
}

/// A run for a report. One that is unfinished may have no summary.
pub fn subject(folder: &RunFolder, config: &Config, summary: Option<&Summary>) -> Subject {
    let settings = value::flatten(&config.portable());
    Subject {
        label: config.title(),
        runs: vec![folder.path().into()],
        facts: summary.map_or(vec![("Ending".into(), "Unfinished".into())], facts),
        settings: settings
            .into_iter()
            .map(|(key, setting)| (key, value::brief(&setting)))
            .collect(),
        gif: read_limited(&folder.file(RunFolder::FILM), MOST_FILM_MIB).ok(),
        ..Subject::default()
    }
}

/// Adds the film and the values of a policy in a Rust environment.
pub fn illustrate(
    subject: &mut Subject,
    config: &Config,
    snapshot: &mut Snapshot,
    stage: &mut Stage<'_>,
) -> Result<(), Error> {
    let Some(env) = stage.envs.scalar(stage.copies.start) else { return Ok(()) };
    subject.values =
        values(&mut snapshot.policy, env, &config.common.algo).map_err(Error::failed)?;
    let (seed, control) = (config.common.seed, &Control::default());
    let film = Showing { snapshot, stage, seed, most_steps: REPORT_STEPS, control }.film();
    subject.film = film.map_err(Error::failed)?.map(|(film, _)| film);
    Ok(())
}

/// Subjects overlay where they share an environment.
pub fn report_on(subjects: Vec<(&Config, Subject)>) -> Report {
    let title = match &subjects[..] {
        [(config, _)] => config.title(),
        several => format!("{} runs compared", several.len()),
    };
    let (is_alone, mut sections) = (subjects.len() == 1, Vec::<Section>::new());
    for (config, subject) in subjects {
        let index = sections
            .iter()
            .position(|section| section.heading == config.env.id())
            .unwrap_or_else(|| {
                sections.push(Section {
                    heading: config.env.id().into(),
                    by_episode: true,
                    ..Section::default()
                });
                sections.len() - 1
            });
        sections[index].by_episode &= config.common.budget.steps == 0;
        sections[index].subjects.push(subject);
    }
    if is_alone {
        sections[0].heading.clear();
    }
    Report { title, sections, ..Report::default() }
}

/// Each plot in the folder `plots`, and last the page.
pub fn report_files(
    report: &Report,
    page: &Path,
    plots: &Path,
) -> Result<Vec<(PathBuf, Vec<u8>)>, Error> {
    let rendered = report.render()?;
    let figures = rendered.figures.into_iter().map(|(name, svg)| (plots.join(name), svg.into()));
    Ok(figures.chain([(page.into(), rendered.html.into())]).collect())
}

/// Writes a report into a folder of Bellows' own.
pub fn write_report(report: &Report, page: &Path, plots: &Path) -> Result<(), Error> {
    fs::create_dir_all(plots).map_err(|error| failed("create", plots, error))?;
    for (path, bytes) in report_files(report, page, plots)? {
        match path == page {
            true => write_whole(&path, &bytes),
            false => fs::write(&path, bytes).map_err(|error| failed("write", &path, error)),
        }?;
    }
    Ok(())
}
