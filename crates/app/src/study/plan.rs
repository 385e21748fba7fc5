//! A study's folder: its arms and its seeds.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use bellows_models::Backend;
use bellows_runs::{Lock, RunFolder};
use serde::{Deserialize, Serialize};

use super::arm::{Arm, Label, Replicate, check, store};
use crate::{
    config::{Config, FORMAT, Layer, read_table, value},
    control::Control,
    error::Error,
    folders,
    registry::Registry,
    run, text,
};

const MAX_RUNS: u64 = 1_000_000;
pub(super) const MAX_ARMS: usize = 256;

/// What its results are set against.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Each other.
    Study,
    /// The figures of the lab reports.
    Lab,
}

/// Where its runs will be trained.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Here,
    /// Its nodes may have a GPU that this machine lacks.
    Cluster,
}

/// What `study.toml` holds.
#[derive(Serialize, Deserialize)]
struct Plan {
    format: i64,
    kind: Kind,
    seeds: Range<u64>,
    arms: Vec<Label>,
}

pub struct Study {
    pub folder: RunFolder,
    pub kind: Kind,
    pub seeds: Range<u64>,
    pub arms: Vec<(Label, Arm)>,
}

/// The folder `out`, or else a new one under `runs/`.
pub(super) fn claim(out: Option<&Path>, label: &str) -> Result<(RunFolder, Lock), Error> {
    Ok(out.map_or_else(|| RunFolder::create(label, &[]), |path| RunFolder::create_at(path, &[]))?)
}

impl Study {
    /// Checks every arm, and only then writes the folder.
    pub fn create(
        (kind, place): (Kind, Place),
        arms: Vec<(Label, Config)>,
        seeds: Range<u64>,
        out: Option<&Path>,
    ) -> Result<(Self, Lock), Error> {
        check_size(arms.len(), &seeds)?;
        for (label, config) in &arms {
            let is_remote = place == Place::Cluster && config.common.backend.is_built();
            let stand_in = is_remote.then(|| ("backend".into(), Backend::cpu().name().into()));
            check(
                &config.with(&[Layer::new("the check", Vec::from_iter(stand_in))])?,
                &Control::default(),
            )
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

    pub(super) fn fill(
        folder: RunFolder,
        kind: Kind,
        arms: Vec<(Label, Config)>,
        seeds: Range<u64>,
    ) -> Result<Self, Error> {
        for (index, (_, config)) in arms.iter().enumerate() {
            store(config, &arm_folder(&folder, index), folders::ARM)?;
        }
        let registry = Arc::clone(&arms[0].1.registry);
        let plan = Plan {
            format: FORMAT,
            kind,
            seeds,
            arms: arms.into_iter().map(|(label, _)| label).collect(),
        };
        folder.write(folders::STUDY, value::table(&plan)?.to_string().as_bytes())?;
        Self::open(&registry, folder)
    }

    pub fn open(registry: &Arc<Registry>, folder: RunFolder) -> Result<Self, Error> {
        let path = folder.file(folders::STUDY);
        let within = |error: Error| error.within(path.display());
        let Plan { kind, seeds, arms, .. } = value::read(&read_table(&path)?).map_err(within)?;
        check_size(arms.len(), &seeds).map_err(within)?;
        let open = |(index, label)| Ok((label, Arm::open(registry, arm_folder(&folder, index))?));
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

    /// The runs that still need work.
    pub fn left(&self) -> Vec<Replicate<'_>> {
        self.runs().into_iter().filter(|run| !run.is_done()).collect()
    }

    pub fn registry(&self) -> &Arc<Registry> {
        &self.arms[0].1.config.registry
    }

    /// Seed by seed, so that a study that is cut short has about as much of each arm.
    pub fn runs(&self) -> Vec<Replicate<'_>> {
        self.seeds
            .clone()
            .flat_map(|seed| self.arms.iter().map(move |(_, arm)| Replicate { arm, seed }))
            .collect()
    }
}

fn arm_folder(study: &RunFolder, index: usize) -> PathBuf {
    study.file(&format!("arm-{}", index + 1))
}

pub(super) fn check_size(arms: usize, seeds: &Range<u64>) -> Result<(), Error> {
    let runs = seeds.end.saturating_sub(seeds.start).saturating_mul(arms as u64);
    if (1..=MAX_ARMS).contains(&arms) && (1..=MAX_RUNS).contains(&runs) {
        return Ok(());
    }
    Err(Error::Request(format!(
        "a study has 1 to {MAX_ARMS} arms and 1 to {} runs in all",
        text::count(MAX_RUNS)
    )))
}
