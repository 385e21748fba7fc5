//! `bellows resume`.

use bellows_runs::checkpoint;

use super::{study, train, tune};
use crate::{
    cli::ResumeArguments,
    config::{Config, Layer},
    display::text,
    error::Error,
    run::{self, Summary},
    study::{Arm, Search, Study},
};

pub fn run(arguments: &ResumeArguments) -> Result<(), Error> {
    let folder = super::open_any(&arguments.run)?;
    let ResumeArguments { steps, episodes, backend, output, ref workforce, .. } = *arguments;
    let backend = Vec::from_iter(backend.map(|backend| ("backend".into(), backend.name().into())));
    let changes = [Layer::budget(steps, episodes), Layer::new("--backend", backend)];

    if folder.file(Study::FILE).exists() {
        let lock = folder.lock()?;
        let mut opened = Study::open(folder)?;
        opened.change(&changes)?;
        return study::carry_out(&opened, &lock, workforce, arguments.threads, output.json);
    } else if workforce.slurm {
        return Err(Error::request("--slurm is for studies, and this is not one"));
    } else if folder.file(Search::FILE).exists() {
        if steps.or(episodes).is_some() {
            return Err(Error::request("a search keeps its budget; start another with `tune`"));
        }
        let lock = folder.lock()?;
        return tune::carry_out(
            &Search::open(folder)?,
            &lock,
            workforce.jobs.or(arguments.threads),
            arguments.force,
            output.json,
        );
    }

    if steps.or(episodes).is_some() && folder.file("..").join(Arm::FILE).exists() {
        let problem = "it is one seed of a study, whose seeds share a budget; resume the study, or a copy of this folder";
        return Err(Error::request(problem).within(folder.path().display()));
    }
    let config = Config::of(&folder)?.with(&changes)?;
    let control = super::control(arguments.threads, config.common.backend)?;
    let can_go_on = checkpoint::FILES.iter().any(|name| folder.file(name).exists());
    let finished = Summary::read(&folder).filter(|summary| summary.is_final(&config));
    let summary = match finished {
        Some(summary) if !can_go_on || run::has_sound_policies(&folder) => {
            let advice = if can_go_on { " A larger --steps or --episodes trains on." } else { "" };
            text::note(format_args!(
                "{} has already finished, at {} steps and {} episodes, so nothing changed.{advice}",
                folder.path().display(),
                text::count(summary.steps),
                text::count(summary.episodes)
            ));
            summary
        }
        _ => {
            if finished.is_some() {
                text::note(
                    "A policy file is missing or damaged, so it is written again from the checkpoint.",
                );
            }
            run::resume(&config, &folder, &folder.lock()?, train::audience(output), &control)?
        }
    };
    train::conclude(&folder, &config, &summary, output)
}
