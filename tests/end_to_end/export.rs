//! `bellows export`, run by the compilers and runtimes that users have.

use bellows::{
    algos::{Head, Policy},
    envs::{Batch, Elements, EnvEntry, Purpose, Runner, Seed, Status, Value, random_action},
};

use crate::{Desk, assert_contains, harness, number};

/// Every algorithm, and every kind of input and head.
const RUNS: [&str; 12] = [
    "q-learning --env FrozenLake-v1 --steps 20000",
    "sarsa --env MountainCar-v0 --steps 20000",
    "q-network --env FrozenLake-v1 --steps 3000",
    "dqn --env CartPole-v1 --steps 600 --set dueling=true",
    "dqn --env Taxi-v4 --steps 300",
    "pg --env CartPole-v1 --steps 3000",
    "pg --env Pendulum-v1 --steps 3000",
    "ppo --env Acrobot-v1 --steps 4200",
    "ppo --env Pendulum-v1 --steps 4200",
    "q-learning --env TicTacToe-v0 --steps 20000",
    "pqn --env Snake-v0 --steps 2100 --set hidden=16",
    "sac --env Pendulum-v1 --steps 400",
];

/// 10,000 observations of random play.
fn observations(env: &str) -> Batch {
    let env = EnvEntry::find(env).unwrap().factory(&Default::default()).unwrap()();
    let (spec, mut stream) = (env.spec(), Seed(0).stream(Purpose::Exploration));
    let (mut runner, mut seen) = (
        Runner::start(env, Seed(0).stream(Purpose::Test(0))).unwrap(),
        Batch::new(&spec.observations),
    );
    while seen.len() < 10_000 {
        seen.push(runner.observation());
        let (mask, mut vector) = (runner.observation().mask(), Vec::new());
        let action = random_action(&spec.actions, mask, &mut stream, &mut vector);
        if runner.step(action).unwrap().status != Status::Running {
            runner.reset().unwrap();
        }
    }
    seen
}

pub fn plain(batch: &Batch) -> harness::Batch {
    match batch {
        Batch::Indices(indices) => {
            harness::Batch::Indices(indices.iter().map(|&index| index as i64).collect())
        }
        Batch::Vectors { size, values } => {
            harness::Batch::Vectors(values.chunks(*size).map(Vec::from).collect())
        }
        Batch::Fields(_) => harness::Batch::Vectors(batch.iter().map(elements).collect()),
    }
}

fn elements(observation: Value<'_>) -> Vec<f32> {
    let Value::Fields(row) = observation else { panic!("expected fields") };
    let floats = |(_, elements)| match elements {
        Elements::Bytes(bytes) => bytes.iter().copied().map(f32::from).collect(),
        Elements::Integers(integers) => integers.iter().map(|&whole| whole as f32).collect(),
        Elements::Floats(floats) => floats.to_vec(),
    };
    row.iter().flat_map(floats).collect()
}

fn assert_same_actions(policy: &mut Policy, seen: &Batch, found: &harness::Batch, run: &str) {
    let mut own = Batch::new(&policy.actions());
    policy.act(seen, &mut own).unwrap();
    let is_discrete = *policy.head() == Head::Argmax;
    for (row, scores) in policy.scores(seen).unwrap().enumerate() {
        let agrees = match (found, own.get(row)) {
            (harness::Batch::Indices(found), Value::Index(own)) if is_discrete => {
                scores[own] - scores[found[row] as usize] <= 1e-6 * scores[own].abs()
            }
            (harness::Batch::Vectors(found), Value::Vector(own)) => {
                (found[row][0] - own[0]).abs() <= 1e-4
            }
            _ => false,
        };
        assert!(agrees, "{run}, row {row}: {scores:?}");
    }
}

/// Trains each run, exports it, and holds what `act` gives for the file to Bellows' own actions.
fn check_each(
    format: &str,
    extension: &str,
    act: impl Fn(&std::path::Path, &harness::Batch) -> harness::Batch,
) {
    for run in RUNS {
        let desk = Desk::new();
        desk.json(&format!(
            "train {run} --set eval.every=0 --set eval.episodes=0 --set report=false --out run"
        ));
        desk.run(&format!("export run --format {format} --out policy.{extension}"), 0);
        let seen = observations(run.split(' ').nth(2).unwrap());
        let found = act(&desk.path(&format!("policy.{extension}")), &plain(&seen));
        assert_same_actions(
            &mut bellows::load_policy(desk.path("run")).unwrap(),
            &seen,
            &found,
            run,
        );
    }
}

fn self_tested(outcome: harness::Outcome) -> harness::Batch {
    assert!(outcome.self_test);
    outcome.actions
}

#[test]
fn the_rust_export_picks_bellows_own_actions() {
    check_each("rust", "rs", |path, seen| self_tested(harness::run_rust(path, seen)));
}

#[test]
fn the_c_export_picks_bellows_own_actions() {
    check_each("c", "h", |path, seen| self_tested(harness::run_c(path, seen)));
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn the_onnx_export_picks_bellows_own_actions() {
    check_each("onnx", "onnx", harness::run_onnx);
}

#[test]
#[ignore = "needs Python with ONNX Runtime and Gymnasium"]
fn exported_policies_score_in_the_real_gymnasium_what_eval_says() {
    for (algo, env, budget, competent) in [
        ("dqn", "CartPole-v1", "", 475.0),
        ("q-learning", "FrozenLake-v1", "", 0.6),
        ("ppo", "Acrobot-v1", "--steps 100000", -150.0),
        ("sac", "Pendulum-v1", "--steps 6000", -300.0),
    ] {
        let desk = Desk::new();
        desk.json(&format!("train {algo} --env {env} {budget} --out run"));
        desk.run("export run --format onnx --out policy.onnx", 0);
        let own = desk.json("eval run --episodes 2000");
        let real =
            bellows::runs::Score::of(&harness::play_onnx(&desk.path("policy.onnx"), env, 300, 0))
                .unwrap();
        let error = (real.variance / 300.0 + number(&own["variance"]) / 2000.0).sqrt();
        println!(
            "{env}: {} in Gymnasium, {} in eval, standard error {error:.3}",
            real.mean, own["mean"]
        );
        assert!(
            (real.mean - number(&own["mean"])).abs() <= 4.0 * error && real.mean > competent,
            "{env}: {real:?} against {own}"
        );
    }
}

#[test]
fn an_output_replaces_only_what_bellows_wrote_and_nobody_edited() {
    let desk = Desk::new();
    desk.json("train q-learning --episodes 5 --out run");
    for (line, file) in [
        ("export run --format rust --out main.rs", "main.rs"),
        ("export run --format c --out main.h", "main.h"),
        ("export run --format onnx --out model.onnx", "model.onnx"),
        ("play run --gif cat.gif", "cat.gif"),
        ("report run --out index.html", "index.html"),
        ("report run --out index.html", "index-plots/return.svg"),
    ] {
        desk.write(file, "the user's own");
        assert_contains(&desk.refusal(line), "not replaced");
        assert_eq!(desk.text(file), "the user's own");
        desk.run(&format!("{line} --force"), 0);
        desk.run(line, 0);
        desk.write(file, [b"// An edit.\n", &desk.read(file)[..]].concat());
        assert_contains(&desk.refusal(line), "--force");
        std::fs::remove_file(desk.path(file)).unwrap();
    }
    assert_contains(
        &desk.refusal("export run --format c --out run/policy.safetensors"),
        "not replaced",
    );
    assert_contains(&desk.run("completions bash", 0).0, "--format");
}

#[test]
fn an_export_of_a_policy_that_samples_draws_what_bellows_does() {
    for env in ["Acrobot-v1", "Pendulum-v1"] {
        let desk = Desk::new();
        desk.json(&format!("train ppo --env {env} --steps 4200 --set eval.play=sampled --set eval.every=0 --out run"));
        let (mut policy, seen) =
            (bellows::load_policy(desk.path("run")).unwrap(), observations(env));
        // The uniform numbers whose normal quantiles are -1, 0 and 1.
        let draws = [(0.158_655_25, -1.0), (0.5, 0.0), (0.841_344_7, 1.0)]
            .into_iter()
            .cycle()
            .take(seen.len());
        let uniform = Vec::from_iter(draws.clone().map(|(uniform, _)| vec![uniform]));
        let noise = Vec::from_iter(
            draws.map(|(uniform, normal)| if env == "Pendulum-v1" { normal } else { uniform }),
        );
        let mut own = Batch::new(&policy.actions());
        policy.act_with(&seen, |row| row, &noise, &mut own).unwrap();

        desk.run("export run --format rust --out policy.rs", 0);
        assert_contains(&desk.run("export run --format c --out policy.h", 0).1, "takes `noise`");
        for outcome in [
            harness::run_rust_with_noise(&desk.path("policy.rs"), &plain(&seen), &uniform),
            harness::run_c_with_noise(&desk.path("policy.h"), &plain(&seen), &uniform),
        ] {
            let differing = match (self_tested(outcome), plain(&own)) {
                (harness::Batch::Indices(found), harness::Batch::Indices(own)) => {
                    found.iter().zip(own).filter(|(found, own)| *found != own).count()
                }
                (harness::Batch::Vectors(found), harness::Batch::Vectors(own)) => found
                    .iter()
                    .zip(own)
                    .filter(|(found, own)| (found[0] - own[0]).abs() > 1e-4)
                    .count(),
                _ => seen.len(),
            };
            assert_eq!(differing, 0, "{env}");
        }
    }
}
