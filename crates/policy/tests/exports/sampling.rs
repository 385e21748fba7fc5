//! Heads that sample or round, on cases that are worked out by hand.

use std::{f32::consts::LN_2, fs};

use bellows_policy::{
    Bounds, Description, Distribution, Encoding, Head,
    export::{Error, Example, Value},
};

use crate::{
    Files,
    edges::{bounds, linear, refusal, table, unbounded},
    harness::{self, Batch},
    random, reference,
};

const INFINITY: f32 = f32::INFINITY;

/// What every format must do.
struct Case {
    policy: Description,
    observations: Vec<i64>,
    noise: Vec<Vec<f32>>,
    /// One number for each observation: an index, or the only component.
    expected: Vec<f32>,
    tolerance: f32,
}

impl Case {
    /// From rows of an observation, its noise and its action.
    fn sampled(policy: Description, tolerance: f32, rows: &[(i64, f32, f32)]) -> Self {
        let observations = rows.iter().map(|row| row.0).collect();
        let noise = rows.iter().map(|row| vec![row.1]).collect();
        let expected = rows.iter().map(|row| row.2).collect();
        Self { policy, observations, noise, expected, tolerance }
    }

    fn batch(&self) -> Batch {
        Batch::Indices(self.observations.clone())
    }

    fn assert_agrees(&self, actions: Batch) {
        let found: Vec<f32> = match actions {
            Batch::Indices(indices) => indices.iter().map(|&index| index as f32).collect(),
            Batch::Vectors(vectors) => vectors.concat(),
        };
        assert_eq!(found.len(), self.expected.len());
        for (row, (found, expected)) in found.iter().zip(&self.expected).enumerate() {
            let is_close = (found - expected).abs() <= self.tolerance;
            let head = &self.policy.head;
            assert!(is_close, "{head:?}, row {row}: {found} in place of {expected}");
        }
    }
}

/// A network that gives observation `i` row `i` of `scores`.
fn scoring(scores: &[f32], outputs: usize, head: Head) -> Description {
    linear(Encoding::OneHot(scores.len() / outputs), scores, outputs, head)
}

/// Samples an index, where observation `i` has row `i` of `logits`.
fn categorical(logits: &[f32], outputs: usize) -> Description {
    random::softmax(scoring(logits, outputs, Head::Argmax))
}

/// Samples one number, where observation `i` has mean `i` of `means`.
fn gaussian(means: &[f32], deviation: f32, bounds: Bounds, rounds: bool) -> Description {
    let distribution = Some(Distribution::Gaussian { std: vec![deviation] });
    Description { distribution, samples: true, rounds, ..scoring(means, 1, Head::Clip(bounds)) }
}

fn softmax() -> Case {
    let scores = [
        [-200.0, 0.0, -INFINITY, LN_2, 0.0, -200.0],
        [1e30, 1e30, 1e30, 1e30, -3e38, 0.0],
        [-60.0 * LN_2, 0.0, -100.0, -100.0, -100.0, -100.0],
        [f32::NAN; 6],
    ];
    let tiny = 0.5_f32.powi(60);
    let rows = [
        // The odds are 0, 1, 0, 2, 1 and 0.
        (0, 0.0, 1.0),
        (0, 0.24999, 1.0),
        (0, 0.25001, 3.0),
        (0, 0.74999, 3.0),
        (0, 0.75001, 4.0),
        (0, 1.0, 4.0),
        (0, -1.0, 1.0),
        (0, -INFINITY, 1.0),
        (0, f32::NAN, 1.0),
        (0, 2.0, 4.0),
        (0, INFINITY, 4.0),
        // The sums are exactly 1, 2, 3 and 4. One that only equals the threshold is passed over.
        (1, 0.5_f32.next_down(), 1.0),
        (1, 0.5, 2.0),
        (1, 1.0, 3.0),
        // Tiny odds are accurate too.
        (2, 0.9999 * tiny, 0.0),
        (2, 1.0001 * tiny, 1.0),
        (3, 0.5, 0.0),
    ];
    Case::sampled(categorical(scores.as_flattened(), 6), 0.0, &rows)
}

fn normal() -> Case {
    let furthest = 5.199_337_5;
    let mut rows = vec![
        (0, 0.5, 0.0),
        (0, 0.75, 0.674_489_75),
        (0, 0.025, -1.959_964),
        (0, 1e-6, -4.753_424),
        (0, 0.0, -furthest),
        (0, -3.0, -furthest),
        (0, -INFINITY, -furthest),
        (0, f32::NAN, -furthest),
        (0, 1.0, furthest),
        (0, INFINITY, furthest),
    ];
    let even = (1..2000).map(|step| step as f32 / 2000.0);
    let tails = (0..2000).map(|step| 0.992_f32.powi(step) / 2.0);
    let sweep = even.chain(tails.flat_map(|tail| [tail, 1.0 - tail]));
    rows.extend(sweep.map(|noise| (0, noise, reference::normal_quantile(noise.into()) as f32)));
    Case::sampled(gaussian(&[0.0], 1.0, unbounded(), false), 2e-6, &rows)
}

/// The action is `1 + 16 * (0.09375 + 0.375 * z)`, or `2.5 + 6 * z`, from -15 to 17.
fn sampled_and_rounded() -> Case {
    // The quantiles are 0, 0.674, -0.674, 3.09 and -5.2.
    let rows = [(0, 0.5, 2.0), (0, 0.75, 7.0), (0, 0.25, -2.0), (0, 0.999, 17.0), (0, 0.0, -15.0)];
    Case::sampled(gaussian(&[0.09375], 0.375, bounds(-15.0, 17.0), true), 0.0, &rows)
}

fn rounded(body: fn(&[f32], Head) -> Description) -> Case {
    let pairs = [
        (0.5, 0.0),
        (0.5_f32.next_down(), 0.0),
        (0.5_f32.next_up(), 1.0),
        (1.5, 2.0),
        (2.5, 2.0),
        (8_388_607.5, 8_388_608.0),
        (8_388_609.0, 8_388_609.0),
        (1e12, 1e12),
    ];
    let both_signs = pairs.iter().flat_map(|&(score, whole)| [(score, whole), (-score, -whole)]);
    let (scores, expected): (Vec<f32>, Vec<f32>) = both_signs.unzip();
    let observations = (0..scores.len() as i64).collect();
    let policy = Description { rounds: true, ..body(&scores, Head::Clip(unbounded())) };
    Case { policy, observations, noise: Vec::new(), expected, tolerance: 0.0 }
}

fn cases() -> [Case; 5] {
    [
        softmax(),
        normal(),
        sampled_and_rounded(),
        rounded(|scores, head| scoring(scores, 1, head)),
        rounded(|scores, head| table(1, scores, head)),
    ]
}

fn run_sources(case: &Case, examples: &[Example]) -> [harness::Outcome; 2] {
    let (files, batch) = (Files::with_examples(&case.policy, "policy", examples), case.batch());
    [
        harness::run_rust_with_noise(&files.rust, &batch, &case.noise),
        harness::run_c_with_noise(&files.c, &batch, &case.noise),
    ]
}

#[test]
fn rust_and_c_sample_and_round() {
    for case in cases() {
        run_sources(&case, &[]).into_iter().for_each(|outcome| case.assert_agrees(outcome.actions));
    }
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_runtime_samples_and_rounds() {
    for case in cases() {
        let model = Files::new(&case.policy, "");
        case.assert_agrees(harness::run_onnx_with_noise(&model.onnx, &case.batch(), &case.noise));
    }
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_runtime_keeps_an_unbounded_whole_number_within_int64() {
    let policy = gaussian(&[INFINITY, -INFINITY], 1.0, unbounded(), true);
    let edge = i64::MAX as f32;
    let case = Case::sampled(policy, 0.0, &[(0, 0.5, edge.next_down()), (1, 0.5, -edge)]);
    let model = Files::new(&case.policy, "");
    case.assert_agrees(harness::run_onnx_with_noise(&model.onnx, &case.batch(), &case.noise));
}

#[test]
fn the_self_test_notices_a_wrong_sample() {
    // Action 1 has the same score as action 4, which this noise gives.
    let wrong = [(softmax(), Value::Index(1)), (sampled_and_rounded(), Value::Vector(vec![9.0]))];
    for (case, action) in wrong {
        let examples = [Example { observation: Value::Index(0), noise: vec![0.9], action }];
        assert!(run_sources(&case, &examples).iter().all(|outcome| !outcome.self_test));
    }
}

#[test]
fn a_table_that_samples_is_refused() {
    let policy = random::softmax(table(2, &[0.0, 1.0], Head::Argmax));
    assert_eq!(refusal(&policy, &[]), Error::Unfit("a table cannot sample"));
}

#[test]
fn an_example_without_its_noise_is_refused() {
    let index = Value::Index(0);
    let examples = [Example { observation: index.clone(), noise: Vec::new(), action: index }];
    let expected = Error::Unfit("an example's noise is of the wrong size");
    assert_eq!(refusal(&softmax().policy, &examples), expected);
}

/// Each of 100 steps pays the action.
const PAYING: &str = r#"
import gymnasium
import numpy as np
from gymnasium.spaces import Box, Discrete, Space

class Paying(gymnasium.Env):
    def __init__(self, actions: Space) -> None:
        print("This must not reach the reply.")
        self.observation_space, self.action_space = Discrete(1), actions

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple:
        super().reset(seed=seed)
        return 0, {}

    def step(self, action: np.ndarray) -> tuple:
        assert action in self.action_space
        return 0, float(np.sum(action)), False, False, {}

for name, actions in [("Index-v0", Discrete(2)), ("Whole-v0", Box(0, 1, (1, 1), np.int32))]:
    gymnasium.register(name, Paying, max_episode_steps=100, kwargs={"actions": actions})
"#;

#[test]
#[ignore = "needs Python with ONNX Runtime and Gymnasium"]
fn models_sample_in_an_environment_of_ones_own() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("paying.py"), PAYING).unwrap();
    // Each gives 1 three times in four.
    for (policy, env_id) in [
        (categorical(&[0.0, 3_f32.ln()], 2), "paying:Index-v0"),
        (gaussian(&[0.6745], 1.0, bounds(0.0, 1.0), true), "paying:Whole-v0"),
    ] {
        let model = Files::new(&policy, "");
        let play = || harness::play_onnx_from(folder.path(), &model.onnx, env_id, 100, 0);
        let scores = play();
        // The standard error is 0.43.
        assert!((scores.iter().sum::<f64>() / 100.0 - 75.0).abs() < 1.5, "{scores:?}");
        assert_eq!(scores, play());
    }
}
