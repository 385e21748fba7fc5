//! The statistics against hand-worked values, SciPy's (see record_scipy.py) and simulation.

use bellows_envs::Stream;
use bellows_runs::statistics::{Estimate, improvement, iqm, mean, median, sample_std, share};
use rand::{RngExt, SeedableRng};
use serde_json::Value;

const FAILED: f64 = f64::NEG_INFINITY;

fn recorded(kind: &str) -> Vec<Value> {
    let cases: Value = serde_json::from_str(include_str!("recordings/scipy.json")).unwrap();
    cases[kind].as_array().unwrap().clone()
}

fn numbers(list: &Value) -> Vec<f64> {
    serde_json::from_value(list.clone()).unwrap()
}

#[track_caller]
fn assert_near(estimate: Option<Estimate>, expected: &[f64], tolerance: f64) {
    let Estimate { value, interval } = estimate.unwrap();
    let [low, high] = interval.unwrap();
    let gap = f64::max((low - expected[1]).abs(), (high - expected[2]).abs());
    assert!((value - expected[0]).abs() < 1e-9 && gap < tolerance, "{estimate:?}, {expected:?}");
}

#[test]
fn five_seeds_match_hand_worked_values() {
    let scores = [4.0, 1.0, 3.0, 5.0, 2.0];
    assert_near(mean(&scores), &[3.0, 3.0 - 1.963, 3.0 + 1.963], 1e-3);
    assert_eq!((median(&scores), sample_std(&scores)), (Some(3.0), Some(2.5_f64.sqrt())));
    assert_eq!(iqm(&[100.0, 1.0, 2.0, 6.0, -50.0]).unwrap().value, 3.0);
    // Of the six pairs, three are won and one is tied.
    assert_eq!(improvement(&[1.0, 3.0, 4.0], &[2.0, 3.0]).unwrap().value, 3.5 / 6.0);
}

#[test]
fn summaries_match_scipy() {
    for case in recorded("samples") {
        let values = numbers(&case["values"]);
        assert_near(mean(&values), &numbers(&case["mean"]), 1e-6);
        let expected = numbers(&case["iqm"]);
        // SciPy's own ends move this much from one seed of its resampling to another.
        assert_near(iqm(&values), &expected, 0.04 * (expected[2] - expected[1]));
        assert_eq!(median(&values), case["median"].as_f64());
        assert!((sample_std(&values).unwrap() - case["std"].as_f64().unwrap()).abs() < 1e-9);
    }
}

#[test]
fn shares_and_improvements_match_scipy() {
    for case in recorded("shares") {
        let counts = numbers(&case["counts"]);
        assert_near(share(counts[0] as usize, counts[1] as usize), &numbers(&case["share"]), 1e-9);
    }
    for case in recorded("pairs") {
        let estimate = improvement(&numbers(&case["a"]), &numbers(&case["b"])).unwrap();
        assert!((estimate.value - case["improvement"].as_f64().unwrap()).abs() < 1e-12);
    }
}

#[test]
fn one_value_has_no_interval_and_none_has_no_estimate() {
    let bare = Some(Estimate { value: 1.0, interval: None });
    let estimates = [mean(&[1.0]), iqm(&[1.0]), share(1, 1), improvement(&[9.0], &[1.0, 2.0])];
    assert_eq!(estimates, [bare; 4]);
    assert_eq!([mean(&[]), iqm(&[]), share(0, 0), share(3, 2)], [None; 4]);
    assert_eq!([improvement(&[], &[1.0]), improvement(&[1.0], &[])], [None; 2]);
    assert_eq!([median(&[]), sample_std(&[1.0])], [None; 2]);
}

#[test]
fn failed_seeds_rank_last() {
    let scores = [FAILED, 2.0, 4.0, 9.0];
    assert_eq!(mean(&scores), Some(Estimate { value: FAILED, interval: None }));
    assert_eq!(iqm(&scores), Some(Estimate { value: 3.0, interval: Some([FAILED, 9.0]) }));
    assert_eq!(median(&scores), Some(3.0));
    assert_eq!(improvement(&[FAILED, 1.0], &[f64::NAN, FAILED]).unwrap().value, 0.75);
}

#[test]
fn the_bootstrap_repeats_in_any_order() {
    assert_eq!(iqm(&[1.0, 7.0, 2.5, 9.0, 4.0, 3.3]), iqm(&[9.0, 3.3, 1.0, 4.0, 7.0, 2.5]));
}

#[test]
fn it_takes_five_seeds_each_to_tell_arms_apart() {
    for seeds in 2..8 {
        let [low, high] =
            improvement(&vec![1.0; seeds], &vec![0.0; seeds]).unwrap().interval.unwrap();
        assert_eq!((low > 0.5, high), (seeds >= 5, 1.0), "{seeds} seeds: from {low}");
    }
}

#[test]
fn the_improvement_interval_holds_the_truth_about_95_times_in_100() {
    const TRIALS: u32 = 1000;
    // Each turns a uniform number into a score of the first arm, which is to beat a uniform score.
    type Arm = (&'static str, fn(f64) -> f64, f64);
    let arms: [Arm; 6] = [
        ("alike", |draw| draw, 0.5),
        ("skewed", |draw| draw.sqrt(), 2.0 / 3.0),
        ("mostly ahead", |draw| draw + 0.6, 0.92),
        ("all or nothing", |draw| if draw < 0.5 { FAILED } else { 2.0 }, 0.5),
        ("seldom failing", |draw| if draw < 0.1 { FAILED } else { 2.0 }, 0.9),
        ("constant", |_| 0.3, 0.3),
    ];
    let mut stream = Stream::seed_from_u64(0);
    for (name, score, truth) in arms {
        for sizes in [[2, 2], [3, 3], [5, 5], [10, 10], [20, 20], [5, 30], [30, 5], [100, 100]] {
            let mut covers = || {
                let a: Vec<_> = (0..sizes[0]).map(|_| score(stream.random())).collect();
                let b: Vec<f64> = (0..sizes[1]).map(|_| stream.random()).collect();
                let [low, high] = improvement(&a, &b).unwrap().interval.unwrap();
                (low..=high).contains(&truth)
            };
            let coverage = (0..TRIALS).filter(|_| covers()).count() as f64 / f64::from(TRIALS);
            // Five coin tosses all fall alike once in 16, which gives 0.9375 before any noise.
            assert!(coverage > 0.925, "{name}, {sizes:?}: {coverage}");
        }
    }
}
