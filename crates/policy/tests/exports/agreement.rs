//! Random policies act as the reference does, in every format.

use std::sync::LazyLock;

use bellows_policy::{
    Body, Description,
    export::{Example, Value},
};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{
    Files,
    harness::{self, Batch},
    random, reference,
};

const OBSERVATIONS: usize = 10_000;

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(0);
    let policies = random::policies(&mut rng).into_iter().enumerate();
    policies.map(|(number, policy)| Case::new(number, policy, &mut rng)).collect()
});

struct Case {
    number: usize,
    policy: Description,
    examples: Vec<Example>,
    observations: Batch,
    noise: Vec<Vec<f32>>,
    scores: Vec<Vec<f64>>,
}

impl Case {
    fn new(number: usize, policy: Description, rng: &mut Xoshiro256PlusPlus) -> Self {
        let (mut indices, mut vectors, mut scores) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..OBSERVATIONS {
            let observation = random::observation(rng, &policy.body);
            scores.push(reference::scores(&policy, &observation));
            match observation {
                Value::Index(index) => indices.push(index as i64),
                Value::Vector(vector) => vectors.push(vector),
                Value::Fields(_) => unreachable!("fields have tests of their own"),
            }
        }
        let observations =
            if vectors.is_empty() { Batch::Indices(indices) } else { Batch::Vectors(vectors) };
        let noise = (0..OBSERVATIONS).map(|_| random::noise(rng, &policy)).collect();
        let examples = random::examples(rng, &policy);
        Self { number, policy, examples, observations, noise, scores }
    }

    fn files(&self) -> Files {
        Files::with_examples(&self.policy, &format!("{} é*/", self.number), &self.examples)
    }

    fn assert_agrees(&self, actions: Batch) {
        let actions: Vec<Value> = match actions {
            Batch::Indices(indices) => indices.iter().map(|&i| Value::Index(i as usize)).collect(),
            Batch::Vectors(vectors) => vectors.into_iter().map(Value::Vector).collect(),
        };
        assert_eq!(actions.len(), OBSERVATIONS);
        let is_network = matches!(self.policy.body, Body::Network { .. });
        let policy = &self.policy;
        for ((found, scores), noise) in actions.iter().zip(&self.scores).zip(&self.noise) {
            let expected = reference::action(policy, scores, noise);
            let nudged = |nudge| reference::nudged_action(policy, scores, noise, nudge);
            let agrees = match (found, &expected) {
                (&Value::Index(found), _) if policy.samples => {
                    matches!([-1e-5, 1e-5].map(nudged), [Value::Index(first), Value::Index(last)]
                        if (first..=last).contains(&found))
                }
                (Value::Vector(a), _) if policy.rounds => {
                    matches!([-1e-4, 1e-4].map(nudged), [Value::Vector(low), Value::Vector(high)]
                        if a.len() == low.len()
                            && (0..a.len()).all(|i| a[i] == low[i] || a[i] == high[i]))
                }
                (&Value::Index(a), &Value::Index(b)) => {
                    a == b || is_network && scores[b] - scores[a] < 1e-5
                }
                (Value::Vector(a), Value::Vector(b)) => {
                    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| (a - b).abs() < 1e-4)
                }
                _ => false,
            };
            assert!(agrees, "policy {}: {found:?} in place of {expected:?}", self.number);
        }
    }
}

fn all_files() -> Vec<Files> {
    CASES.iter().map(Case::files).collect()
}

#[test]
fn rust_agrees() {
    for case in CASES.iter() {
        let outcome =
            harness::run_rust_with_noise(&case.files().rust, &case.observations, &case.noise);
        assert!(outcome.self_test, "policy {}", case.number);
        case.assert_agrees(outcome.actions);
    }
}

#[test]
fn c_agrees() {
    for case in CASES.iter() {
        let outcome = harness::run_c_with_noise(&case.files().c, &case.observations, &case.noise);
        assert!(outcome.self_test, "policy {}", case.number);
        case.assert_agrees(outcome.actions);
    }
}

#[test]
#[ignore = "needs Python with ONNX Runtime"]
fn onnx_runtime_agrees() {
    let files = all_files();
    let jobs = files
        .iter()
        .zip(CASES.iter())
        .map(|(files, case)| (&*files.onnx, &case.observations, &*case.noise));
    let replies = harness::run_onnx_many(&jobs.collect::<Vec<_>>());
    assert_eq!(replies.len(), CASES.len());
    CASES.iter().zip(replies).for_each(|(case, actions)| case.assert_agrees(actions));
}

#[test]
fn rust_has_no_warning_as_a_crate_or_as_a_module() {
    harness::lint_rust(&all_files().iter().map(|files| &*files.rust).collect::<Vec<_>>());
}

#[test]
fn all_the_headers_share_one_file_in_c_and_in_cpp() {
    harness::lint_c(&all_files().iter().map(|files| &*files.c).collect::<Vec<_>>());
}
