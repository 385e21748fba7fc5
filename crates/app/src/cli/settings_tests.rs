//! From typed flags and files to the settings of a run.

use bellows_algos::Budget;
use clap::Parser;
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

use super::arguments::{Cli, Command};
use crate::{
    catalog::ALGORITHMS,
    config::{Config, value},
    error::Error,
    registry::Registry,
};

fn request(flags: &[&str]) -> Result<Config, Error> {
    request_for("dqn", flags)
}

fn request_for(algo: &str, flags: &[&str]) -> Result<Config, Error> {
    let Command::Train(arguments) =
        Cli::parse_from([&["bellows", "train", algo], flags].concat()).command
    else {
        unreachable!("the command is train")
    };
    arguments.run.request(&Registry::default().shared(), Some(algo))?.resolve()
}

fn with_file(contents: &[u8], flags: &[&str]) -> Result<Config, Error> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, contents).unwrap();
    request(&[&["--config", file.path().to_str().unwrap()], flags].concat())
}

fn refusal(result: Result<Config, Error>) -> String {
    match result.err() {
        Some(Error::Request(message)) => message,
        other => panic!("expected a refusal, found {other:?}"),
    }
}

#[test]
fn flags_beat_the_file_which_beats_the_preset_which_beats_the_defaults() {
    let flags = ["--preset", "dqn-128", "--set", "batch_size=7", "--set", "seed=1", "--seed", "2"];
    let table = with_file(b"batch_size = 5\nreplay_size = 99", &flags).unwrap().portable();
    let found = ["seed", "batch_size", "replay_size", "steps", "update_every"]
        .map(|key| table[key].as_integer());
    assert_eq!(found, [2, 7, 99, 21_000, 1].map(Some));
}

#[test]
fn values_mean_what_people_intend() {
    for spellings in [
        &[
            "steps=100000",
            "steps=1e5",
            "steps=100_000",
            " steps = 100000.0 ",
            "steps=1E5",
            "steps=+0100000",
        ][..],
        &["gamma=1.0", "gamma=1", "gamma=1."],
        &["gamma=0.5", "gamma=.5", "gamma=5e-1", "gamma=\"0.5\""],
        &["hidden=[8, 4]", "hidden=8,4", "hidden=[8.0,4,]"],
        &["hidden=[8]", "hidden=8"],
        &["loss=huber", "loss=\"huber\"", "loss=Huber"],
        &["env.slippery=false", "env.slippery=False"],
    ] {
        let resolved =
            |spelling| request(&["--env", "frozenlake", "--set", spelling]).unwrap().to_toml();
        assert_ne!(resolved(spellings[0]), resolved("seed=0"));
        for spelling in spellings {
            assert_eq!(resolved(spelling), resolved(spellings[0]), "{spelling}");
        }
    }
}

#[test]
fn a_file_saved_on_windows_reads_like_a_clean_one() {
    let clean = with_file(b"gamma = 0.5\n[eval]\nevery = 1000\n", &[]).unwrap().to_toml();
    let windows = with_file("\u{feff}gamma = 0.5 \r\n\r\n[eval]\r\nevery = 1e3".as_bytes(), &[])
        .unwrap()
        .to_toml();
    assert_eq!(windows, clean);
}

#[test]
fn a_budget_flag_replaces_the_presets_budget_and_its_early_stop() {
    assert!(request(&[]).unwrap().common.eval.validation.stop_at.is_finite());
    for (flag, steps, episodes) in [("--steps", 30, 0), ("--episodes", 0, 30)] {
        let common = request(&[flag, "30"]).unwrap().common;
        assert_eq!(
            (common.budget, common.eval.validation.stop_at),
            (Budget { steps, episodes }, f64::INFINITY)
        );
    }
}

#[test]
fn one_limit_in_a_layer_lifts_the_other_and_two_both_hold() {
    let budget = |config: Result<Config, Error>| config.unwrap().common.budget;
    assert_eq!(budget(request(&["--set", "episodes=9"])), Budget { steps: 0, episodes: 9 });
    assert_eq!(
        budget(with_file(b"episodes = 9", &["--set", "steps=5"])),
        Budget { steps: 5, episodes: 0 }
    );
    assert_eq!(
        budget(request(&["--set", "episodes=9", "--set", "steps=5"])),
        Budget { steps: 5, episodes: 9 }
    );
    assert_eq!(budget(with_file(b"hidden = []", &["--set", "hidden=8"])).steps, 50_000);
}

#[test]
fn a_wrong_request_names_its_cause() {
    for (flags, cause) in [
        (
            &["--set", "learning_rat=1"][..],
            "unknown setting `learning_rat`; did you mean `learning_rate`?",
        ),
        (&["--set", "every=1"], "did you mean `eval.every`?"),
        (&["--set", "env.slippery=false"], "`env.slippery` does not apply to CartPole-v1"),
        (&["--set", "target_tua=0.1"], "did you mean `target_tau`?"),
        (&["--set", "gamma"], "--set takes KEY=VALUE"),
        (&["--set", "gamma=high"], "`gamma` must be a number, not \"high\""),
        (&["--set", "batch_size=-1"], "`batch_size` must be a whole number, 0 or more, not -1"),
        (&["--set", "batch_size=1.5"], "`batch_size` must be a whole number"),
        (&["--set", "hidden=wide"], "`hidden` must be a list of whole numbers"),
        (&["--set", "hidden=8,-1"], "`hidden` must be a list of whole numbers"),
        (&["--set", "loss=hubert"], "expected `huber` or `squared` in `loss`"),
        (&["--set", "steps=0"], "would never end"),
        (&["--set", "algo=ppo"], "these settings are for ppo, not dqn"),
        (&["--env", "cartpol"], "did you mean `CartPole-v1`?"),
        (&["--preset", "dqn64"], "did you mean `dqn-64`?"),
        (&["--preset", "dqn-64", "--env", "frozenlake"], "is for CartPole-v1, not FrozenLake-v1"),
        (&["--config", "no such file"], "no such file: cannot read it"),
    ] {
        let message = refusal(request(flags));
        assert!(message.contains(cause), "{flags:?}: {message}");
    }
    for (contents, cause) in [
        (&b"gamma = 0.9\nhidden = [64"[..], "line 2"),
        (b"format = 2\nnew_key = 1", "newer Bellows"),
        (b"\xff\xfeg\0", "save it as UTF-8"),
        (&[b' '; 2 << 20], "at most 1 MiB"),
    ] {
        let message = refusal(with_file(contents, &[]));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn one_validation_interval_in_a_layer_lifts_the_other() {
    let intervals = |set| {
        let validation = request_for("q-learning", &["--preset", "lab", "--set", set])
            .unwrap()
            .common
            .eval
            .validation;
        [validation.every, validation.every_episodes]
    };
    assert_eq!(
        ["seed=1", "eval.every=0", "eval.every=7"].map(intervals),
        [[0, 100], [0, 0], [7, 0]]
    );
}

#[test]
fn every_preset_makes_an_agent_and_its_stored_file_resolves_to_itself() {
    for algo in ALGORITHMS {
        for preset in algo.presets().unwrap() {
            let config =
                request_for(algo.name, &["--preset", &preset.name, "--env", &preset.env]).unwrap();
            if !preset.env.starts_with("gym:") {
                train(&config, 0).unwrap();
            }
            let file = tempfile::NamedTempFile::new().unwrap();
            std::fs::write(&file, config.to_toml()).unwrap();
            assert_eq!(
                Config::stored(&config.registry, file.path()).unwrap().to_toml(),
                config.to_toml()
            );
        }
    }
}

fn train(config: &Config, steps: u64) -> Result<(), Error> {
    let mut trainer = crate::run::Prepared::new(config, &Default::default())?.trainer;
    if steps > 0 {
        trainer.advance(Budget { steps, episodes: 0 }, &mut [], &Default::default(), None)?;
    }
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_settings_are_refused_or_train_without_a_panic(algo: Index, env: Index, changes: [(Index, Index); 2]) {
        const VALUES: [&str; 20] = [
            "0", "1", "2", "3", "-1", "0.5", "1e-40", "1e18", "1e300", "nan", "inf", "-inf", "[]", "[0]", "1,2", "true", "", "é", "{a=1}", "9223372036854775807",
        ];
        let (algo, env) = (algo.get(ALGORITHMS).name, env.get(bellows_envs::CATALOG).id);
        let keys = value::flatten(&request_for(algo, &["--env", env]).unwrap().portable());
        let quick = ["learning_starts=2", "rollout_size=4", "batch_size=2", "hidden=3", "env.step_limit=20", "bins=2"];
        let quick = quick.into_iter().filter(|pair| keys.iter().any(|(key, _)| pair.starts_with(&format!("{key}="))));
        let changes = changes.map(|(key, value)| format!("{}={}", key.get(&keys).0, value.get(&VALUES)));
        let flags = Vec::from_iter(quick.chain(changes.iter().map(String::as_str)).flat_map(|pair| ["--set", pair]));
        if let Err(error) = request_for(algo, &[&["--env", env], &flags[..]].concat()).and_then(|config| train(&config, 25)) {
            assert!(error.to_string().contains('`') || error.to_string().contains(": "), "{error}");
        }
    }
}
