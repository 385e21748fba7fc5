//! Each form of the old Gym API is named, with the remedy.

use crate::playing::{assert_refused, assert_step_fails, probe};

const REMEDY: &str = "that is the old Gym API. Gymnasium's has `reset(self, *, seed=None";

#[test]
#[ignore = "needs Python with Gymnasium"]
fn an_old_reset_space_base_or_registry_is_refused() {
    for (name, symptom) in [
        ("Seedless", "unexpected keyword argument 'seed'"),
        ("NewSeedless-v0", "unexpected keyword argument"),
        ("NoInfo", "`reset` returned 0 with no info"),
        ("PairWithNoInfo", "`reset` returned (0, 1) with no info"),
        ("wrapped_with_no_info", "`reset` returned no info"),
        ("OldSpaces", "its action space comes from the package `gym`"),
        ("OldBase", "its observation space comes from the package `gym`"),
        ("NewBase-v0", "it is a `gym.Env`"),
        ("Old-v0", "It is registered with the package `gym`"),
    ] {
        assert_refused(&probe("old/api", name), &[symptom, REMEDY]);
    }
}

#[test]
#[ignore = "needs Python with Gymnasium"]
fn a_step_of_four_values_fails_with_or_without_a_wrapper() {
    for name in ["FourValues", "NewFourValues-v0"] {
        assert_step_fails(&probe("old/api", name), &["`step` returned 4 values", REMEDY]);
    }
}
