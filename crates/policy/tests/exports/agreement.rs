//! Random policies act as the reference does, in every format.

use std::sync::LazyLock;

use bellows_policy::{
    Body, Description,
    export::{Example, Value},
};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{
    Files, combined,
    examples::examples,
    harness::{self, Batch},
    random,
    reference::{self, Episode, MASKED},
};

/// The lengths of the episodes that a plain policy plays, and one that combines parts.
const PLAIN: &[usize] = &[10_000];
const COMBINED: &[usize] = &[1, 2, 5, 40, 3, 149];

static CASES: LazyLock<Vec<Case>> = LazyLock::new(|| {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    let mut cases = Vec::new();
    for policy in random::policies(rng) {
        cases.push(Case::new(cases.len(), random::examples(rng, &policy), policy, PLAIN, rng));
    }
    for policy in combined::policies(rng) {
        cases.push(Case::new(cases.len(), examples(&policy), policy, COMBINED, rng));
    }
    cases
});

struct Case {
    number: usize,
    policy: Description,
    examples: Vec<Example>,
    episodes: Vec<Batch>,
    noise: Vec<Vec<f32>>,
    scores: Vec<Vec<f64>>,
}

impl Case {
    fn new(
        number: usize,
        examples: Vec<Example>,
        policy: Description,
        lengths: &[usize],
        rng: &mut Xoshiro256PlusPlus,
    ) -> Self {
        let mut scores = Vec::new();
        let episode = |&length: &usize| {
            let (mut indices, mut vectors) = (Vec::new(), Vec::new());
            let mut episode = Episode::new(&policy);
            for _ in 0..length {
                let observation = random::observation(rng, &policy);
                scores.push(episode.scores(&observation));
                match observation {
                    Value::Index(index) => indices.push(index as i64),
                    Value::Vector(vector) => vectors.push(vector),
                    Value::Fields(record) => vectors.push(reference::elements(&record, true)),
                }
            }
            if vectors.is_empty() { Batch::Indices(indices) } else { Batch::Vectors(vectors) }
        };
        let episodes = lengths.iter().map(episode).collect();
        let noise = scores.iter().map(|_| random::noise(rng, &policy)).collect();
        Self { number, policy, examples, episodes, noise, scores }
    }

    fn files(&self) -> Files {
        Files::with_examples(&self.policy, &format!("{} é*/", self.number), &self.examples)
    }

    fn assert_agrees(&self, actions: Batch) {
        let actions = match actions {
            Batch::Indices(indices) => indices.iter().map(|&index| vec![index as f32]).collect(),
            Batch::Vectors(vectors) => vectors,
        };
        assert_eq!(actions.len(), self.scores.len());
        let (policy, is_network) = (&self.policy, matches!(self.policy.body, Body::Network { .. }));
        for ((found, scores), noise) in actions.iter().zip(&self.scores).zip(&self.noise) {
            let nudged = |nudge| match reference::nudged_action(policy, scores, noise, nudge) {
                Value::Index(index) => vec![index as f32],
                Value::Vector(vector) => vector,
                Value::Fields(_) => unreachable!("an action has no fields"),
            };
            let (expected, choices) = (nudged(0.0), reference::choices(policy, scores));
            let agrees = |part: usize| match (choices.get(part), found[part], expected[part]) {
                (Some(own), a, _)
                    if own[a as usize] == MASKED && own.iter().any(|&x| x > MASKED) =>
                {
                    false
                }
                (Some(_), a, _) if policy.samples => {
                    (nudged(-1e-5)[part]..=nudged(1e-5)[part]).contains(&a)
                }
                (Some(own), a, b) => {
                    a == b || is_network && own[b as usize] - own[a as usize] < 1e-5
                }
                (None, a, _) if policy.rounds => {
                    [-1e-4, 1e-4].iter().any(|&by| a == nudged(by)[part])
                }
                (None, a, b) => (a - b).abs() < 1e-4,
            };
            let agrees = found.len() == expected.len() && (0..found.len()).all(agrees);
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
        let outcome = harness::run_rust_episodes(&case.files().rust, &case.episodes, &case.noise);
        assert!(outcome.self_test, "policy {}", case.number);
        case.assert_agrees(outcome.actions);
    }
}

#[test]
fn c_agrees() {
    for case in CASES.iter() {
        let outcome = harness::run_c_episodes(&case.files().c, &case.episodes, &case.noise);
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
        .map(|(files, case)| (&*files.onnx, &*case.episodes, &*case.noise));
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
