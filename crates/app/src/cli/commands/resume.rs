//! `bellows resume`.

use std::sync::Arc;

use super::{study, train, tune};
use crate::{
    cli::arguments::ResumeArguments,
    config::{Config, Layer},
    error::Error,
    folders,
    registry::Registry,
    run,
    study::{Search, Study},
};

pub fn run(registry: &Arc<Registry>, arguments: &ResumeArguments) -> Result<(), Error> {
    let folder = folders::open_any(&arguments.run)?;
    let ResumeArguments { steps, episodes, backend, output, ref workforce, .. } = *arguments;
    let backend = Vec::from_iter(backend.map(|backend| ("backend".into(), backend.name().into())));
    let changes = [Layer::budget(steps, episodes), Layer::new("--backend", backend)];

    if folder.file(folders::STUDY).exists() {
        let lock = folder.lock()?;
        let mut opened = Study::open(registry, folder)?;
        opened.change(&changes)?;
        return study::carry_out(&opened, &lock, workforce, arguments.threads, output.json);
    } else if workforce.slurm {
        return Err(Error::request("--slurm is for studies, and this is not one"));
    } else if folder.file(folders::SEARCH).exists() {
        if steps.or(episodes).is_some() {
            return Err(Error::request("a search keeps its budget; start another with `tune`"));
        }
        let lock = folder.lock()?;
        return tune::carry_out(
            registry,
            &Search::open(registry, folder)?,
            &lock,
            workforce.jobs.or(arguments.threads),
            arguments.force,
            output.json,
        );
    }

    let config = Config::of(registry, &folder)?.with(&changes)?;
    train::attend(&config, arguments.threads, output, |audience, control| {
        run::continued(&config, &folder, audience, control)
    })
}
