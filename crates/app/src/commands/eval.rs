//! `bellows eval`.

use bellows_algos::SettingError;
use bellows_envs::Seed;
use bellows_models::Backend;
use serde::Serialize;

use crate::{
    cli::EvalArguments,
    config::{MAX_TEST_EPISODES, TEST_EPISODES},
    display::text,
    error::Error,
    run::{Saved, Test},
};

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    test: Test,
    backend: Backend,
    adapter: &'a str,
}

pub fn run(arguments: &EvalArguments) -> Result<(), Error> {
    let folder = super::open_run(&arguments.policy.run)?;
    let backend = arguments.backend.unwrap_or_default();
    let compute = backend.open()?;
    let Saved { config, mut policy, make } =
        Saved::open(&folder, arguments.policy.last, &compute.device)?;
    let own_episodes = Some(config.common.eval.episodes).filter(|&episodes| episodes > 0);
    let episodes = arguments.episodes.or(own_episodes).unwrap_or(TEST_EPISODES);
    SettingError::unless_in("--episodes", episodes, 1..=MAX_TEST_EPISODES)?;

    let (seed, stop) = (arguments.seed.map_or(config.common.seed, Seed), super::stop_on_signals()?);
    let (test, _) =
        Test::run(&mut policy, &make, episodes, seed, &stop)?.ok_or(Error::Interrupted)?;
    if arguments.json {
        return text::json(&Printed { test, backend, adapter: &compute.adapter });
    }
    let lines = [test.lines(), vec![("Run", folder.path().display().to_string())]].concat();
    let (title, adapter) = (config.title(), compute.adapter);
    text::result(format_args!(
        "Tested {title}, with {backend} ({adapter}).\n{}",
        text::labelled(&lines)
    ))
}
