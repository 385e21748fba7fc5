//! The examples that are chosen for a self test.

use bellows_envs::Batch;
use bellows_policy::{
    Body, Description, Encoding, Head,
    export::{self, Example, Value},
};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{
    combined,
    edges::{linear, table, unbounded},
    random,
    reference::{self, Episode},
};

pub fn examples(policy: &Description) -> Vec<Example> {
    let scores = |batch: &Batch| {
        let mut episode = Episode::new(policy);
        let scores = batch.iter().flat_map(|seen| episode.scores(&reference::owned(seen)));
        Ok::<_, ()>(scores.map(|score| score as f32).collect())
    };
    export::examples(policy, scores, f32::tanh).unwrap()
}

#[test]
fn each_has_the_reference_action_for_its_uniform_noise() {
    let rng = &mut Xoshiro256PlusPlus::seed_from_u64(0);
    for policy in [random::policies(rng), combined::policies(rng)].concat() {
        let (examples, mut episode) = (examples(&policy), Episode::new(&policy));
        let expected = match &policy.body {
            Body::Network { encoding: Encoding::OneHot(count), trunk, .. }
                if trunk.memory.is_none() =>
            {
                8.min(*count)
            }
            _ => 8,
        };
        assert_eq!(examples.len(), expected, "{policy:?}");
        for Example { observation, noise, action } in examples {
            let scores = episode.scores(&observation);
            match (action, reference::action(&policy, &scores, &noise)) {
                (Value::Vector(found), Value::Vector(expected)) => {
                    assert_eq!(found.len(), expected.len());
                    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4));
                }
                (found, expected) => assert_eq!(found, expected),
            }
        }
    }
}

#[test]
fn close_calls_are_left_out() {
    let seen = |policy| Vec::from_iter(examples(&policy).into_iter().map(|case| case.observation));
    let (scores, [first, second]) = ([1.0, 1.000_001, 0.0, 1.0], [0, 1].map(Value::Index));
    // An export holds a table's decisions, so no rounding can change them.
    assert_eq!(seen(table(2, &scores, Head::Argmax)), [second.clone(), first.clone()]);
    assert_eq!(seen(linear(Encoding::OneHot(2), &scores, 2, Head::Argmax)), [second]);
    let unrounded = linear(Encoding::OneHot(2), &[2.25, 2.5001], 1, Head::Clip(unbounded()));
    assert_eq!(seen(Description { rounds: true, ..unrounded }), [first]);
}

#[test]
fn a_failure_to_score_is_passed_on() {
    let policy = table(1, &[0.0], Head::Argmax);
    assert_eq!(export::examples(&policy, |_| Err("no device"), f32::tanh), Err("no device"));
}
