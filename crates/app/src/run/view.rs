//! A run as reports and `play` show it.

use std::{fs, path::Path};

use bellows_algos::{Fault, Policy};
use bellows_envs::{Env, MakeEnv, Purpose, Runner, Seed, Space, Status};
use bellows_runs::{
    RunFolder, failed,
    film::{Film, Frame},
    report::{Report, Section, Subject, ValueMap},
    write_whole,
};

use super::{Outcome, Summary, test::all_states};
use crate::{
    config::{Config, value},
    display::text,
    error::Error,
};

/// The folder of a report's plots.
pub const PLOTS: &str = "plots";
/// A report shows at most this much of an episode.
const REPORT_STEPS: usize = 1000;
/// Values without a map are worth showing only as a small table.
const MOST_TABLE_ROWS: usize = 64;

/// Up to `most_steps` of the first test episode of `seed`, if the environment has a picture.
pub fn film(
    policy: &mut Policy,
    make: MakeEnv<'_>,
    seed: Seed,
    most_steps: usize,
) -> Result<Option<Film>, Fault> {
    let env = make();
    let Some(scenery) = env.scenery() else { return Ok(None) };
    let mut runner = Runner::start(env, seed.stream(Purpose::Test(0)))?;
    let frame =
        |runner: &Runner| Frame { figures: runner.env().figures(), score: runner.episode().score };
    let mut frames = vec![frame(&runner)];
    while runner.status() == Status::Running && frames.len() <= most_steps {
        runner.step(policy.action(runner.observation())?)?;
        frames.push(frame(&runner));
    }
    Ok(Some(Film { scenery, frames }))
}

/// The policy's scores for every state, if those are few or lie on a map.
pub fn values(policy: &mut Policy, env: &dyn Env, algo: &str) -> Result<Option<ValueMap>, Fault> {
    let (spec, grid) = (env.spec(), env.grid());
    let (Space::Discrete(states), Space::Discrete(actions)) = (spec.observations, spec.actions)
    else {
        return Ok(None);
    };
    if grid.is_none() && states > MOST_TABLE_ROWS {
        return Ok(None);
    }
    let mut values = Vec::with_capacity(states * actions);
    for batch in all_states(states) {
        values.extend(policy.scores(&batch)?.flatten());
    }
    let title = if matches!(algo, "pg" | "ppo") { "Action preferences" } else { "Action values" };
    Ok(Some(ValueMap { grid, actions, values, title: title.into() }))
}

fn facts(summary: &Summary) -> Vec<(String, String)> {
    let mut facts = Vec::new();
    let mut add =
        |name: &str, fact: Option<String>| facts.extend(fact.map(|fact| (name.to_owned(), fact)));
    let (test, rate) = (summary.eval, |share: f64| format!("{:.1}%", 100.0 * share));
    let success = test.and_then(|test| test.exact_success);
    add("Test mean", test.map(|test| text::number(test.score.mean)));
    add("Test std", test.map(|test| text::number(test.score.std)));
    add("Test variance", test.map(|test| text::number(test.score.variance)));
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
    facts
}

/// A run for a report. One that is unfinished may have no summary, or no policy yet.
pub fn subject(
    folder: &RunFolder,
    config: &Config,
    summary: Option<&Summary>,
    player: Option<(&mut Policy, MakeEnv<'_>)>,
) -> Result<Subject, Error> {
    let settings = value::flatten(&config.portable());
    let mut subject = Subject {
        label: config.title(),
        runs: vec![folder.path().into()],
        facts: summary.map_or(vec![("Ending".into(), "Unfinished".into())], facts),
        settings: settings
            .into_iter()
            .map(|(key, setting)| (key, value::brief(&setting)))
            .collect(),
        ..Subject::default()
    };
    if let Some((policy, make)) = player {
        subject.film =
            film(policy, make, config.common.seed, REPORT_STEPS).map_err(Error::failed)?;
        subject.values =
            values(policy, make().as_ref(), &config.common.algo).map_err(Error::failed)?;
    }
    Ok(subject)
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

/// Writes the page to `page`, and each plot into the folder `plots`.
pub fn write_report(report: &Report, page: &Path, plots: &Path) -> Result<(), Error> {
    let rendered = report.render()?;
    fs::create_dir_all(plots).map_err(|error| failed("create", plots, error))?;
    for (name, svg) in rendered.figures {
        let path = plots.join(name);
        fs::write(&path, svg).map_err(|error| failed("write", &path, error))?;
    }
    Ok(write_whole(page, rendered.html.as_bytes())?)
}
