//! The process that trains a study's runs, here or on a node of a cluster.

use std::sync::Arc;
use std::{io, path::Path, sync::atomic::Ordering};

use bellows_runs::RunFolder;

use crate::{
    cli::signals,
    error::Error,
    folders,
    registry::Registry,
    study::{Arm, Replicate, Study},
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

/// Trains every `count`th run of a study, from the one at `index`.
pub fn task(
    registry: &Arc<Registry>,
    study: &Path,
    index: usize,
    count: usize,
) -> Result<(), Error> {
    let control = signals::control()?;
    let study = Study::open(registry, RunFolder::open_marked(study, &[folders::STUDY])?)?;
    let mut outcome = Ok(());
    for run in study.runs().into_iter().skip(index).step_by(count) {
        match run.finish(&control) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => outcome = outcome.and(Err(error.within(run.path().display()))),
            Ok(()) => {}
        }
    }
    outcome
}
