//! Small policies whose actions are worked out by hand.

use std::f32::consts::LN_2;

use bellows_export::{
    Activation, Body, Cells, Component, Example, Head, Input, Layer, Policy, Value,
};

use crate::{
    Files,
    harness::{self, Batch, Outcome},
    random::{continuous, policy},
};

pub const UNBOUNDED: Component =
    Component { centre: 0.0, reach: 1.0, low: f32::NEG_INFINITY, high: f32::INFINITY };

fn run_sources(policy: &Policy, observations: &Batch) -> [Outcome; 2] {
    let files = Files::new(policy, "policy");
    [harness::run_rust(&files.rust, observations), harness::run_c(&files.c, observations)]
}

fn example((observation, action): (Value, Value)) -> Example {
    Example { observation, noise: Vec::new(), action }
}

pub fn table(actions: usize, values: &[f32], head: Head) -> Policy {
    let cells = Cells::Index(values.len() / actions);
    policy(Body::Table { cells, actions, values: values.into() }, head)
}

pub fn linear(input: Input, weights: &[f32], outputs: usize, head: Head) -> Policy {
    let (inputs, biases) = (weights.len() / outputs, vec![0.0; outputs]);
    let layers = vec![Layer { inputs, outputs, weights: weights.into(), biases }];
    policy(Body::Network { input, layers, activation: Activation::Relu }, head)
}

/// Its scores are 1, 1, 1 for observation 0, then 0, 2, 2, then 0, 1, 1.000001.
fn tied() -> Policy {
    linear(Input::OneHot(3), &[1.0, 1.0, 1.0, 0.0, 2.0, 2.0, 0.0, 1.0, 1.000_001], 3, Head::Argmax)
}

#[test]
fn ties_go_to_the_first_and_an_index_out_of_range_is_refused() {
    let mut policy = tied();
    // The self test forgives a near tie that Bellows broke the other way.
    policy.examples = vec![example((Value::Index(2), Value::Index(1)))];
    for outcome in run_sources(&policy, &Batch::Indices(vec![0, 1, 2, 3, -1, 1 << 32, i64::MAX])) {
        assert_eq!(outcome.actions, Batch::Indices(vec![0, 1, 2, -1, -1, -1, -1]));
        assert!(outcome.self_test);
    }
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_runtime_gives_ties_to_the_first() {
    let actions = harness::run_onnx(&Files::new(&tied(), "").onnx, &Batch::Indices(vec![0, 1, 2]));
    assert_eq!(actions, Batch::Indices(vec![0, 1, 2]));
}

#[test]
fn floats_keep_every_bit() {
    let values = [
        0.1,
        1e-45,
        f32::MIN_POSITIVE,
        f32::MAX,
        f32::MIN,
        16_777_215.0,
        1e16,
        LN_2,
        7.038_531e-26,
    ];
    let policy = table(1, &values, continuous(false, vec![UNBOUNDED]));
    // The last observation is out of range.
    let expected = values.iter().map(|&value| vec![value]).chain([vec![]]).collect();
    let expected = Batch::Vectors(expected);
    for outcome in run_sources(&policy, &Batch::Indices((0..=values.len() as i64).collect())) {
        assert_eq!(outcome.actions, expected);
        assert!(outcome.self_test, "there is no example to fail");
    }
}

#[test]
fn the_self_test_notices_a_wrong_action() {
    // Observation 5 is scaled to 2, scores 0.5 and becomes 1 + 3 * 0.5.
    let components = vec![Component { centre: 1.0, reach: 3.0, low: -2.0, high: 4.0 }];
    let input = Input::Scaled { mean: vec![1.0], std: vec![2.0] };
    let continuous = linear(input, &[0.25], 1, continuous(false, components));
    let vector = |value| Value::Vector(vec![value]);
    let (index, indices) = (Value::Index, |index| Batch::Indices(vec![index]));
    let vectors = |value| Batch::Vectors(vec![vec![value]]);
    for (mut policy, wrong, observation, action) in [
        (continuous, (vector(5.0), vector(2.501)), vectors(5.0), vectors(2.5)),
        (tied(), (index(1), index(0)), indices(1), indices(1)),
        (table(2, &[0.0, 1.0], Head::Argmax), (index(0), index(0)), indices(0), indices(1)),
    ] {
        policy.examples = vec![example(wrong)];
        for outcome in run_sources(&policy, &observation) {
            assert_eq!(outcome.actions, action);
            assert!(!outcome.self_test);
        }
    }
}

#[test]
fn odd_sizes_and_numbers_compile_without_warnings() {
    let scaled = Input::Scaled { mean: vec![0.0], std: vec![1.0] };
    let policies = [
        table(1, &[0.0], Head::Argmax),
        table(70_000, &vec![0.0; 70_000], Head::Argmax),
        linear(Input::OneHot(1), &[LN_2], 1, Head::Argmax),
        linear(Input::OneHot(1), &[0.0], 1, Head::Softmax),
        linear(scaled, &[f32::NAN, f32::INFINITY, f32::NEG_INFINITY], 3, Head::Argmax),
    ];
    let names = ["int", "", "_$@x", "exp", "NAN"];
    let files: Vec<_> =
        policies.iter().zip(names).map(|(policy, name)| Files::new(policy, name)).collect();
    harness::lint_rust(&files.iter().map(|files| &*files.rust).collect::<Vec<_>>());
    harness::lint_c(&files.iter().map(|files| &*files.c).collect::<Vec<_>>());
}

#[test]
#[should_panic(expected = "redefinition")]
fn two_policies_of_one_name_do_not_pass_for_each_other() {
    let [first, second] =
        [[0.0, 1.0], [1.0, 0.0]].map(|row| Files::new(&table(2, &row, Head::Argmax), "a"));
    harness::lint_c(&[&first.c, &second.c]);
}

#[test]
#[should_panic(expected = "a layer's size is wrong")]
fn parts_that_do_not_fit_are_refused() {
    linear(Input::OneHot(3), &[0.0; 4], 2, Head::Argmax).c("policy");
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn models_play_in_gymnasium() {
    let play = |policy, env_id, episodes| {
        harness::play_onnx(&Files::new(&policy, "").onnx, env_id, episodes, 0)
    };
    let raw = |size| Input::Scaled { mean: vec![0.0; size], std: vec![1.0; size] };

    // Pushing the cart towards where the pole is falling keeps it up.
    let weights = [0.0, 0.1, 0.0, 0.5, 0.0, 10.0, 0.0, 2.0];
    assert_eq!(play(linear(raw(4), &weights, 2, Head::Argmax), "CartPole-v1", 2), [500.0; 2]);

    // Always going left, or slipping up or down, never leaves the first column.
    assert_eq!(play(table(4, &[0.0; 64], Head::Argmax), "FrozenLake-v1", 130), [0.0; 130]);

    // A step costs at most 16.3, and an episode has 200.
    let idle = linear(raw(3), &[0.0; 3], 1, continuous(true, vec![UNBOUNDED]));
    let scores = play(idle, "Pendulum-v1", 2);
    assert!(scores[0] != scores[1] && scores.iter().all(|score| (-3260.0..0.0).contains(score)));
}
