//! `bellows train`.

use bellows_runs::RunFolder;

use crate::{
    cli::{OutputArguments, TrainArguments},
    config::{Config, Request},
    display::text,
    environment::Environment,
    error::Error,
    run::{self, Audience, Saved, Summary},
};

pub fn run(arguments: &TrainArguments) -> Result<(), Error> {
    let (config, output) =
        (Request::new(Some(&arguments.algo), &arguments.run)?.resolve()?, arguments.run.output);
    super::allow_threads(arguments.run.threads, config.common.backend);
    let stop = super::stop_on_signals()?;
    let (folder, summary) =
        run::train(&config, arguments.run.out.as_deref(), audience(output), &stop)?;
    conclude(&folder, &config, &summary, output)
}

pub fn audience(output: OutputArguments) -> Audience {
    if output.no_tui || output.json { Audience::Plain } else { Audience::Dashboard }
}

/// Prints the result of a run.
pub fn conclude(
    folder: &RunFolder,
    config: &Config,
    summary: &Summary,
    output: OutputArguments,
) -> Result<(), Error> {
    let printed = match output.json {
        true => text::json(summary),
        false => text::result(map(folder, config)? + &summary.prose(folder)),
    };
    if summary.is_final(config) { printed } else { Err(Error::Interrupted) }
}

/// The map, the policy as arrows and the table, where the environment has them.
fn map(folder: &RunFolder, config: &Config) -> Result<String, Error> {
    if !matches!(config.env, Environment::Native(_)) || config.factory()?().grid().is_none() {
        return Ok(String::new());
    }
    let Saved { mut policy, make, .. } = Saved::open(folder, false, &super::cpu()?)?;
    let values =
        run::values(&mut policy, make().as_ref(), &config.common.algo).map_err(Error::failed)?;
    Ok(values.map(|values| format!("{}\n\n", values.text().trim_end())).unwrap_or_default())
}
