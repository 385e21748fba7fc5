use bellows_algos::{Agent, Algorithm, Budget, Kinds, Networks, SettingError, Setup, dqn};
use bellows_envs::Space;
use bellows_models::Backend;
use serde::{Deserialize, Serialize};

use super::tasks::{PROBES, Probe, Pupil};
use crate::{
    catalog::ALGORITHMS,
    config::{kwargs, value},
};

/// Laid over each algorithm's defaults, where it has such a key.
const QUICK: &str = "
    hidden = [16]
    gamma = 0.8
    batch_size = 32
    rollout_size = 64
    epochs = 2
    bins = [2]
    target_every = 20
    temperature = 0.1
    initial_std = 1.0
    learning_starts = 100
    epsilon = { start = 0.5, end = 0.5 }
";

fn pupils(backend: Backend) -> impl Iterator<Item = Pupil> {
    ALGORITHMS.iter().map(move |&algo| {
        let mut settings = (algo.defaults)().unwrap();
        settings["learning_rate"] = settings["learning_rate"].as_float().unwrap().max(0.01).into();
        for (key, given) in value::flatten(&QUICK.parse().unwrap()) {
            if value::at(&settings, &key).is_some() {
                kwargs::merge(&mut settings, &kwargs::nested(&key, given));
            }
        }
        Pupil { algo, settings, module: None, device: backend.open().unwrap().device }
    })
}

fn assert_all_learn(probe: usize, backend: Backend, count: usize, steps: u64) {
    pupils(backend).try_for_each(|pupil| pupil.learns(&PROBES[probe], count, steps)).unwrap();
}

#[test]
fn each_arm_of_a_bandit_is_found() {
    (0..2).for_each(|probe| assert_all_learn(probe, Backend::cpu(), 1, 1001));
}

#[test]
fn every_backend_learns_a_choice_that_depends_on_the_state() {
    Backend::built().for_each(|backend| assert_all_learn(2, backend, 1, 320));
}

#[test]
fn a_late_reward_beats_a_small_early_one_with_any_number_of_environments() {
    for count in [1, 3] {
        assert_all_learn(3, Backend::cpu(), count, 3000);
    }
}

#[test]
fn a_time_out_is_not_an_ending() {
    assert_all_learn(4, Backend::cpu(), 1, 4000);
}

#[test]
fn nothing_is_bootstrapped_past_an_ending_on_the_limit() {
    assert_all_learn(5, Backend::cpu(), 1, 4000);
}

#[test]
fn a_budget_that_ends_within_a_batch_is_not_overrun() {
    for pupil in pupils(Backend::cpu()) {
        let mut trainer = pupil.trainer(&PROBES[3], &pupil.specs(&PROBES[3])[0], 3).unwrap();
        trainer.run(Budget { steps: 101, episodes: 0 }, &mut [], &Default::default()).unwrap();
        assert_eq!(trainer.progress().steps, 101, "{}", pupil.algo.name);
    }
}

#[test]
fn refusing_a_claimed_space_fails_the_probes() {
    #[derive(Default, Serialize, Deserialize)]
    struct Boastful {}

    impl Algorithm for Boastful {
        const NAME: &'static str = "boastful";
        const ABOUT: &'static str = "claims more than it does";
        const ACTIONS: Kinds = Kinds::Any;

        fn build(
            &self,
            setup: &Setup<'_>,
            _: &mut Networks<'_>,
        ) -> Result<Box<dyn Agent>, SettingError> {
            assert!(matches!(setup.spec.observations, Space::Box { .. }));
            dqn::Settings::default().agent(setup)
        }
    }
    let error = super::check(&Boastful {}, 500).unwrap_err().to_string();
    assert!(
        error.starts_with("boastful, seeing") && error.contains("has continuous actions"),
        "{error}"
    );
}

#[test]
fn a_nan_or_a_huge_reward_stops_every_algorithm_and_leaves_a_good_policy() {
    let faults = [
        (
            Probe { rule: |_, _| (0, f64::NAN, true), ..PROBES[0] },
            "at step 1, the environment gave the reward NaN",
        ),
        (Probe { rule: |_, _| (0, 1e300, true), ..PROBES[0] }, "diverged"),
    ];
    for pupil in pupils(Backend::cpu()) {
        for (probe, cause) in &faults {
            let mut trainer = pupil.trainer(probe, &pupil.specs(probe)[0], 1).unwrap();
            let budget = Budget { steps: 300, episodes: 0 };
            let error = trainer.run(budget, &mut [], &Default::default()).unwrap_err();
            assert!(
                error.to_string().contains(cause) && error.step <= 110,
                "{}: {error}",
                pupil.algo.name
            );
            let values = trainer.last_good().unwrap().1.policy.values().unwrap();
            assert!(values.iter().all(|value| value.is_finite()));
        }
    }
}
