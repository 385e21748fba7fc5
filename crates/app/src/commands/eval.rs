//! `bellows eval`, and the test that also ends `train`.

use std::{fs, sync::atomic::AtomicBool};

use bellows_algos::{Policy, SettingError, evaluate};
use bellows_envs::{Purpose, Seed};
use bellows_models::Backend;
use bellows_runs::{RunFolder, Score};
use serde::Serialize;

use crate::{
    cli::EvalArguments,
    config::{Config, MAX_TEST_EPISODES, TEST_EPISODES},
    display::text,
    error::Error,
    policy_file,
};

#[derive(Serialize)]
struct Report<'a> {
    #[serde(flatten)]
    score: Score,
    backend: Backend,
    adapter: &'a str,
}

pub fn run(arguments: &EvalArguments) -> Result<(), Error> {
    let folder = RunFolder::open(&arguments.run)?;
    let config = Config::stored(&folder.path().join(RunFolder::CONFIG))?;
    let common = &config.common;
    let own_episodes = Some(common.eval.episodes).filter(|&episodes| episodes > 0);
    let episodes = arguments.episodes.or(own_episodes).unwrap_or(TEST_EPISODES);
    SettingError::unless_in("--episodes", episodes, 1..=MAX_TEST_EPISODES)?;
    let backend = arguments.backend.unwrap_or_default();
    let compute = backend.open()?;

    let path = folder.path().join(RunFolder::POLICY);
    let wrong = |problem: String| Error::Request(problem).within(path.display());
    if !path.exists() {
        return Err(wrong(
            "there is no policy; the run is still training, or it failed or was killed".into(),
        ));
    }
    let bytes =
        fs::read(&path).map_err(|error| wrong(format!("cannot read the policy: {error}")))?;
    let mut policy =
        policy_file::decode(&bytes, &compute.device).map_err(|error| wrong(error.to_string()))?;
    if !policy.suits(&config.make_env().spec()) {
        return Err(wrong(format!("this policy was not made for {}", common.env.id)));
    }

    let seed = arguments.seed.map_or(common.seed, Seed);
    let score = test(&mut policy, &config, episodes, seed, &*super::stop_on_signals()?)?
        .ok_or(Error::Interrupted)?;
    if arguments.json {
        return text::json(&Report { score, backend, adapter: &compute.adapter });
    }
    text::result(format_args!(
        "Tested {} on {}, with {backend} ({}).\nScore  {}\nRun    {}",
        common.algo,
        common.env.id,
        compute.adapter,
        text::score(&score),
        folder.path().display()
    ))
}

/// The score on starts that neither training nor validation saw. `None` if `stop` cut it short, or
/// for no episodes.
pub fn test(
    policy: &mut Policy,
    config: &Config,
    episodes: u64,
    seed: Seed,
    stop: &AtomicBool,
) -> Result<Option<Score>, Error> {
    let streams = (0..episodes).map(|index| seed.stream(Purpose::Test(index)));
    let played = evaluate(policy, &|| config.make_env(), streams, stop)
        .map_err(|fault| Error::failed(format_args!("in the test, {fault}")))?;
    Ok(Score::of(&Vec::from_iter(played.iter().flatten().map(|episode| episode.score))))
}
