//! Searching for settings: trials on a few seeds, a final among the best, and a confirmation.
//!
//! Every choice follows from the seed and from finished runs. So a resume simply searches again,
//! and finds the runs that it has had already done.

use std::{ops::Range, path::Path, sync::Arc};

use bellows_algos::SettingError;
use bellows_envs::{Purpose, Stream};
use bellows_runs::{Lock, RunFolder, report::Table};
use rand::RngExt;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Findings, Kind, Results, Study,
    arm::{Arm, Label, Pool, Replicate, check, store},
    merit::Merit,
    plan::claim,
    space::Dimension,
    statistics::with_interval,
};
use crate::{
    config::{Config, FORMAT, Layer, read_table, value},
    control::Control,
    error::Error,
    folders,
    registry::Registry,
    text,
};

const MAX_TRIALS: u64 = 10_000;
/// Trials are drawn this many at a time, however many cores there are, so that the result is the same.
const ROUND: usize = 8;
/// The seeds that a trial has had after each stage: its screen, its round, and the final.
const STAGES: [u64; 3] = [1, 3, 10];
const FINALISTS: usize = 3;
/// Far from the seeds that people use, so that those stay fresh for them.
const FIRST_SEED: u64 = 1_000_000;
const FIRST_CONFIRMING_SEED: u64 = 2_000_000;
/// Unless the user asks for another number.
pub const CONFIRMING_SEEDS: u64 = 20;
const START: &str = "start";
const CONFIRMATION: &str = "confirmation";
const BEST: &str = "best.toml";

/// What `search.toml` holds.
#[derive(Serialize, Deserialize)]
struct Plan {
    format: i64,
    trials: u64,
    confirming_seeds: Option<u64>,
    space: Vec<String>,
}

pub struct Search {
    pub folder: RunFolder,
    start: Config,
    trials: usize,
    confirming_seeds: Range<u64>,
    space: Vec<Dimension>,
}

struct Trial {
    number: usize,
    positions: Vec<f64>,
    /// Or why these settings cannot work together.
    arm: Result<Arm, Error>,
    /// One for each stage that it has had.
    merits: Vec<Merit>,
}

/// Best first: by how far they came, and then by how well they did there.
fn rank(trials: &mut [Trial]) {
    let standing = |trial: &Trial| (trial.merits.len(), trial.merits.last().copied());
    trials.sort_by(|a, b| standing(b).partial_cmp(&standing(a)).expect("no merit is NaN"));
}

impl Search {
    /// Checks the start and the ends of the space, and only then writes the folder. With nothing to
    /// `vary`, it searches the algorithm's own space.
    pub fn create(
        start: Config,
        vary: &[String],
        [trials, confirming_seeds]: [u64; 2],
        out: Option<&Path>,
    ) -> Result<(Self, Lock), Error> {
        SettingError::unless_in("--trials", trials, 1..=MAX_TRIALS)?;
        SettingError::unless_in("--seeds", confirming_seeds, 2..=MAX_TRIALS)?;
        SettingError::unless(
            start.common.eval.episodes > 0,
            "eval.episodes",
            "is 0, but a search needs test scores",
        )?;
        let space = if vary.is_empty() { start.algo.search_space()? } else { vary.into() };
        let check = |config: &Config| check(config, &Control::default());
        check(&start)?;
        for dimension in dimensions(&space, &start)? {
            let varied = |position| {
                start.with(&[Layer::new(
                    "--vary",
                    vec![(dimension.key.clone(), dimension.value(position))],
                )])
            };
            let ends =
                dimension.extremes().into_iter().map(varied).collect::<Result<Vec<_>, _>>()?;
            // One end may clash with a setting that the search changes too, but not all of them.
            ends.iter().map(check).reduce(Result::or).transpose()?;
        }
        let (folder, lock) =
            claim(out, &format!("tune-{}-{}", start.common.algo, start.env.short_name()))?;
        Arm::create(folder.file(START), &start)?;
        folder.write(
            folders::SEARCH,
            value::table(&Plan {
                format: FORMAT,
                trials,
                confirming_seeds: Some(confirming_seeds),
                space,
            })?
            .to_string()
            .as_bytes(),
        )?;
        Ok((Self::open(&start.registry, folder)?, lock))
    }

    pub fn open(registry: &Arc<Registry>, folder: RunFolder) -> Result<Self, Error> {
        let path = folder.file(folders::SEARCH);
        let plan: Plan =
            value::read(&read_table(&path)?).map_err(|error| error.within(path.display()))?;
        SettingError::unless_in("trials", plan.trials, 1..=MAX_TRIALS)?;
        let seeds = plan.confirming_seeds.unwrap_or(CONFIRMING_SEEDS);
        SettingError::unless_in("confirming_seeds", seeds, 2..=MAX_TRIALS)?;
        let start = Arm::open(registry, folder.file(START))?.config;
        Ok(Self {
            space: dimensions(&plan.space, &start)?,
            trials: plan.trials as usize,
            confirming_seeds: FIRST_CONFIRMING_SEED..FIRST_CONFIRMING_SEED + seeds,
            start,
            folder,
        })
    }

    /// The study of the winner against the start.
    pub fn confirmation(&self) -> Result<Study, Error> {
        let unfinished = |_| {
            Error::request("the search has no winner yet; `resume` goes on with it")
                .within(self.folder.path().display())
        };
        Study::open(
            &self.start.registry,
            RunFolder::open_marked(&self.folder.file(CONFIRMATION), &[folders::STUDY])
                .map_err(unfinished)?,
        )
    }

    fn settings(&self, positions: &[f64]) -> Vec<(String, toml::Value)> {
        self.space
            .iter()
            .zip(positions)
            .map(|(dimension, &at)| (dimension.key.clone(), dimension.value(at)))
            .collect()
    }

    /// The first round is drawn evenly.
    fn draw(
        &self,
        number: usize,
        ranked: &[Trial],
        stream: &mut Stream,
        control: &Control,
    ) -> Result<Trial, Error> {
        let suggest = |(index, dimension): (usize, &Dimension)| match ranked {
            [] => dimension.at(stream.random()),
            _ => dimension.suggest(ranked.iter().map(|trial| trial.positions[index]), stream),
        };
        let positions = Vec::from_iter(self.space.iter().enumerate().map(suggest));
        let config = self.start.with(&[Layer::new("--vary", self.settings(&positions))]);
        let arm = match config.and_then(|config| check(&config, control).map(|()| config)) {
            Ok(config) => Ok(Arm::create(self.folder.file(&format!("trial-{number}")), &config)?),
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => Err(error),
        };
        Ok(Trial { number, positions, arm, merits: Vec::new() })
    }

    /// With `force`, it replaces a result that the user has edited.
    pub fn run(&self, pool: Pool<'_>, force: bool, control: &Control) -> Result<Findings, Error> {
        let train = |runs: Vec<Replicate<'_>>, activity: &str| {
            let left = Vec::from_iter(runs.into_iter().filter(|run| !run.is_done()));
            let errors = pool(&left, activity)?;
            if control.is_stopped() {
                return Err(Error::Interrupted);
            }
            errors.into_iter().next().map_or(Ok(()), |error| Err(Error::Failed(error)))
        };
        let advance = |trials: &mut [Trial], stage: usize, activity: &str| {
            let seeds = FIRST_SEED..FIRST_SEED + STAGES[stage];
            let arms = trials.iter().filter_map(|trial| trial.arm.as_ref().ok());
            train(arms.flat_map(|arm| arm.runs(seeds.clone())).collect(), activity)?;
            for Trial { arm, merits, .. } in trials {
                merits.extend(arm.as_ref().ok().map(|arm| Merit::mean(arm.runs(seeds.clone()))));
            }
            Ok::<_, Error>(())
        };

        let (mut stream, mut ranked) =
            (self.start.common.seed.stream(Purpose::Exploration), Vec::<Trial>::new());
        while ranked.len() < self.trials {
            let numbers = ranked.len() + 1..=self.trials.min(ranked.len() + ROUND);
            let activity =
                format!("Trials {} to {} of {}", numbers.start(), numbers.end(), self.trials);
            let mut round = numbers
                .map(|number| self.draw(number, &ranked, &mut stream, control))
                .collect::<Result<Vec<_>, _>>()?;
            advance(&mut round, 0, &activity)?;

            // A trial whose first seed is in the worse half of all so far stops there.
            rank(&mut round);
            let screens = Vec::from_iter(
                ranked.iter().chain(&round).filter_map(|trial| trial.merits.first().copied()),
            );
            let is_promising = |own: &Merit| {
                2 * screens.iter().filter(|other| *other > own).count() < screens.len()
            };
            let promising = round
                .iter()
                .take_while(|trial| trial.merits.first().is_some_and(is_promising))
                .count();
            advance(&mut round[..promising], 1, &activity)?;
            ranked.extend(round);
            rank(&mut ranked);
            if let Some(merit) = ranked[0].merits.last() {
                control.note(format_args!(
                    "{activity}: the best so far is trial {}, at {}.",
                    ranked[0].number,
                    text::number(merit.score)
                ));
            }
        }
        let finalists =
            ranked.iter().take(FINALISTS).take_while(|trial| trial.merits.len() == 2).count();
        advance(&mut ranked[..finalists], 2, "The final")?;
        rank(&mut ranked);
        self.folder.write("trials.csv", &self.table(&ranked).csv())?;

        let winner = &ranked[0];
        let tuned = winner
            .arm
            .as_ref()
            .map_err(|error| Error::Failed(format!("no trial can work: {error}")))?;
        if winner.merits.iter().any(|merit| !merit.score.is_finite()) {
            return Err(Error::failed(
                "even the best trial diverged; search a space with lower learning rates",
            ));
        }
        let study = self.confirmation().or_else(|_| {
            let label = |name: &str, settings: Vec<_>| Label {
                name: name.into(),
                settings: settings.into_iter().collect(),
            };
            let arms = vec![
                (label("start", Vec::new()), self.start.with(&[])?),
                (label("tuned", self.settings(&winner.positions)), tuned.config.with(&[])?),
            ];
            Study::fill(
                self.folder.inner(CONFIRMATION),
                Kind::Study,
                arms,
                self.confirming_seeds.clone(),
            )
        })?;
        train(study.runs(), "Confirming")?;
        self.conclude(&study, winner, force)
    }

    fn table(&self, ranked: &[Trial]) -> Table {
        let keys = self.space.iter().map(|dimension| dimension.key.clone());
        let header = ["trial", "seeds", "score", "steps"]
            .map(String::from)
            .into_iter()
            .chain(keys)
            .chain(["error".into()]);
        let row = |trial: &Trial| {
            let seeds = trial.merits.len().checked_sub(1).map_or(0, |stage| STAGES[stage]);
            let merit = trial.merits.last().map(|merit| {
                [merit.score, -merit.negative_steps].map(|value| {
                    if value.is_finite() { (value + 0.0).to_string() } else { "failed".into() }
                })
            });
            let settings =
                self.settings(&trial.positions).into_iter().map(|(_, given)| value::brief(&given));
            let error = trial.arm.as_ref().err().map(Error::to_string).unwrap_or_default();
            [trial.number.to_string(), seeds.to_string()]
                .into_iter()
                .chain(merit.unwrap_or_default())
                .chain(settings)
                .chain([error])
                .collect()
        };
        Table {
            caption: String::new(),
            header: header.collect(),
            rows: ranked.iter().map(row).collect(),
        }
    }

    fn conclude(&self, study: &Study, winner: &Trial, force: bool) -> Result<Findings, Error> {
        let results = Results::of(study)?;
        results.store()?;
        let [start, tuned] = [0, 1].map(|index| &study.arms[index].1);
        let chance = Merit::improvement([tuned, start].map(|arm| arm.runs(study.seeds.clone())));
        let is_confirmed =
            chance.and_then(|chance| chance.interval).is_some_and(|[low, _]| low > 0.5);
        let chosen = &if is_confirmed { tuned } else { start }.config;
        let path = self.folder.file(BEST);
        let is_intact = |stored: Config| stored.to_toml() == chosen.to_toml();
        let is_edited =
            path.exists() && !Config::stored(&chosen.registry, &path).is_ok_and(is_intact);
        if force || !path.exists() {
            store(chosen, self.folder.path(), BEST)?;
        }

        let (best, settings) =
            (self.folder.file(BEST).display().to_string(), &study.arms[1].0.settings);
        let listed =
            settings.iter().map(|(key, given)| format!("  {key} = {}\n", value::brief(given)));
        let held = if is_edited && !force {
            "other settings than this search would write, and is left as it is; `resume --force` replaces it"
        } else if is_confirmed {
            "the tuned settings"
        } else {
            "the starting settings, since the winner is not shown to be better"
        };
        let figure = with_interval(chance, |value| format!("{value:.2}"));
        let lines = [
            (
                "Merit",
                format!(
                    "by score up to solved, and then by fewer steps, the probability of improvement is {figure}"
                ),
            ),
            ("Best", format!("{best} holds {held}")),
            ("Report", study.folder.file(RunFolder::REPORT).display().to_string()),
            (
                "Next",
                self.start
                    .registry
                    .command(&format!("train {} --config", self.start.common.algo), &best),
            ),
        ];
        let prose = format!(
            "Trial {} of {} won:\n{}\nAgainst the start, on {} fresh seeds:\n{}\n{}",
            winner.number,
            self.trials,
            String::from_iter(listed),
            study.seeds.clone().count(),
            results.prose(),
            text::labelled(&lines)
        );
        let json = json!({
            "search": self.folder.path().display().to_string(), "config": best, "trials": self.trials,
            "winner": winner.number, "settings": settings, "confirmed": is_confirmed, "improvement": chance, "confirmation": results.json(),
        });
        Ok(Findings { folder: self.folder.path().into(), json, prose })
    }
}

fn dimensions(space: &[String], start: &Config) -> Result<Vec<Dimension>, Error> {
    let (settings, mut dimensions) = (value::flatten(&start.portable()), Vec::<Dimension>::new());
    for text in space {
        let dimension = Dimension::parse(text, &settings)?;
        if dimensions.iter().any(|other| other.key == dimension.key) {
            return Err(Error::Request(format!(
                "`{}` is varied twice; give all its values at once",
                dimension.key
            )));
        }
        dimensions.push(dimension);
    }
    Ok(dimensions)
}
