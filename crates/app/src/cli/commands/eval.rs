//! `bellows eval`.

use std::sync::Arc;

use bellows_algos::SettingError;
use bellows_envs::Seed;
use bellows_models::Backend;
use bellows_runs::{RunFolder, test_scores};
use serde::Serialize;

use crate::{
    cli::{arguments::EvalArguments, print, signals},
    config::{Config, Layer, MAX_TEST_EPISODES, value},
    error::Error,
    folders,
    registry::Registry,
    run::{self, StoredRun, Summary, Test},
    text,
};

#[derive(Serialize)]
struct Printed<'a> {
    #[serde(flatten)]
    test: &'a Test,
    env: &'a str,
    backend: Backend,
    adapter: &'a str,
}

pub fn run(registry: &Arc<Registry>, arguments: &EvalArguments) -> Result<(), Error> {
    let folder = folders::open_run(&arguments.policy.run)?;
    let stored = Config::of(registry, &folder)?;
    let own = Some(stored.common.backend).filter(|backend| backend.is_built());
    let backend = arguments.backend.or(own).unwrap_or_default();
    let (compute, control) = (backend.open()?, signals::control()?.with_cores(None));
    SettingError::unless_in("--episodes", arguments.episodes.unwrap_or(1), 1..=MAX_TEST_EPISODES)?;
    let episodes =
        arguments.episodes.map(|episodes| ("eval.episodes".into(), value::count(episodes)));
    let changes = [
        Layer::from_set(&arguments.set)?,
        Layer::new("--episodes", episodes.into_iter().collect()),
    ];
    let config = stored.for_test(arguments.env.as_deref(), &changes)?;
    let snapshot = run::open_policy(registry, &folder, arguments.policy.last, &compute.device)?;
    if let Some(statistics) = &snapshot.statistics {
        print::note(format_args!(
            "note: {}; the test restores them.",
            text::outside_the_policy(statistics)
        ));
    }

    let seed = arguments.seed.map_or(config.common.seed, Seed);
    let mut saved = StoredRun::open(config, snapshot, Summary::steps_in(&folder), &control, false)?;
    let test = saved.test(seed, &control)?.ok_or(Error::Interrupted)?;
    let StoredRun { config, envs, .. } = saved;
    drop(envs);
    let is_own_test = seed == config.common.seed
        && !arguments.policy.last
        && arguments.env.is_none()
        && arguments.set.is_empty()
        && [backend, config.common.backend].iter().all(|&backend| backend != Backend::Wgpu);
    if is_own_test && !config.env.is_built_in() && differs_from_stored(&test, &folder) {
        print::note(
            "note: these episodes differ from those of the run's own test, so the environment has changed, or \
             keeps something between episodes that lies outside the policy, such as a place in its data or \
             running statistics.",
        );
    }

    let (env, adapter) = (config.env.id(), &compute.adapter);
    if arguments.json {
        return print::json(&Printed { test: &test, env, backend, adapter });
    }
    let lines = [test.lines(), vec![("Run", folder.path().display().to_string())]].concat();
    print::result(format_args!(
        "Tested {}, with {backend} ({adapter}).\n{}",
        config.title(),
        text::labelled(&lines)
    ))
}

/// The same episodes in another order are the same test.
fn differs_from_stored(test: &Test, folder: &RunFolder) -> bool {
    let stored = test_scores(folder).unwrap_or_default();
    let (mut then, mut now): (Vec<_>, Vec<_>) =
        stored.into_iter().zip(test.played.iter().map(|played| played.episode.score)).unzip();
    then.sort_by(f64::total_cmp);
    now.sort_by(f64::total_cmp);
    then != now
}
