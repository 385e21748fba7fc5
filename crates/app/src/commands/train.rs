//! `bellows train`.

use bellows_runs::RunFolder;

use crate::{
    cli::{OutputArguments, TrainArguments},
    config::{Config, Request},
    display::text,
    error::Error,
    run::{self, Audience, Summary},
};

pub fn run(arguments: &TrainArguments) -> Result<(), Error> {
    let (config, output) =
        (Request::new(Some(&arguments.algo), &arguments.run)?.resolve()?, arguments.run.output);
    let control = super::control(arguments.run.threads, config.common.backend)?;
    let (folder, summary) =
        run::train(&config, arguments.run.out.as_deref(), audience(output), &control)?;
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
    // Building a user's environment once more may be slow, or impossible.
    let env = config.env.is_built_in().then(|| config.factory()).transpose()?.map(|make| make());
    let Some(env) = env.filter(|env| env.grid().is_some()) else { return Ok(String::new()) };
    let mut policy = run::open_policy(folder, false, &super::cpu()?)?.policy;
    let values = run::values(&mut policy, &*env, &config.common.algo).map_err(Error::failed)?;
    Ok(values.map(|values| format!("{}\n\n", values.text().trim_end())).unwrap_or_default())
}
