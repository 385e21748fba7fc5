//! From a name and arguments to an environment.

use bellows_envs::gym::Launch;
use bellows_envs::{Spec, VecEnv};
use serde_json::json;

use crate::playing::{Player, assert_refused, probe, with_kwargs};

/// Pays 5, and needs its own module to be found by name.
const FILE: &str = "
import random
import gymnasium
from neighbour import REWARD

class Thing(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, **_):
        return random.randrange(2), {}
    def step(self, action):
        return 0, REWARD, False, False, {}

gymnasium.register('Mine-v0', f'{__name__}:Thing')
";

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_class_needs_no_id_and_no_base_and_is_not_mistaken_for_another_id() {
    for name in ["Duck", "CartPole", "Spaced"] {
        assert_eq!(Player::start(&probe("makers", name)).reward(0), 3.0, "{name}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_id_brings_its_step_limit_and_without_a_version_means_the_latest() {
    for (name, limit) in [("Limited-v0", Spec::NO_LIMIT), ("Limited-v1", 7), ("Limited", 7)] {
        assert_eq!(probe("makers", name).start().unwrap().spec().step_limit, limit, "{name}");
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_module_is_imported_from_the_working_directory() {
    let mut player = Player::start(&Launch::new("tests.gym.probes.probe:Probe"));
    assert_eq!(player.reward(0), 0.0);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_file_may_be_in_any_folder_and_have_any_name() {
    let folder = tempfile::Builder::new().prefix("my work: é").tempdir().unwrap();
    std::fs::write(folder.path().join("neighbour.py"), "REWARD = 5").unwrap();
    for (file, name) in [("my env.py", "Thing"), ("json.py", "Mine-v0"), ("random.py", "Mine-v0")] {
        let path = folder.path().join(file);
        std::fs::write(&path, FILE).unwrap();
        let launch = Launch::new(&format!("{}:{name}", path.display()));
        assert_eq!(Player::start(&launch).reward(0), 5.0, "{file}");
    }
    let path = folder.path().join("part.py");
    std::fs::write(&path, "from . import neighbour").unwrap();
    assert_refused(&Launch::new(&format!("{}:Thing", path.display())), &["gym:PACKAGE.part:NAME"]);
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn arguments_reach_an_id_a_class_or_a_function_and_wrong_ones_are_named() {
    for name in ["Pays-v0", "pays"] {
        let launch = |kwargs| with_kwargs(probe("makers", name), kwargs);
        let sound = launch(json!({"amount": 2, "bonus": {"parts": [0.5, 0.25]}}));
        assert_eq!(Player::start(&sound).reward(0), 2.75);
        assert_refused(&launch(json!({})), &["--set env.kwargs.amount=VALUE"]);
        assert_refused(&launch(json!({"amount": 2})), &["--set env.kwargs.bonus=VALUE"]);
        assert_refused(
            &launch(json!({"amuont": 2})),
            &["no argument `amuont`", "`env.kwargs.amuont`"],
        );
    }
    let message = assert_refused(&probe("makers", "Miscalls"), &["'path'", "makers.py, line "]);
    assert!(!message.contains("env.kwargs"), "{message}");
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_environment_that_cannot_be_built_is_refused_with_the_cause() {
    let made = |name| probe("makers", name);
    for (launch, parts) in [
        (Launch::new("CartPol-v1"), &["`CartPol` doesn't exist", "CartPole"][..]),
        (Launch::new("ALE/Pong-v5"), &["Namespace ALE not found", "gym:ale_py:ALE/Pong-v5"]),
        (Launch::new("absent:Thing-v0"), &["No module named 'absent'"]),
        (Launch::new("absent.py:Thing"), &["there is no file /", "absent.py"]),
        (Launch::new("mine.py"), &["as in gym:mine.py:MyEnv"]),
        (Launch { count: 0, ..made("Duck") }, &["`env.count` must be at least 1"]),
        (made("Absent"), &["makers.py a class or function `Absent`"]),
        (made("NeedsExtra-v0"), &["-v0: Box2D is not installed"]),
        (made("RaisesInMake-v0"), &["KeyError: 'licence'", "makers.py, line ", "__init__"]),
        (made("forgets_to_return"), &["gave None, which is not an environment"]),
    ] {
        assert_refused(&launch, parts);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_module_that_registers_only_on_request_is_asked() {
    let launch = Launch { count: 2, ..probe("plugin", "Plugin/Late-v0") };
    assert_eq!(Player::start(&launch).reward(0), 0.0);
}
