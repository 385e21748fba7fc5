//! The exact solver.

mod stepping;

use bellows_envs::exact::{best_score, expected_sampled_score, expected_score, score_is_success};
use bellows_envs::{
    CartPole, CliffWalking, Env, EnvEntry, EnvOptions, FrozenLake, LakeMap, Model, Move, Seed,
    Taxi, Value,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// The policy that is optimal on the small lake at a discount of 0.99.
const CAREFUL: [usize; 16] = [0, 3, 3, 3, 0, 0, 0, 0, 3, 1, 0, 0, 0, 2, 1, 0];

fn lake(map: &str, slippery: bool, step_limit: u64) -> FrozenLake {
    FrozenLake::new(LakeMap::parse(map).unwrap(), slippery, step_limit)
}

#[track_caller]
fn assert_near(found: Option<f64>, expected: f64, tolerance: f64) {
    assert!((found.unwrap() - expected).abs() <= tolerance, "{found:?} against {expected}");
}

#[test]
fn the_built_in_lakes_have_their_known_scores() {
    assert_near(best_score(&FrozenLake::small(true)), 0.744190, 5e-7);
    assert_near(best_score(&FrozenLake::large(true)), 0.913220, 5e-7);
    assert_near(expected_score(&FrozenLake::small(true), &CAREFUL), 0.740165, 5e-7);
    assert_eq!(best_score(&FrozenLake::small(false)), Some(1.0));
    assert!(score_is_success(&FrozenLake::small(true)));
}

#[test]
fn small_lakes_match_hand_worked_scores() {
    // Each try reaches the goal a third of the time, and otherwise stays put.
    assert_near(best_score(&lake("SG", true, 2)), 5.0 / 9.0, 1e-15);
    assert_near(expected_score(&lake("SG", true, 2), &[2, 0]), 5.0 / 9.0, 1e-15);
    assert_eq!(expected_score(&lake("SG", true, 2), &[0, 0]), Some(0.0));
    // Going up risks the hole as often as it wins.
    assert_near(expected_score(&lake("HSG", true, 1_000), &[3; 3]), 0.5, 1e-10);
    // Only the nearer start is in time.
    assert_eq!(best_score(&lake("SSG", false, 1)), Some(0.5));
    assert_eq!(expected_score(&lake("SSG", false, 1), &[2; 3]), Some(0.5));
}

#[test]
fn a_policy_that_samples_has_its_hand_worked_score() {
    // Left falls in, right wins, and down stays put: a quarter, then a quarter of a quarter more.
    let chances = [[0.5, 0.25, 0.25, 0.0]; 3].concat();
    assert_near(expected_sampled_score(&lake("HSG", false, 2), &chances), 5.0 / 16.0, 1e-15);
    assert_near(expected_sampled_score(&lake("HSG", false, 1_000), &chances), 1.0 / 3.0, 1e-10);

    let careful = CAREFUL.map(|chosen| [0, 1, 2, 3].map(|action| f64::from(action == chosen)));
    let small = FrozenLake::small(true);
    assert_near(expected_sampled_score(&small, careful.as_flattened()), 0.740165, 5e-7);
    assert_eq!(expected_sampled_score(&small, &chances), None);
    assert_eq!(expected_sampled_score(&CartPole::default(), &chances), None);
}

#[test]
fn the_cliff_has_its_hand_worked_scores() {
    let (cliff, [up, right, down]) = (CliffWalking::default(), [0, 1, 2]);
    let mut along_the_edge = [right; 48];
    (along_the_edge[36], along_the_edge[35]) = (up, down);
    assert_eq!(best_score(&cliff), Some(-13.0));
    assert_eq!(expected_score(&cliff, &along_the_edge), Some(-13.0));
    assert_eq!(expected_score(&cliff, &[up; 48]), Some(-200.0));
    assert_eq!(expected_score(&cliff, &[right; 48]), Some(-20_000.0));
    assert!(!score_is_success(&cliff));
}

#[test]
fn the_best_taxi_earns_its_known_mean() {
    assert_near(best_score(&Taxi::default()), 7.93, 1e-12);
    assert_eq!(expected_score(&Taxi::default(), &[5; 500]), Some(-2_000.0));
}

#[test]
fn a_tiny_chance_is_not_rounded_to_nothing() {
    let corridor = lake(&format!("S{}G", "F".repeat(99)), true, 100);
    let chance = 3_f64.powi(-100);
    assert_near(best_score(&corridor), chance, 1e-10 * chance);
    assert_near(expected_score(&corridor, &[2; 101]), chance, 1e-10 * chance);
}

#[test]
fn the_chosen_step_limit_is_the_horizon() {
    let options = EnvOptions { step_limit: 1_000_000, ..EnvOptions::default() };
    let lake = EnvEntry::find("FrozenLake").unwrap().factory(&options).unwrap()();
    assert_near(best_score(&*lake), 14.0 / 17.0, 1e-9);
    assert!(score_is_success(&*lake));
}

#[test]
fn playing_a_policy_agrees_with_its_expected_score() {
    let mut collector = stepping::start(&|| Box::new(FrozenLake::small(true)), 1, Seed(0));
    let episodes = std::iter::repeat_with(|| {
        collector.start_episodes().unwrap();
        let action = CAREFUL[collector.observations().get(0).index()];
        stepping::step(&mut collector, 0, Value::Index(action)).1
    });
    let wins: f64 = episodes.flatten().take(5_000).map(|episode| episode.score).sum();
    assert_near(expected_score(&FrozenLake::small(true), &CAREFUL), wins / 5_000.0, 0.02);
}

#[test]
fn there_is_no_score_without_a_model_or_for_a_policy_that_does_not_fit() {
    assert_eq!(best_score(&CartPole::default()), None);
    assert!(!score_is_success(&CartPole::default()));
    assert_eq!(expected_score(&FrozenLake::small(true), &[0; 15]), None);
    assert_eq!(expected_score(&FrozenLake::small(true), &[4; 16]), None);
}

/// A lake's moves without its shortcut to the best score.
struct Plain<'a>(&'a FrozenLake);

impl Model for Plain<'_> {
    fn starts(&self) -> Vec<usize> {
        self.0.starts()
    }

    fn visit_moves(&self, state: usize, action: usize, visit: &mut dyn FnMut(Move)) {
        self.0.visit_moves(state, action, visit);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn the_lakes_shortcut_agrees_with_the_table_and_beats_any_policy(
        letters in prop::collection::vec(prop::sample::select(&b"SFFFFFHHG"[..]), 36),
        policy in prop::collection::vec(0..4_usize, 36),
        (width, height) in (1..=6_usize, 1..=6_usize),
        slippery: bool,
        step_limit in 1..80_u64,
    ) {
        let text = letters[..width * height].chunks(width).collect::<Vec<_>>().join(&b'\n');
        let map = LakeMap::parse(str::from_utf8(&text).unwrap());
        prop_assume!(map.is_ok());
        let lake = FrozenLake::new(map.unwrap(), slippery, step_limit);
        let best = best_score(&lake).unwrap();
        assert_near(Plain(&lake).best_score(&lake.spec()), best, 1e-9);
        prop_assert!(expected_score(&lake, &policy[..width * height]).unwrap() <= best + 1e-9);
    }
}
