//! `bellows train`.

use std::sync::Arc;

use crate::{
    cli::{
        arguments::{OutputArguments, TrainArguments},
        display::Screen,
        print, signals,
    },
    config::Config,
    control::Control,
    error::Error,
    registry::Registry,
    run::{self, Audience, Ended},
};

pub fn run(registry: &Arc<Registry>, arguments: &TrainArguments) -> Result<(), Error> {
    let config = arguments.run.request(registry, Some(&arguments.algo))?.resolve()?;
    let out = Some(arguments.run.out.as_deref());
    attend(&config, arguments.run.threads, arguments.run.output, |audience, control| {
        run::train(&config, out, audience, control)
    })
}

/// Shows a run while `work` trains it, and then prints its result.
pub fn attend(
    config: &Config,
    threads: Option<u64>,
    output: OutputArguments,
    work: impl FnOnce(Audience<'_>, &Control) -> Result<Ended, Error>,
) -> Result<(), Error> {
    let control = signals::control()?.with_cores(threads);
    let mut screen = Screen::new(&control, !(output.no_tui || output.json));
    let mut ended =
        work(Audience { observer: &mut screen, callback: None, is_study: false }, &control)?;
    let printed = match (output.json, ended.folder.clone()) {
        (false, Some(folder)) => print::result(
            map(config, &mut ended)? + &ended.summary.prose(&config.registry, &folder),
        ),
        _ => print::json(&ended.summary),
    };
    if ended.summary.is_final(config) { printed } else { Err(Error::Interrupted) }
}

/// The map, the policy as arrows and the table, where the environment has them.
fn map(config: &Config, ended: &mut Ended) -> Result<String, Error> {
    // Building a user's environment once more may be slow, or impossible.
    let make = config.env.factory(&config.common.env.options)?.filter(|_| config.env.is_built_in());
    let Some(env) = make.map(|make| make()).filter(|env| env.grid().is_some()) else {
        return Ok(String::new());
    };
    let values =
        run::values(&mut ended.kept.policy, &*env, &config.common.algo).map_err(Error::failed)?;
    Ok(values.map(|values| format!("{}\n\n", values.text().trim_end())).unwrap_or_default())
}
