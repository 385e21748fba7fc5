//! `bellows study`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bellows_runs::Lock;

use crate::{
    cli::{
        arguments::{StudyArguments, Workforce},
        print, signals,
        workers::{pool, slurm},
    },
    error::Error,
    registry::Registry,
    study::{self, Kind, Place, Results, Study},
    text,
};

pub fn run(registry: &Arc<Registry>, arguments: &StudyArguments) -> Result<(), Error> {
    if arguments.run.set.iter().any(|pair| pair.split('=').next().map(str::trim) == Some("seed")) {
        return Err(Error::request("seeds are given with --seeds, not --set"));
    }
    let request = arguments.run.request(registry, arguments.algo.as_deref())?;
    let arms = study::arms(&request, arguments.arms.as_deref(), &arguments.vary)?;
    slurm::check(&arguments.workforce)?;
    let kind = (Kind::Study, if arguments.workforce.slurm { Place::Cluster } else { Place::Here });
    let (study, lock) =
        Study::create(kind, arms, arguments.seeds.clone(), arguments.run.out.as_deref())?;
    carry_out(&study, &lock, &arguments.workforce, arguments.run.threads, arguments.run.output.json)
}

/// Trains what is left of `study`, and then stores and prints its results.
pub fn carry_out(
    study: &Study,
    _: &Lock,
    workforce: &Workforce,
    threads: Option<u64>,
    json: bool,
) -> Result<(), Error> {
    let (stop, folder) = (signals::control()?.stop, study.folder.path().display().to_string());
    let (runs, left, registry) = (study.runs(), study.left(), study.registry());
    let resume = registry.command("resume", &folder);
    print::note(format_args!(
        "Study {folder}: {} of {} runs to train.",
        text::count(left.len() as u64),
        text::count(runs.len() as u64)
    ));

    let mut errors = Vec::new();
    if slurm::is_wanted(study, workforce) && !left.is_empty() {
        let job = slurm::submit(study, workforce)?;
        let status = format!(
            "Slurm job {} goes on. {} shows which runs are done, and writes the results.",
            job.id(),
            registry.command("report", &folder)
        );
        if workforce.no_wait {
            return if json {
                print::json(&serde_json::json!({ "study": folder, "job": job.id() }))
            } else {
                print::result(status)
            };
        }
        job.wait(&left, &stop);
        if stop.load(Ordering::Relaxed) {
            print::note(status);
            return Err(Error::Interrupted);
        }
        errors.push(format!("Slurm's logs are in {}", study.folder.file(slurm::LOGS).display()));
    } else {
        errors = pool::train(&left, workforce.jobs.or(threads), "Training", &stop)?;
    }
    if stop.load(Ordering::Relaxed) {
        print::note(format_args!("Stopped and saved. {resume} goes on."));
        return Err(Error::Interrupted);
    }

    let results = Results::of(study)?;
    results.store()?;
    let findings = results.findings();
    if json { print::json(&findings.json) } else { print::result(findings) }?;
    results.check_finished(errors)
}
