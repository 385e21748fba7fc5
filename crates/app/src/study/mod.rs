//! Many runs: a study's folder, who trains its runs, and what they show together.

mod arms;
pub mod lab;
mod merit;
pub mod pool;
mod progress;
mod results;
mod search;
pub mod slurm;
mod space;
mod statistics;
pub mod worker;

use std::{
    fs,
    ops::Range,
    path::{Path, PathBuf},
};

use bellows_runs::{Lock, RunFolder, failed, write_whole};
use serde::{Deserialize, Serialize};
use toml::Table;

pub use self::{arms::arms, results::Results, search::Search};
use crate::{
    config::{Config, FORMAT, Layer, read_table, value},
    control::Control,
    display::text,
    error::Error,
    run::{self, Outcome, Summary},
};

const MAX_RUNS: u64 = 1_000_000;
const MAX_ARMS: usize = 256;

/// What its results are set against.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Each other.
    Study,
    /// The figures of the lab reports.
    Lab,
}

/// What `study.toml` holds.
#[derive(Serialize, Deserialize)]
struct Plan {
    format: i64,
    kind: Kind,
    seeds: Range<u64>,
    arms: Vec<Label>,
}

/// What sets an arm apart.
#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub name: String,
    /// By their dotted names.
    pub settings: Table,
}

/// Settings in a folder, which holds a run's folder for each seed.
pub struct Arm {
    pub folder: PathBuf,
    pub config: Config,
}

/// One seed of an arm.
#[derive(Clone, Copy)]
pub struct Run<'a> {
    pub arm: &'a Arm,
    pub seed: u64,
}

pub struct Study {
    pub folder: RunFolder,
    pub kind: Kind,
    pub seeds: Range<u64>,
    pub arms: Vec<(Label, Arm)>,
}

impl Arm {
    pub const FILE: &str = "settings.toml";

    fn create(folder: PathBuf, config: &Config) -> Result<Self, Error> {
        store(config, &folder, Self::FILE)?;
        Self::open(folder)
    }

    pub fn open(folder: PathBuf) -> Result<Self, Error> {
        Ok(Self { config: Config::stored(&folder.join(Self::FILE))?, folder })
    }

    pub fn runs(&self, seeds: Range<u64>) -> impl Iterator<Item = Run<'_>> {
        seeds.map(|seed| Run { arm: self, seed })
    }
}

/// Writes `config` as the file `name` in `folder`, with all that it needs.
fn store(config: &Config, folder: &Path, name: &str) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(|error| failed("create", folder, error))?;
    config.store(name, |contents| {
        Ok(contents.iter().try_for_each(|(name, bytes)| write_whole(&folder.join(name), bytes))?)
    })
}

/// Refuses settings that `train` would refuse.
fn check(config: &Config, control: &Control) -> Result<(), Error> {
    run::Prepared::new(config, control).map(drop)
}

/// The folder `out`, or else a new one under `runs/`.
fn claim(out: Option<&Path>, label: &str) -> Result<(RunFolder, Lock), Error> {
    Ok(out.map_or_else(|| RunFolder::create(label, &[]), |path| RunFolder::create_at(path, &[]))?)
}

impl Run<'_> {
    pub fn path(&self) -> PathBuf {
        self.arm.folder.join(format!("seed-{}", self.seed))
    }

    /// Its summary, once it has finished or has failed for good.
    pub fn result(&self) -> Option<Summary> {
        let summary = Summary::read(&RunFolder::open(&self.path()).ok()?)?;
        (summary.ending == Outcome::Failed || summary.is_final(&self.arm.config)).then_some(summary)
    }

    /// Whether it needs no more work, not even a policy file written again.
    pub fn is_done(&self) -> bool {
        let is_whole =
            || RunFolder::open(&self.path()).is_ok_and(|folder| run::has_sound_policies(&folder));
        self.result().is_some_and(|summary| summary.ending == Outcome::Failed || is_whole())
    }
}

impl Study {
    pub const FILE: &str = "study.toml";

    /// Checks every arm, and only then writes the folder.
    pub fn create(
        kind: Kind,
        arms: Vec<(Label, Config)>,
        seeds: Range<u64>,
        out: Option<&Path>,
    ) -> Result<(Self, Lock), Error> {
        check_size(arms.len(), &seeds)?;
        for (label, config) in &arms {
            check(config, &Control::default())
                .map_err(|error| if arms.len() > 1 { error.within(&label.name) } else { error })?;
        }
        let first = &arms[0].1;
        let name = match kind {
            Kind::Lab => "reproduce".into(),
            Kind::Study => format!("study-{}-{}", first.common.algo, first.env.short_name()),
        };
        let (folder, lock) = claim(out, &name)?;
        Ok((Self::fill(folder, kind, arms, seeds)?, lock))
    }

    fn fill(
        folder: RunFolder,
        kind: Kind,
        arms: Vec<(Label, Config)>,
        seeds: Range<u64>,
    ) -> Result<Self, Error> {
        for (index, (_, config)) in arms.iter().enumerate() {
            store(config, &arm_folder(&folder, index), Arm::FILE)?;
        }
        let plan = Plan {
            format: FORMAT,
            kind,
            seeds,
            arms: arms.into_iter().map(|(label, _)| label).collect(),
        };
        folder.write(Self::FILE, value::table(&plan).to_string().as_bytes())?;
        Self::open(folder)
    }

    pub fn open(folder: RunFolder) -> Result<Self, Error> {
        let path = folder.file(Self::FILE);
        let within = |error: Error| error.within(path.display());
        let Plan { kind, seeds, arms, .. } = value::read(&read_table(&path)?).map_err(within)?;
        check_size(arms.len(), &seeds).map_err(within)?;
        let open = |(index, label)| Ok((label, Arm::open(arm_folder(&folder, index))?));
        let arms = arms.into_iter().enumerate().map(open).collect::<Result<_, Error>>()?;
        Ok(Self { folder, kind, seeds, arms })
    }

    /// Lays `changes`, such as a larger budget, over every arm.
    pub fn change(&mut self, changes: &[Layer]) -> Result<(), Error> {
        let changed = self
            .arms
            .iter()
            .map(|(_, arm)| arm.config.with(changes))
            .collect::<Result<Vec<_>, _>>()?;
        for ((_, arm), config) in self.arms.iter().zip(&changed) {
            for summary in arm.runs(self.seeds.clone()).filter_map(|run| run.result()) {
                run::check_budget(config, summary.steps, summary.episodes)
                    .map_err(|error| error.within(&summary.run))?;
            }
        }
        for ((_, arm), config) in self.arms.iter_mut().zip(changed) {
            if config.to_toml() != arm.config.to_toml() {
                *arm = Arm::create(arm.folder.clone(), &config)?;
            }
        }
        Ok(())
    }

    /// Seed by seed, so that a study that is cut short has about as much of each arm.
    pub fn runs(&self) -> Vec<Run<'_>> {
        self.seeds
            .clone()
            .flat_map(|seed| self.arms.iter().map(move |(_, arm)| Run { arm, seed }))
            .collect()
    }
}

fn arm_folder(study: &RunFolder, index: usize) -> PathBuf {
    study.file(&format!("arm-{}", index + 1))
}

fn check_size(arms: usize, seeds: &Range<u64>) -> Result<(), Error> {
    let runs = seeds.end.saturating_sub(seeds.start).saturating_mul(arms as u64);
    if (1..=MAX_ARMS).contains(&arms) && (1..=MAX_RUNS).contains(&runs) {
        return Ok(());
    }
    Err(Error::Request(format!(
        "a study has 1 to {MAX_ARMS} arms and 1 to {} runs in all",
        text::count(MAX_RUNS)
    )))
}
