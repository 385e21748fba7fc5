//! Small policies whose actions are worked out by hand.

use std::f32::consts::LN_2;

use bellows_policy::{
    Activation, Body, Bounds, Cells, Description, Encoding, Head, Layer, Module, Table,
    export::{Error, Example, Export, Value},
};

use crate::{
    Files,
    harness::{self, Batch, Outcome},
    random::{TANH, policy, softmax},
};

/// Of an action that is one number.
pub fn bounds(low: f32, high: f32) -> Bounds {
    Bounds { low: vec![low], high: vec![high] }
}

pub fn unbounded() -> Bounds {
    bounds(f32::NEG_INFINITY, f32::INFINITY)
}

pub fn refusal(policy: &Description, examples: &[Example]) -> Error {
    Export::new(policy, "", TANH, examples.into()).unwrap_err()
}

fn run_sources(policy: &Description, examples: &[Example], observations: &Batch) -> [Outcome; 2] {
    let files = Files::with_examples(policy, "policy", examples);
    [harness::run_rust(&files.rust, observations), harness::run_c(&files.c, observations)]
}

fn example((observation, action): (Value, Value)) -> Example {
    Example { observation, noise: Vec::new(), action }
}

pub fn table(actions: usize, values: &[f32], head: Head) -> Description {
    let cells = Cells::Index(values.len() / actions);
    policy(Body::Table(Table { cells, actions, values: values.into() }), head)
}

pub fn linear(encoding: Encoding, weights: &[f32], outputs: usize, head: Head) -> Description {
    let (inputs, biases) = (weights.len() / outputs, vec![0.0; outputs]);
    let layers = vec![Layer { inputs, outputs, weights: weights.into(), biases }];
    let (trunk, activation) = (Box::default(), Activation::Relu);
    policy(Body::Network { encoding, module: None, trunk, layers, activation }, head)
}

/// Its scores are 1, 1, 1 for observation 0, then 0, 2, 2, then 0, 1, 1.000001.
fn tied() -> Description {
    linear(
        Encoding::OneHot(3),
        &[1.0, 1.0, 1.0, 0.0, 2.0, 2.0, 0.0, 1.0, 1.000_001],
        3,
        Head::Argmax,
    )
}

#[test]
fn ties_go_to_the_first_and_an_index_out_of_range_is_refused() {
    // The self test forgives a near tie that Bellows broke the other way.
    let examples = [example((Value::Index(2), Value::Index(1)))];
    for outcome in
        run_sources(&tied(), &examples, &Batch::Indices(vec![0, 1, 2, 3, -1, 1 << 32, i64::MAX]))
    {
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

/// A policy whose action is its one input, some observations, and their actions.
fn clipped() -> (Description, Batch, Batch) {
    let encoding = Encoding::Scaled { mean: vec![10.0], std: vec![2.0], clip: Some(5.0) };
    let column = |values: [f32; 3]| Batch::Vectors(values.map(|value| vec![value]).into());
    let policy = linear(encoding, &[1.0], 1, Head::Clip(unbounded()));
    (policy, column([14.0, 100.0, -100.0]), column([2.0, 5.0, -5.0]))
}

#[test]
fn the_sources_clip_a_scaled_input() {
    let (policy, observations, actions) = clipped();
    for outcome in run_sources(&policy, &[], &observations) {
        assert_eq!(outcome.actions, actions);
    }
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_runtime_clips_a_scaled_input() {
    let (policy, observations, actions) = clipped();
    assert_eq!(harness::run_onnx(&Files::new(&policy, "").onnx, &observations), actions);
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
    let policy = table(1, &values, Head::Clip(unbounded()));
    // The last observation is out of range.
    let expected = values.iter().map(|&value| vec![value]).chain([vec![]]).collect();
    let expected = Batch::Vectors(expected);
    for outcome in run_sources(&policy, &[], &Batch::Indices((0..=values.len() as i64).collect())) {
        assert_eq!(outcome.actions, expected);
        assert!(outcome.self_test, "there is no example to fail");
    }
}

#[test]
fn the_self_test_notices_a_wrong_action() {
    // Observation 5 is scaled to 2, scores 0.5 and becomes 1 + 3 * 0.5.
    let encoding = Encoding::Scaled { mean: vec![1.0], std: vec![2.0], clip: None };
    let continuous = linear(encoding, &[0.25], 1, Head::Clip(bounds(-2.0, 4.0)));
    let vector = |value| Value::Vector(vec![value]);
    let (index, indices) = (Value::Index, |index| Batch::Indices(vec![index]));
    let vectors = |value| Batch::Vectors(vec![vec![value]]);
    for (policy, wrong, observation, action) in [
        (continuous, (vector(5.0), vector(2.501)), vectors(5.0), vectors(2.5)),
        (tied(), (index(1), index(0)), indices(1), indices(1)),
        (table(2, &[0.0, 1.0], Head::Argmax), (index(0), index(0)), indices(0), indices(1)),
    ] {
        for outcome in run_sources(&policy, &[example(wrong)], &observation) {
            assert_eq!(outcome.actions, action);
            assert!(!outcome.self_test);
        }
    }
}

#[test]
fn odd_sizes_and_numbers_compile_without_warnings() {
    let scaled = Encoding::Scaled { mean: vec![0.0], std: vec![1.0], clip: None };
    let policies = [
        table(1, &[0.0], Head::Argmax),
        table(70_000, &vec![0.0; 70_000], Head::Argmax),
        linear(Encoding::OneHot(1), &[LN_2], 1, Head::Argmax),
        softmax(linear(Encoding::OneHot(1), &[0.0], 1, Head::Argmax)),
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
fn parts_that_do_not_fit_are_refused() {
    let policy = linear(Encoding::OneHot(3), &[0.0; 4], 2, Head::Argmax);
    assert_eq!(refusal(&policy, &[]), Error::Unfit("a layer's size is wrong"));
    let beyond = example((Value::Index(3), Value::Index(0)));
    assert_eq!(refusal(&tied(), &[beyond]), Error::Unfit("an example is of another space"));
}

#[test]
fn a_policy_with_a_module_is_refused() {
    let mut policy = tied();
    let Body::Network { module, .. } = &mut policy.body else { unreachable!() };
    *module =
        Some(Module { name: "eyes".into(), inputs: 3, outputs: 0, seed: 0, tensors: Vec::new() });
    assert_eq!(
        refusal(&policy, &[]).to_string(),
        "the policy has the Burn module `eyes`, which an export cannot hold; load it in Rust with \
         that module instead"
    );
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn models_play_in_gymnasium() {
    let play = |policy, env_id, episodes| {
        harness::play_onnx(&Files::new(&policy, "").onnx, env_id, episodes, 0)
    };
    let raw = |size| Encoding::Scaled { mean: vec![0.0; size], std: vec![1.0; size], clip: None };

    // Pushing the cart towards where the pole is falling keeps it up.
    let weights = [0.0, 0.1, 0.0, 0.5, 0.0, 10.0, 0.0, 2.0];
    assert_eq!(play(linear(raw(4), &weights, 2, Head::Argmax), "CartPole-v1", 2), [500.0; 2]);

    // Always going left, or slipping up or down, never leaves the first column.
    assert_eq!(play(table(4, &[0.0; 64], Head::Argmax), "FrozenLake-v1", 130), [0.0; 130]);

    // A step costs at most 16.3, and an episode has 200.
    let idle = linear(raw(3), &[0.0; 3], 1, Head::Squash(unbounded()));
    let scores = play(idle, "Pendulum-v1", 2);
    assert!(scores[0] != scores[1] && scores.iter().all(|score| (-3260.0..0.0).contains(score)));
}
