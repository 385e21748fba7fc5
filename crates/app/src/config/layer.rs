//! One source of settings: a preset, a file, or flags.

use std::path::{Path, PathBuf};

use bellows_envs::LakeMap;
use bellows_runs::read_limited;
use toml::{Table, Value};

use super::{
    kwargs,
    merge::{RoundTrip, merged},
    shared::FORMAT,
    value,
};
use crate::{catalog::AlgoEntry, environment::Environment, error::Error, migration};

const MAX_FILE_MIB: u64 = 1;
const MAX_MAP_MIB: u64 = 4;
/// A layer that sets one of such a pair lifts the other. Someone who asks for 5,000 episodes does
/// not mean "or the preset's steps, if sooner".
const BUDGETS: [&str; 2] = ["steps", "episodes"];
const INTERVALS: [&str; 2] = ["eval.every", "eval.every_episodes"];
/// A layer that asks for an amount of validation or of testing lifts the bound on its cost.
const BOUNDS: [(&str, &[&str]); 2] = [
    (
        "eval.share",
        &["eval.every", "eval.every_episodes", "eval.screen_episodes", "eval.confirm_episodes"],
    ),
    ("eval.test_share", &["eval.episodes"]),
];

/// Settings under their dotted names, and where they came from, for messages.
#[derive(Clone)]
pub struct Layer {
    origin: String,
    settings: Vec<(String, Value)>,
    /// What its paths are relative to.
    folder: PathBuf,
}

/// The text of a file that a person may have written.
fn read_text(path: &Path, mebibytes: u64) -> Result<String, Error> {
    let wrong = |problem: String| Error::Request(problem).within(path.display());
    let bytes =
        read_limited(path, mebibytes).map_err(|error| wrong(format!("cannot read it: {error}")))?;
    String::from_utf8(bytes).map_err(|_| wrong("this is not UTF-8 text; save it as UTF-8".into()))
}

/// A TOML file that is not from a newer Bellows.
pub fn read_table(path: &Path) -> Result<Table, Error> {
    let wrong = |problem: String| Error::Request(problem).within(path.display());
    let table: Table = (read_text(path, MAX_FILE_MIB)?.parse())
        .map_err(|error| wrong(format!("{error}").trim_end().into()))?;
    match table.get("format").and_then(Value::as_integer) {
        Some(format) if format > FORMAT => Err(wrong(format!(
            "format {format} is from a newer Bellows; this one reads format {FORMAT}"
        ))),
        _ => Ok(table),
    }
}

impl Layer {
    pub fn new(origin: impl ToString, settings: Vec<(String, Value)>) -> Self {
        Self { origin: origin.to_string(), settings, folder: PathBuf::new() }
    }

    /// Settings that stand in the file at `path`.
    pub fn in_file(path: &Path, settings: &Table) -> Self {
        let folder = path.parent().map(PathBuf::from).unwrap_or_default();
        Self { folder, ..Self::new(path.display(), value::flatten(settings)) }
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let mut table = read_table(path)?;
        migration::settings(&mut table);
        Ok(Self::in_file(path, &table))
    }

    pub fn from_set(pairs: &[String]) -> Result<Self, Error> {
        let settings = pairs.iter().map(|pair| match pair.split_once('=') {
            Some((key, text)) => Ok((key.trim().to_owned(), value::parse_for(key.trim(), text))),
            None => Err(Error::request(format_args!(
                "--set takes KEY=VALUE, such as gamma=0.9, not `{pair}`"
            ))),
        });
        Ok(Self::new("--set", settings.collect::<Result<_, _>>()?))
    }

    /// Exactly this budget, if either is given.
    pub fn budget(steps: Option<u64>, episodes: Option<u64>) -> Self {
        let given = [
            ("steps", steps.map(value::count)),
            ("episodes", episodes.map(value::count)),
            ("eval.stop_at", steps.or(episodes).map(|_| f64::INFINITY.into())),
        ];
        Self::new(
            "the flags",
            given.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect(),
        )
    }

    pub fn settings(&self) -> &[(String, Value)] {
        &self.settings
    }

    /// Those of its settings whose key is `wanted`.
    pub fn only(&self, wanted: impl Fn(&str) -> bool) -> Self {
        let mut layer = self.clone();
        layer.settings.retain(|(key, _)| wanted(key));
        layer
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.settings.iter().rfind(|(own, _)| own == key).map(|(_, value)| value)
    }

    /// `table` with these settings laid over it.
    pub fn laid_over(
        &self,
        table: &Table,
        round_trip: RoundTrip<'_>,
        algo: &AlgoEntry,
        env: &Environment,
    ) -> Result<Table, Error> {
        let lay = || {
            let named = self.get("algo").and_then(Value::as_str).unwrap_or(algo.name);
            if !algo.is_named(named) {
                return Err(Error::Request(format!(
                    "these settings are for {named}, not {}",
                    algo.name
                )));
            }
            let is_set = |key: &&str| self.get(key).and_then(value::whole) > Some(0);
            let lifted = [
                BUDGETS.iter().any(is_set).then_some(BUDGETS),
                INTERVALS.iter().any(|key| self.get(key).is_some()).then_some(INTERVALS),
            ];
            let mut changes = Vec::from_iter(
                lifted.into_iter().flatten().flatten().map(|key| (key.into(), 0.into())),
            );
            let unbounded =
                BOUNDS.iter().filter(|(_, keys)| keys.iter().any(|key| self.get(key).is_some()));
            changes.extend(
                self.get("eval.confirm_episodes").map(|_| ("eval.confirm_steps".into(), 0.into())),
            );
            // A bar that was chosen for one goal may be out of reach under another.
            let moves_goal =
                ["eval.stop_at", "env.step_limit"].iter().any(|key| self.get(key).is_some());
            changes
                .extend(moves_goal.then(|| ("eval.confirm_from".into(), f64::NEG_INFINITY.into())));
            changes.extend(unbounded.map(|&(bound, _)| (bound.into(), f64::INFINITY.into())));
            for (key, given) in &self.settings {
                let option = if kwargs::is_argument(key) {
                    Some("kwargs")
                } else {
                    key.strip_prefix("env.")
                };
                if option.is_some_and(|option| env.lacks(option)) {
                    return Err(Error::Request(format!("`{key}` does not apply to {}", env.id())));
                }
                changes.push((key.clone(), self.follow_path(key, given)?));
            }
            merged(table, &changes, round_trip)
        };
        lay().map_err(|error| error.within(&self.origin))
    }

    /// A map becomes its rows, so that a run needs no other file. A policy's path becomes whole.
    fn follow_path(&self, key: &str, given: &Value) -> Result<Value, Error> {
        let rows = |text: &str| {
            LakeMap::parse(text).map(|map| map.to_string().into()).map_err(Error::request)
        };
        match (key, given.as_str().unwrap_or_default()) {
            (_, "") => Ok(given.clone()),
            ("env.map", text) if text.contains('\n') => {
                rows(text).map_err(|error| error.within("`env.map`"))
            }
            ("env.map", path) => {
                let path = self.folder.join(path);
                rows(&read_text(&path, MAX_MAP_MIB)?).map_err(|error| error.within(path.display()))
            }
            ("init", path) => Ok(self.folder.join(path).to_string_lossy().as_ref().into()),
            _ => Ok(given.clone()),
        }
    }
}
