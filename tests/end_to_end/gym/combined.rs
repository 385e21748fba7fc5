//! Fields, a picture, masks, several choices and memory at once, from Python.

use super::desk;
use crate::{assert_contains, number};

#[test]
#[ignore = "needs Python with Gymnasium"]
fn they_are_found_by_themselves_and_learned() {
    let line = "train ppo --env gym:warehouse.py:Warehouse --steps 16000 --set memory=16 --set rollout_size=512 \
        --set epochs=4 --set learning_rate=0.002 --json";
    let (stdout, stderr) = desk().run(line, 0);
    assert_contains(&stderr, "Only the actions that `action_masks()` allows");
    let summary: serde_json::Value = serde_json::from_str(&stdout).unwrap();
    assert!(number(&summary["eval"]["mean"]) >= 3.95, "{summary}");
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
