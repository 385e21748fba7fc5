//! The process that trains a study's runs, here or on a node of a cluster.

use std::sync::Arc;
use std::{io, path::Path, sync::atomic::Ordering};

use bellows_runs::RunFolder;

use crate::{
    cli::signals,
    error::Error,
    folders,
    registry::Registry,
    study::{Arm, Replicate, Study, threads},
};

/// Trains one run. The study stops it by closing its standard input, as the study's death does too.
pub fn work(registry: &Arc<Registry>, arm: &Path, seed: u64) -> Result<(), Error> {
    let control = signals::control()?;
    let tether = control.stop.clone();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        tether.store(true, Ordering::Relaxed);
    });
    Replicate { arm: &Arm::open(registry, arm.into())?, seed }.finish(&control)
}

/// Trains every `count`th run of a study, from the one at `index`, on the cores that Slurm gave it.
pub fn task(
    registry: &Arc<Registry>,
    study: &Path,
    index: usize,
    count: usize,
) -> Result<(), Error> {
    let cores = std::env::var("SLURM_CPUS_ON_NODE").ok().and_then(|cores| cores.parse().ok());
    let control = signals::control()?.with_cores(cores);
    let study = Study::open(registry, RunFolder::open_marked(study, &[folders::STUDY])?)?;
    let runs = study.runs().into_iter().skip(index).step_by(count);
    let runs = Vec::from_iter(runs.filter(|run| !run.is_done()));
    let [own, cores] = [runs.len(), control.cores()];
    control.note(format_args!("Runs to train: {own}. Cores: {cores}."));
    let errors = threads::train(&runs, &control);
    match errors.is_empty() {
        _ if control.is_stopped() => Err(Error::Interrupted),
        true => Ok(()),
        false => Err(Error::failed(errors.join("\n"))),
    }
}
