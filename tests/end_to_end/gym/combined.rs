//! Fields, a picture, masks, several choices and memory, all at once.

use bellows::{
    envs::{Batch, Extent, RandomPlay, Seed, VecEnv, gym::Launch},
    load_policy,
};

use super::desk;
use crate::{assert_contains, eventually, export::plain, harness, number};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn it_learns_survives_a_kill_and_exports() {
    let desk = desk();
    let line = "train ppo --env gym:warehouse.py:Warehouse --steps 16000 --set memory=16 --set rollout_size=512 \
        --set epochs=4 --set learning_rate=0.002 --set env.count=2 --set eval.play=greedy";
    let (stdout, stderr) = desk.run(&format!("{line} --json --out unbroken"), 0);
    assert_contains(&stderr, "Only the actions that `action_masks()` allows");
    let summary: serde_json::Value = serde_json::from_str(&stdout).unwrap();
    assert!(number(&summary["eval"]["mean"]) >= 3.95, "{summary}");

    let mut child = desk.spawn(&format!("{line} --set checkpoint.seconds=0.1 --out run"));
    assert!(eventually(|| bellows::runs::checkpoint::FILES
        .iter()
        .any(|name| desk.path("run").join(name).exists())));
    child.kill().unwrap();
    child.wait().unwrap();
    assert_contains(&desk.run("resume run", 0).1, "Resuming");
    desk.assert_same_run("run", "unbroken");

    let mut envs =
        Launch::new(&format!("{}:Warehouse", desk.path("warehouse.py").display())).start().unwrap();
    let play = RandomPlay::alone(
        &mut envs,
        Seed(9),
        Extent { steps: 300, time: std::time::Duration::MAX },
    )
    .unwrap();
    let (mut policy, seen) =
        (load_policy(desk.path("run")).unwrap(), Vec::from_iter(play.observations.iter()));
    let mut own = Batch::new(&envs.spec().actions);
    let episodes = Vec::from_iter(seen.chunks(4).map(|steps| {
        let mut episode = Batch::new(&envs.spec().observations);
        policy.reset();
        for &observation in &steps[..3] {
            episode.push(observation);
            own.push(policy.action(observation).unwrap());
        }
        plain(&episode)
    }));
    let exported = |format: &str, name: &str| {
        desk.run(&format!("export run --format {format} --out {name}"), 0);
        desk.path(name)
    };
    for outcome in [
        harness::run_rust_episodes(&exported("rust", "policy.rs"), &episodes, &[]),
        harness::run_c_episodes(&exported("c", "policy.h"), &episodes, &[]),
    ] {
        assert!(outcome.self_test && outcome.actions == plain(&own));
    }
    assert!(
        harness::run_onnx_episodes(&exported("onnx", "policy.onnx"), &episodes, &[]) == plain(&own)
    );
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_algorithm_that_cannot_take_several_choices_names_one_that_can() {
    let desk = desk();
    for algo in ["dqn", "pqn", "sac"] {
        assert_contains(
            &desk.refusal(&format!("train {algo} --env gym:warehouse.py:Warehouse")),
            "use ppo or pg",
        );
    }
    desk.json("train pg --env gym:warehouse.py:Warehouse --steps 300");
}
