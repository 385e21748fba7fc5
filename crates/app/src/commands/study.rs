//! `bellows study`.

use std::sync::atomic::Ordering;

use bellows_runs::Lock;

use crate::{
    cli::{StudyArguments, Workforce},
    config::Request,
    control::Control,
    display::text,
    error::Error,
    study::{self, Kind, Results, Study, pool, slurm},
};

pub fn run(arguments: &StudyArguments) -> Result<(), Error> {
    if arguments.run.set.iter().any(|pair| pair.split('=').next().map(str::trim) == Some("seed")) {
        return Err(Error::request("seeds are given with --seeds, not --set"));
    }
    let request = Request::new(arguments.algo.as_deref(), &arguments.run)?;
    let arms = study::arms(&request, arguments.arms.as_deref(), &arguments.vary)?;
    slurm::check(&arguments.workforce)?;
    let (study, lock) =
        Study::create(Kind::Study, arms, arguments.seeds.clone(), arguments.run.out.as_deref())?;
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
    let (stop, folder) = (Control::by_signals()?.stop, study.folder.path().display().to_string());
    let (runs, resume) = (study.runs(), text::command("resume", &folder));
    let left = Vec::from_iter(runs.iter().filter(|run| !run.is_done()).copied());
    text::note(format_args!(
        "Study {folder}: {} of {} runs to train.",
        text::count(left.len() as u64),
        text::count(runs.len() as u64)
    ));

    let mut errors = Vec::new();
    if workforce.slurm && !left.is_empty() {
        let job = slurm::submit(study, workforce)?;
        let status = format!(
            "Slurm job {} goes on. {} shows which runs are done, and writes the results.",
            job.id,
            text::command("report", &folder)
        );
        if workforce.no_wait {
            return if json {
                text::json(&serde_json::json!({ "study": folder, "job": job.id }))
            } else {
                text::result(status)
            };
        }
        job.wait(&left, &stop);
        if stop.load(Ordering::Relaxed) {
            text::note(status);
            return Err(Error::Interrupted);
        }
        errors.push(format!("Slurm's logs are in {}", study.folder.file(slurm::LOGS).display()));
    } else {
        errors = pool::train(&left, workforce.jobs.or(threads), "Training", &stop)?;
    }
    if stop.load(Ordering::Relaxed) {
        text::note(format_args!("Stopped and saved. {resume} goes on."));
        return Err(Error::Interrupted);
    }

    let results = Results::of(study)?;
    results.store()?;
    if json {
        text::json(&results.json())
    } else {
        text::result(results.prose() + "\n" + &results.places())
    }?;
    match results.unfinished() {
        0 => Ok(()),
        count => {
            let error = Error::Failed(format!("{} runs did not finish", text::count(count as u64)));
            Err(errors
                .into_iter()
                .take(1)
                .fold(error, Error::followed_by)
                .followed_by(format_args!("{resume} tries them again.")))
        }
    }
}
