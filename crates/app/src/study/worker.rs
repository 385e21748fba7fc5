//! The process that trains a study's runs, here or on a node of a cluster.

use std::{io, path::Path, sync::atomic::Ordering, time::Duration};

use bellows_runs::{FolderError, RunFolder};

use super::{Arm, Run, Study};
use crate::{
    config::{Layer, value},
    control::Control,
    error::Error,
    run::{self, Audience, Outcome},
};

/// Trains one run. The study stops it by closing its standard input, as the study's death does too.
pub fn work(arm: &Path, seed: u64) -> Result<(), Error> {
    let control = Control::by_signals()?;
    let tether = control.stop.clone();
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        tether.store(true, Ordering::Relaxed);
    });
    finish(Run { arm: &Arm::open(arm.into())?, seed }, &control)
}

/// Trains every `count`th run of a study, from the one at `index`.
pub fn task(study: &Path, index: usize, count: usize) -> Result<(), Error> {
    let control = Control::by_signals()?;
    let study = Study::open(RunFolder::open_marked(study, &[Study::FILE])?)?;
    let mut outcome = Ok(());
    for run in study.runs().into_iter().skip(index).step_by(count) {
        match finish(run, &control) {
            Err(Error::Interrupted) => return Err(Error::Interrupted),
            Err(error) => outcome = outcome.and(Err(error.within(run.path().display()))),
            Ok(()) => {}
        }
    }
    outcome
}

/// Starts `run` or goes on with it. If another process has it, that one comes first.
fn finish(run: Run<'_>, control: &Control) -> Result<(), Error> {
    let config = run
        .arm
        .config
        .with(&[Layer::new("the study", vec![("seed".into(), value::count(run.seed))])])?;
    let claim = || match RunFolder::open(&run.path()) {
        Ok(folder) => Ok(folder.lock().map(|lock| (folder, lock))),
        Err(_) => config
            .store(RunFolder::CONFIG, |contents| Ok(RunFolder::create_at(&run.path(), contents))),
    };
    let (folder, lock) = loop {
        if control.is_stopped() {
            return Err(Error::Interrupted);
        }
        match claim()? {
            Err(FolderError::Busy(_)) => std::thread::sleep(Duration::from_millis(100)),
            claimed => break claimed?,
        }
    };
    if run.is_done() {
        return Ok(());
    }
    match run::resume(&config, &folder, &lock, Audience::Study, control) {
        // A run that diverged is a result.
        Err(_) if run.result().is_some_and(|summary| summary.ending == Outcome::Failed) => Ok(()),
        Ok(summary) if !summary.is_final(&config) => Err(Error::Interrupted),
        outcome => outcome.map(drop),
    }
}
