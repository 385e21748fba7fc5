//! A study's results as a table, as JSON and CSV, and as a report.

use std::{fmt, path::PathBuf};

use bellows_algos::Stage;
use bellows_runs::{
    RunFolder,
    report::{Report, Table},
    statistics::{self, Estimate},
};
use serde_json::{Value, json};

use super::{
    Kind, Replicate, Study, lab,
    statistics::{Tally, compare, with_interval},
};
use crate::{
    control::Control,
    error::Error,
    policy_file::cpu,
    run::{self, StoredRun, Summary},
    text,
};

/// A terminal lists this many failures and unfinished seeds of an arm; the CSV has them all.
const LISTED: usize = 10;
/// With more arms than this, a report shows no agent playing.
const MOST_PLAYERS: usize = 6;

/// What came of a study or a search. It displays as the command line prints it.
#[derive(Clone, Debug)]
pub struct Findings {
    /// Where its runs, tables and report are.
    pub folder: PathBuf,
    /// What `--json` prints.
    pub json: Value,
    pub(super) prose: String,
}

impl fmt::Display for Findings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.prose)
    }
}

pub struct Results<'a> {
    study: &'a Study,
    pub tallies: Vec<Tally<'a>>,
    /// Each arm against the first one of its task: the two, the estimate and the sentence.
    comparisons: Vec<([usize; 2], Estimate, String)>,
    lab: Option<lab::Findings>,
}

impl<'a> Results<'a> {
    pub fn of(study: &'a Study) -> Result<Self, Error> {
        let mut tallies = Vec::from_iter(study.arms.iter().map(|(label, arm)| {
            let seeds = arm.runs(study.seeds.clone()).map(|run| (run.seed, run.result())).collect();
            Tally { label, arm, seeds, floor: None }
        }));
        let mut comparisons = Vec::new();
        for index in 0..tallies.len() {
            let peers = tallies.iter().filter(|other| other.is_comparable(&tallies[index]));
            let lowest = peers
                .flat_map(Tally::done)
                .filter_map(|summary| Some(summary.eval.as_ref()?.score.min));
            tallies[index].floor = lowest.reduce(f64::min);
            if let Some(base) =
                tallies[..index].iter().position(|other| other.is_comparable(&tallies[index]))
            {
                let pair = [&tallies[index], &tallies[base]];
                let scores = pair.map(Tally::scores);
                let compared = compare(
                    pair.map(|tally| &*tally.label.name),
                    [&scores[0], &scores[1]],
                    "test score",
                );
                comparisons
                    .extend(compared.map(|(chance, sentence)| ([index, base], chance, sentence)));
            }
        }
        let lab = (study.kind == Kind::Lab).then(|| lab::Findings::of(&tallies)).transpose()?;
        Ok(Self { study, tallies, comparisons, lab })
    }

    /// Fails if any run is unfinished, with the first of the `errors` that training met.
    pub fn check_finished(&self, errors: Vec<String>) -> Result<(), Error> {
        let left = self.tallies.iter().map(|tally| tally.seeds.len() - tally.done().count());
        let count @ 1.. = left.sum::<usize>() else { return Ok(()) };
        let resume = self
            .study
            .registry()
            .command("resume", &self.study.folder.path().display().to_string());
        let error = Error::Failed(format!("{} runs did not finish", text::count(count as u64)));
        let error = errors.into_iter().take(1).fold(error, Error::followed_by);
        Err(error.followed_by(format_args!("{resume} tries them again.")))
    }

    pub fn findings(&self) -> Findings {
        let prose = self.prose() + "\n" + &self.places();
        Findings { folder: self.study.folder.path().into(), json: self.json(), prose }
    }

    fn table(&self) -> Table {
        if let Some(lab) = &self.lab {
            return lab.table.clone();
        }
        let header = [
            "Arm",
            "Seeds",
            "Mean",
            "Interquartile mean",
            "Exact success",
            "Solved",
            "Steps to solve",
            "Failed",
        ];
        let row = |tally: &Tally<'_>| {
            let (scores, done) = (tally.scores(), tally.done().count());
            let exact = tally.each(|summary| summary.eval.as_ref()?.exact_success);
            let share = tally.solved().and_then(|solved| statistics::share(solved, done));
            vec![
                tally.label.name.clone(),
                if done == tally.seeds.len() {
                    done.to_string()
                } else {
                    format!("{done} of {}", tally.seeds.len())
                },
                with_interval(statistics::mean(&scores), text::alike(&scores)),
                with_interval(statistics::iqm(&scores), text::alike(&scores)),
                with_interval(statistics::mean(&exact), |chance| {
                    format!("{:.3}", chance.clamp(0.0, 1.0))
                }),
                with_interval(share, |share| format!("{:.0}%", 100.0 * share)),
                tally.steps_to_solve().map_or("-".into(), |steps| text::count(steps as u64)),
                tally.failed().count().to_string(),
            ]
        };
        let mut rows = Vec::from_iter(self.tallies.iter().map(row));
        let mut header = Vec::from(header.map(String::from));
        for column in (0..header.len()).rev() {
            if rows.iter().all(|row| row[column] == "-") {
                header.remove(column);
                rows.iter_mut().for_each(|row| drop(row.remove(column)));
            }
        }
        Table {
            caption: "Test scores over seeds, with 95% intervals. Steps to solve is a median."
                .into(),
            header,
            rows,
        }
    }

    /// Verdicts, failures, and what is still to do.
    fn notes(&self) -> Vec<String> {
        let mut notes = match &self.lab {
            Some(lab) => lab.notes.clone(),
            None => self.comparisons.iter().map(|(_, _, sentence)| sentence.clone()).collect(),
        };
        if self.lab.is_none() && self.comparisons.len() > 1 {
            notes
                .push("Each interval holds on its own, so one verdict in 20 may be chance.".into());
        }
        for tally in &self.tallies {
            let name = text::plain(&tally.label.name);
            if let Some(Summary { seed, error, .. }) = tally.failed().next() {
                let seeds = listed(tally.failed().map(|summary| summary.seed));
                let error = error.as_deref().unwrap_or_default();
                notes.push(format!("{name}: {seeds} failed; seed {seed} {error}."));
            }
            let left =
                tally.seeds.iter().filter(|(_, summary)| summary.is_none()).map(|(seed, _)| *seed);
            if left.clone().next().is_some() {
                notes.push(format!(
                    "{name}: not done yet, and so not in these figures: {}.",
                    listed(left)
                ));
            }
        }
        if self.tallies.iter().any(|tally| tally.failed().next().is_some()) {
            notes.push("A failed seed counts with the score of its last good policy, or else with the lowest score of any test episode.".into());
        }
        notes
    }

    pub fn prose(&self) -> String {
        let notes = self.notes().into_iter().map(|note| note + "\n");
        format!(
            "{}\n\n{}",
            text::table(&self.table(), 1 + usize::from(self.lab.is_some())).trim_end(),
            String::from_iter(notes)
        )
        .trim_end()
        .to_owned()
            + "\n"
    }

    fn places(&self) -> String {
        let folder = &self.study.folder;
        let places = [("Study", folder.path().into()), ("Report", folder.file(RunFolder::REPORT))];
        text::labelled(
            &places.map(|(heading, path): (_, PathBuf)| (heading, path.display().to_string())),
        )
    }

    pub fn json(&self) -> Value {
        let arm = |tally: &Tally<'_>| {
            let scores = tally.scores();
            let (mean, iqm) = (statistics::mean(&scores), statistics::iqm(&scores));
            json!({
                "name": tally.label.name,
                "algo": tally.arm.config.common.algo,
                "env": tally.arm.config.env.id(),
                "settings": tally.label.settings,
                "runs": Vec::from_iter(tally.arm.runs(self.study.seeds.clone()).map(|run| run.path().display().to_string())),
                "scores": Vec::from_iter(tally.seeds.iter().map(|(_, summary)| Some(summary.as_ref()?.eval.as_ref()?.score.mean))),
                "mean": mean.map(|mean| mean.value),
                "ci95": mean.and_then(|mean| mean.interval),
                "iqm": iqm.map(|iqm| iqm.value),
                "iqm_ci95": iqm.and_then(|iqm| iqm.interval),
                "median": statistics::median(&scores),
                "done": tally.done().count(),
                "solved": tally.solved(),
                "steps_to_solve": tally.steps_to_solve(),
                "failed": Vec::from_iter(tally.failed().map(|summary| summary.seed)),
            })
        };
        let comparison = |(arms, chance, sentence): &([usize; 2], Estimate, String)| json!({ "arms": arms, "improvement": chance.value, "ci95": chance.interval, "verdict": sentence });
        let mut json = json!({
            "study": self.study.folder.path().display().to_string(),
            "seeds": [self.study.seeds.start, self.study.seeds.end],
            "arms": Vec::from_iter(self.tallies.iter().map(arm)),
            "comparisons": Vec::from_iter(self.comparisons.iter().map(comparison)),
        });
        if let Some(lab) = &self.lab {
            json["experiments"] = lab.json.clone();
        }
        json
    }

    /// One row for each arm, and one for each run.
    fn csv(&self, json: &Value) -> [Vec<u8>; 2] {
        let cell = |value: &Value| {
            value.as_str().map_or_else(
                || if value.is_null() { String::new() } else { value.to_string() },
                String::from,
            )
        };
        let table = |columns: &[(&str, &str)], records: &mut dyn Iterator<Item = Value>| {
            let row = |record: Value| {
                columns
                    .iter()
                    .map(|(_, pointer)| record.pointer(pointer).map(cell).unwrap_or_default())
                    .collect()
            };
            let header = columns.iter().map(|(name, _)| name.to_string()).collect();
            Table { caption: String::new(), header, rows: records.map(row).collect() }.csv()
        };
        let arms = [
            ("arm", "/name"),
            ("seeds", "/done"),
            ("mean", "/mean"),
            ("mean_low", "/ci95/0"),
            ("mean_high", "/ci95/1"),
            ("iqm", "/iqm"),
            ("iqm_low", "/iqm_ci95/0"),
            ("iqm_high", "/iqm_ci95/1"),
            ("median", "/median"),
            ("solved", "/solved"),
            ("steps_to_solve", "/steps_to_solve"),
            ("failed", "/failures"),
        ];
        let mut arm_records = self.tallies.iter().enumerate().map(|(index, tally)| {
            let mut record = json["arms"][index].clone();
            record["failures"] = tally.failed().count().into();
            record
        });
        let runs = [
            ("arm", "/arm"),
            ("seed", "/seed"),
            ("ending", "/run/ending"),
            ("score", "/run/eval/mean"),
            ("exact_success", "/run/eval/exact_success"),
            ("train_mean_return", "/run/train_mean_return"),
            ("steps", "/run/steps"),
            ("episodes", "/run/episodes"),
            ("steps_to_solve", "/solved_at"),
            ("error", "/run/error"),
        ];
        let mut run_records = self.tallies.iter().flat_map(|tally| {
            tally.seeds.iter().map(|(seed, summary)| {
                let solved_at = summary.as_ref().and_then(|summary| tally.solved_at(summary));
                json!({ "arm": tally.label.name, "seed": seed, "run": summary, "solved_at": solved_at })
            })
        });
        [table(&arms, &mut arm_records), table(&runs, &mut run_records)]
    }

    pub fn report(&self) -> Result<Report, Error> {
        let mut subjects = Vec::new();
        for tally in &self.tallies {
            let (config, path) = (&tally.arm.config, |summary: &Summary| {
                Replicate { arm: tally.arm, seed: summary.seed }.path()
            });
            let mut tested = Vec::from_iter(
                tally
                    .done()
                    .filter(|summary| summary.error.is_none())
                    .filter_map(|summary| Some((summary.eval.as_ref()?.score.mean, summary))),
            );
            tested.sort_by(|a, b| a.0.total_cmp(&b.0));
            let can_play = config.env.is_native() && self.tallies.len() <= MOST_PLAYERS;
            let middle =
                tested.get(tested.len() / 2).filter(|_| can_play).map(|(_, summary)| summary);
            // The figures stand without the picture, so a policy that is gone does not stop the report.
            let mut saved = middle.and_then(|summary| {
                StoredRun::own(
                    &config.registry,
                    &RunFolder::open(&path(summary)).ok()?,
                    false,
                    &cpu().ok()?,
                    &Control::default(),
                    true,
                )
                .ok()
            });
            let facts = Vec::from_iter(saved.as_ref().map(|saved| {
                ("Pictured".into(), format!("seed {}, the median", saved.config.common.seed.0))
            }));
            let mut subject = run::subject(&self.study.folder, config, None);
            if let Some(StoredRun { config, snapshot, envs, .. }) = &mut saved {
                run::illustrate(&mut subject, config, snapshot, &mut Stage::of(&mut **envs))?;
            }
            subject.facts = facts;
            subject.label = tally.label.name.clone();
            subject.settings.retain(|(key, _)| key != "seed");
            (subject.runs, subject.seed_scores) =
                (tally.done().map(path).collect(), tally.scores());
            subjects.push((config, subject));
        }
        let (seeds, first) = (&self.study.seeds, &self.tallies[0].arm.config);
        let title = match self.study.kind {
            Kind::Lab => "The four lab experiments".into(),
            Kind::Study
                if self.tallies.iter().all(|tally| tally.arm.config.title() == first.title()) =>
            {
                format!("A study of {}", first.title())
            }
            Kind::Study => format!("A study of {} arms", self.tallies.len()),
        };
        let intro = [
            vec![format!(
                "Seeds {} to {}. Every statistic is over seeds.",
                seeds.start,
                seeds.end - 1
            )],
            self.notes(),
        ]
        .concat();
        Ok(Report { title, intro, tables: vec![self.table()], ..run::report_on(subjects) })
    }

    pub fn store_tables(&self) -> Result<(), Error> {
        let (folder, json) = (&self.study.folder, self.json());
        for (name, bytes) in ["arms.csv", "runs.csv"].into_iter().zip(self.csv(&json)) {
            folder.write(name, &bytes)?;
        }
        Ok(folder.write("results.json", format!("{json:#}\n").as_bytes())?)
    }

    pub fn store(&self) -> Result<(), Error> {
        let folder = &self.study.folder;
        self.store_tables()?;
        run::write_report(
            &self.report()?,
            &folder.file(RunFolder::REPORT),
            &folder.file(run::PLOTS),
        )
    }
}

/// Such as "seeds 0, 3".
fn listed(mut seeds: impl Iterator<Item = u64>) -> String {
    let first = Vec::from_iter(seeds.by_ref().take(LISTED).map(|seed| seed.to_string()));
    let more = Some(seeds.count()).filter(|&more| more > 0).map(|more| format!(" and {more} more"));
    format!(
        "seed{} {}{}",
        if first.len() > 1 { "s" } else { "" },
        first.join(", "),
        more.unwrap_or_default()
    )
}
