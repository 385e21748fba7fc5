//! Every setting does something and is in the manual, and a wrong one is refused.

use std::{collections::BTreeSet, fs};

use crate::{Desk, assert_contains};

/// For each algorithm, the flags of a short run, and then a change of each of its own settings.
const OWN: [(&str, &str, &str); 9] = [
    ("q-learning", "--env cartpole", TABLE),
    ("sarsa", "--env cartpole", TABLE),
    (
        "q-network",
        "--env cartpole",
        "learning_rate=0.3 gamma=0.5 initial_value=0.5 epsilon.start=0.9 epsilon.halving=1 scale_observations=false",
    ),
    (
        "dqn",
        "--set prioritized=true --set env.shaped=true --set cut_returns=true",
        "hidden=8 activation=relu batch_size=8 batch_repeats=2 learning_rate=0.1 gamma=0.5 n_step=2 loss=huber \
         anneal_steps=200 cut_returns=false gradient_steps=2 scale_observations=false scale_rewards=false \
         max_grad_norm=0.01 replay_size=70 learning_starts=7 update_every=2 target_every=9 target_tau=0.5 double=false \
         dueling=true hold=5 prioritized=false priority.alpha=0.1 priority.beta=0.1 epsilon.start=0.5 epsilon.end=0.9 epsilon.steps=9",
    ),
    (
        "pg",
        "--env mountaincarcontinuous --set env.step_limit=50",
        "hidden=8 activation=tanh learning_rate=0.1 gamma=0.5 baseline=none entropy=0.5 initial_std=0.3 max_grad_norm=0.01 \
         scale_observations=false",
    ),
    (
        "ppo",
        "--env mountaincarcontinuous --set env.step_limit=50 --set rollout_size=128 --set batch_size=32 --set learning_rate=0.01",
        "hidden=8 memory=4 activation=relu rollout_size=100 epochs=1 batch_size=8 learning_rate=0.1 anneal_steps=200 gamma=0.5 \
         gae_lambda=0.1 clip=0.001 entropy=0.5 initial_std=0.3 max_grad_norm=0.01 scale_observations=false scale_rewards=false",
    ),
    (
        "pqn",
        "--env cartpole --set rollout_size=128 --set batch_size=32 --set env.count=4 --set hidden=16",
        "hidden=8 memory=4 rollout_size=100 epochs=1 batch_size=8 learning_rate=0.1 anneal_steps=200 gamma=0.5 q_lambda=0.1 \
         max_grad_norm=0.01 epsilon.start=0.5 epsilon.end=0.9 epsilon.steps=9 scale_observations=false scale_rewards=false",
    ),
    (
        "sac",
        "--set hidden=8 --set env.step_limit=50 --set learning_starts=100",
        "hidden=9 activation=tanh batch_size=8 learning_rate=0.1 gamma=0.5 n_step=2 replay_size=128 learning_starts=7 \
         update_every=2 target_tau=0.5 temperature=0.3 target_entropy=0.6 noise_correlation=0.5 \
         anneal_steps=200 gradient_steps=2 scale_observations=false scale_rewards=false",
    ),
    (
        "td3",
        "--set hidden=8 --set env.step_limit=50 --set learning_starts=100",
        "hidden=9 activation=tanh batch_size=8 learning_rate=0.1 anneal_steps=200 gamma=0.5 n_step=2 replay_size=128 \
         learning_starts=7 update_every=2 gradient_steps=2 policy_delay=3 target_tau=0.5 action_noise=0.7 \
         noise_correlation=0.5 target_noise=0.7 target_noise_clip=0.01 scale_observations=false scale_rewards=false",
    ),
];
const TABLE: &str = "learning_rate=0.3 rate_decay=0.1 gamma=0.5 initial_value=7 noise=1 bins=3 epsilon.start=0.5 epsilon.end=0.9 epsilon.steps=9";
const COMMON: &str = "seed=1 frames=2 steps=500 episodes=3 env.id=frozenlake env.count=2 env.train_limit=9 env.step_limit=9 env.shaped=true \
    input.mean=1,0,0,0 input.std=9,9,9,9 eval.episodes=3 eval.every=70 eval.every_episodes=2 eval.screen_episodes=1 \
    eval.confirm_episodes=3 eval.confirm_steps=2000 eval.confirm_from=501 eval.share=0.1 eval.stop_at=1 eval.solved=1 log.full_steps=50 init=dqn/policy.safetensors report=true checkpoint.seconds=0";
const LAKE: &str = "env.slippery=false env.map_size=5 env.map_holes=0.5 env.map_seed=9";

fn keys(table: &toml::Table) -> Vec<String> {
    let of = |(key, value): (&String, &toml::Value)| match value.as_table() {
        Some(inner) => keys(inner).iter().map(|rest| format!("{key}.{rest}")).collect(),
        None => vec![key.clone()],
    };
    table.iter().flat_map(of).collect()
}

/// Returns the keys that it changed.
fn assert_each_matters(desk: &Desk, name: &str, line: &str, changes: &str) -> BTreeSet<String> {
    let outcome = |name: &str, flags: &str| {
        let base = "--set steps=600 --set eval.every=100 --set eval.stop_at=inf --set eval.confirm_episodes=5 --set eval.confirm_from=0 --set report=false";
        let summary = desk.json(&format!("{line} {base} {flags} --out {name}"));
        (
            desk.files(name),
            [&summary["eval"], &summary["solved_step"]].map(Clone::clone),
            desk.snapshot(name).len(),
        )
    };
    let base = outcome(name, "");
    let key = |change: &str| {
        let key = change.split_once('=').unwrap().0;
        assert!(
            outcome(&format!("{name}-{key}"), &format!("--set {change}")) != base,
            "{change} changed nothing in {line}"
        );
        key.to_owned()
    };
    changes.split_whitespace().map(key).collect()
}

#[test]
fn every_setting_changes_the_run_and_is_in_the_manual() {
    let desk = Desk::new();
    let page = |name: &str| {
        fs::read_to_string(format!("{}/docs/{name}.md", env!("CARGO_MANIFEST_DIR"))).unwrap()
    };
    let stored_keys = |run: &str| {
        BTreeSet::from_iter(keys(&desk.text(&format!("{run}/config.toml")).parse().unwrap()))
    };
    assert_eq!(desk.listed("Algorithms"), OWN.map(|(algo, ..)| algo));

    let mut shared = assert_each_matters(&desk, "dqn", "train dqn", COMMON);
    shared.extend(assert_each_matters(
        &desk,
        "lake",
        "train q-learning --set env.map_size=6",
        LAKE,
    ));
    shared.extend(assert_each_matters(
        &desk,
        "ppo",
        "train ppo --env pendulum",
        "eval.play=sampled eval.test_share=1",
    ));
    assert_each_matters(&desk, "snake", "train pqn", "conv=[[4,2,2]]");
    assert_each_matters(&desk, "maze", "train q-learning --env tmaze", "env.length=3");
    shared.extend(["format", "algo", "backend", "network", "env.map"].map(String::from));
    let manual = page("training") + &page("environments");
    assert_eq!(shared.iter().find(|key| !manual.contains(&format!("`{key}`"))), None);
    assert_each_matters(&desk, "squared", "train pg", "loss=squared baseline=none");
    assert_each_matters(&desk, "discrete", "train ppo", "discrete_entropy=0.5 log_barrier=0.5");

    for (algo, flags, changes) in OWN {
        let (name, schedule) = (
            format!("own-{algo}"),
            if changes == TABLE { "--set epsilon.start=0.3 --set epsilon.steps=300" } else { "" },
        );
        let mut own =
            assert_each_matters(&desk, &name, &format!("train {algo} {flags} {schedule}"), changes);
        own.extend((algo == "pg").then(|| "loss".into()));
        own.extend(
            ["discrete_entropy", "log_barrier"]
                .map(String::from)
                .into_iter()
                .filter(|_| algo == "ppo"),
        );
        assert_eq!(&stored_keys(&name) - &shared, own, "{algo}");
        let manual = page(if algo == "sarsa" { "q-learning" } else { algo });
        assert_eq!(own.iter().find(|key| !manual.contains(&format!("`{key}`"))), None, "{algo}");
    }
}

#[test]
fn a_wrong_request_is_one_line_and_leaves_nothing_behind() {
    let desk = Desk::new();
    for (line, cause) in [
        ("train dqm", "did you mean `dqn`?"),
        ("train ppo --set n_steps=32", "here it is `rollout_size`"),
        ("train dqn --set n_steps=3", "here it is `n_step`"),
        ("train sac --set ent_coef=0.1", "here it is `temperature`"),
        ("train sac --set policy_kwargs.net_arch=64", "here it is `hidden`"),
        ("train ppo --set buffer_size=9", "has nothing of the kind"),
        ("train ppo --set vf_coef=0.5", "needs no weight"),
        ("tune dqn --seeds 1", "`--seeds` must be from 2"),
        ("train dqn --set gamma=1.5", "`gamma` must be from 0 to 1, not 1.5"),
        ("train dqn --set learning_rate=nan", "`learning_rate` must be above 0"),
        ("train dqn --set hidden=1e9", "`hidden` must be from 1 to 4096"),
        ("train dqn --set replay_size=10", "smaller than `batch_size`"),
        (
            "train dqn --set input.std=1,1",
            "`input.std` has 2 numbers, but an observation is 4 numbers",
        ),
        ("train dqn --set input.std=1,1,0,1", "`input.std` must be above 0"),
        ("train ppo --set rollout_size=10", "smaller than `batch_size`"),
        ("train dqn --env pendulum", "continuous actions, but dqn needs discrete ones"),
        ("train sarsa --env pendulum", "continuous actions, but sarsa needs discrete ones"),
        ("train sac --env cartpole", "discrete actions, but sac needs continuous ones"),
        ("train pg --env pendulum --set loss=squared", "must be `log` for continuous actions"),
        ("train q-learning --env cartpole --set bins=1000", "limit of 50000000 entries"),
        ("train q-learning --set env.map_size=501", "500"),
        (
            "train dqn --env frozenlake --set env.map_size=500 --set hidden=4096",
            "the limit is 128000000",
        ),
        ("train pg --set hidden=4096 --set env.step_limit=1e6", "the limit is 1000000000"),
        ("train dqn --set replay_size=1e12", "from 1 to 100000000"),
        ("train dqn --set checkpoint.seconds=-1", "must be 0 or more"),
        ("train dqn --init nowhere", "nowhere is not a run's folder"),
        ("train ppo --env LunarLander-v3", "`gym:LunarLander-v3`"),
        ("study dqn --vary gamma=0.5,2", "gamma=2: `gamma` must be from 0 to 1"),
        ("study dqn --vary gamma=0.5,.5", "the same name or the same settings"),
        ("study dqn --vary gama=0.5", "did you mean `gamma`?"),
        ("study dqn --seeds 1e9", "1,000,000 runs"),
        ("tune dqn --vary gamma=0.9..0.1", "finite and rising"),
        ("tune dqn --vary batch_size=100..200 --set replay_size=64", "smaller than `batch_size`"),
        ("tune dqn --vary gamma=0.9 --vary gamma=0.5", "varied twice"),
        ("study dqn --vary algo=dqn,pg --vary n_step=1,2", "algo=pg, n_step=1: "),
        ("tune dqn --vary rate=0.1..0.9", "unknown setting `rate`"),
    ] {
        let message = desk.refusal(line);
        assert!(message.contains(cause) && message.lines().count() == 1, "{line}: {message}");
    }
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 0);
}

#[test]
fn a_setting_typed_as_a_flag_points_to_set() {
    assert_contains(
        &Desk::new().refusal("train dqn --learning-rate 0.1"),
        "--set learning_rate=VALUE",
    );
}

#[test]
fn every_algorithm_runs_on_every_environment_whose_actions_suit_it() {
    let desk = Desk::new();
    for algo in desk.listed("Algorithms") {
        for env in desk.listed("Environments").iter().filter(|env| *env != "gym:ID") {
            let is_continuous = env.contains("Continuous") || env.contains("Pendulum");
            let suits = matches!(algo.as_str(), "pg" | "ppo")
                || is_continuous == matches!(algo.as_str(), "sac" | "td3");
            let line = format!(
                "train {algo} --env {env} --steps 250 --set eval.every=0 --set eval.episodes=2"
            );
            let is_too_large = env == "Snake-v0" && matches!(algo.as_str(), "q-learning" | "sarsa");
            desk.run(&line, if suits && !is_too_large { 0 } else { 2 });
        }
    }
}
