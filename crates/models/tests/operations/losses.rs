//! Targets and losses.

use bellows_models::{
    self as fused, Device, HostBatch, HostVec, Mlp, MlpConfig, Model, Penalty, Soft, Surrogate,
    definition, td_loss, td_target,
};
use burn::tensor::Tensor;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{assert_close, cpu, devices, floats, numbers, quarters, tensor, vector};

/// The output of `operation` on tracked inputs, and then the gradient of each, if any flows to it.
fn results<const N: usize, const D: usize>(
    inputs: [(&[f32], [usize; 2]); N],
    device: &Device,
    operation: impl Fn([Tensor<2>; N]) -> Tensor<D>,
) -> Vec<f32> {
    let tracked =
        inputs.map(|(values, shape)| tensor(values, shape, device).autodiff().require_grad());
    let output = operation(tracked.clone());
    let upstream = tensor(&quarters(output.shape().num_elements(), 7), output.dims(), device) + 2.0;
    let anchor = tracked[0].clone().sum() * 0.0;
    let gradients = ((output.clone() * upstream).sum() + anchor).backward();
    let gradient = |input: &Tensor<2>| {
        input.grad(&gradients).unwrap_or_else(|| input.clone().without_autodiff() * 0.0)
    };
    floats(output).into_iter().chain(tracked.iter().map(gradient).flat_map(floats)).collect()
}

/// Holds the expression, with `$via` as the fused operations, to the same with the definitions.
macro_rules! assert_matches_definition {
    ($inputs:expr, |$via:ident, $tensors:pat_param| $operation:expr) => {
        let expected = results($inputs, &cpu(), |$tensors| {
            use definition as $via;
            $operation
        });
        for device in devices() {
            let found = results($inputs, &device, |$tensors| {
                use fused as $via;
                $operation
            });
            assert_close(&found, &expected, &device);
        }
    };
}

/// Numbers of about unit size of which no two are equal, so that no choice between them is a tie.
fn distinct(count: usize, seed: u64) -> Vec<f32> {
    let offset = (seed % 7 + 1) as f32 * 1e-4;
    (1..)
        .zip(quarters(count, seed))
        .map(|(index, value)| value + offset + index as f32 * 4e-4)
        .collect()
}

fn indices(rows: usize, columns: usize, seed: u64) -> HostVec<usize> {
    quarters(rows, seed).iter().map(|value| (value * 4.0 + 4.0) as usize % columns).collect()
}

proptest! {
    // Few cases, since a GPU compiles a kernel for each shape.
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn td_targets_and_losses_match_their_definitions(rows in 1..70_usize, columns in 1..7_usize, seed: u64) {
        let [values, next] = [seed, seed ^ 1].map(|seed| distinct(rows * columns, seed));
        let inputs = [(&values[..], [rows, columns]), (&next[..], [rows, columns])];
        let (rewards, actions) = (numbers(&quarters(rows, seed ^ 2)), indices(rows, columns, seed));
        let discounts: HostVec = quarters(rows, seed ^ 3).into_iter().map(f32::abs).collect();

        for (penalty, weights) in [(Penalty::Huber, None), (Penalty::Squared, None), (Penalty::Huber, Some(&discounts))] {
            assert_matches_definition!(inputs, |via, [values, next]| {
                via::td_loss(values, &actions, via::td_target(next, &rewards, &discounts), weights, penalty)
            });
        }
        assert_matches_definition!(inputs, |via, [values, next]| via::double_td_target(next, values, &rewards, &discounts));
        for device in devices() {
            let found = results([inputs[1]], &device, |[next]| td_target(next, &rewards, &discounts));
            assert!(found[rows..].iter().all(|&slope| slope == 0.0), "a target is a constant");
        }
    }

    #[test]
    fn the_surrogate_matches_its_definition(rows in 1..70_usize, size in 1..4_usize, seed: u64) {
        let (taken, drawn) = (indices(rows, 2 * size, seed), quarters(rows * size, seed ^ 1));
        let mixed = taken.iter().zip(drawn.chunks(size)).flat_map(|(&taken, drawn)| [&[(taken % 2) as f32, (taken % 3) as f32], drawn].concat());
        let kinds = [(HostBatch::Vectors(mixed.collect()), &[2, 3][..]), (HostBatch::Indices(taken), &[]), (HostBatch::Vectors(drawn.into()), &[])];
        for (actions, choices) in &kinds {
            let shape = [rows, choices.iter().sum::<usize>() + 2 * size];
            let outputs = distinct(rows * shape[1], seed);
            let [log_probs, _] = fused::distributions::log_prob_and_entropy(tensor(&outputs, shape, &cpu()), actions, choices);
            let old_log_probs = floats(log_probs + vector(&quarters(rows, seed ^ 2), &cpu()) * 0.5).into();
            let advantages = &quarters(rows, seed ^ 3).into();
            let batch = Surrogate { actions, choices, old_log_probs: &old_log_probs, advantages, clip: 0.2, entropy: 0.3, log_barrier: 0.1 };
            assert_matches_definition!([(&outputs[..], shape)], |via, [outputs]| via::surrogate_loss(outputs, &batch));
        }
    }

    #[test]
    fn the_soft_operations_match_their_definitions(rows in 1..70_usize, size in 1..4_usize, hidden in vec(1..70_usize, 0..3), seed: u64) {
        // Large enough that some log deviations are clamped.
        let outputs = Vec::from_iter(distinct(rows * 2 * size, seed).iter().map(|value| value * 2.5));
        let outputs = (&outputs[..], [rows, 2 * size]);
        let [noise, observations, rewards, discounts] = &[(size, 1), (2, 2), (1, 3), (1, 4)].map(|(width, part)| numbers(&distinct(rows * width, seed ^ part)));
        let critics = |like: &Tensor<2>| [5, 6].map(|part| {
            Mlp::new(MlpConfig::new(2 + size, &hidden, 1), &mut Xoshiro256PlusPlus::seed_from_u64(seed ^ part), &like.device().without_autodiff())
        }).map(Model::from);

        for part in 0..3 {
            assert_matches_definition!([outputs], |via, [outputs]| {
                let critics = critics(&outputs);
                let soft = Soft { critics: critics.each_ref(), observations, noise, temperature: 0.3 };
                match part {
                    2 => via::soft_target(outputs, &soft, rewards, discounts),
                    _ => via::soft_loss(outputs, &soft)[part].clone(),
                }
            });
        }
        let columns = [rewards, discounts].map(|values| (&values[..], [rows, 1]));
        assert_matches_definition!(columns, |via, [values, targets]| via::squared_error(values, targets.reshape([-1])));
    }
}

#[test]
fn the_soft_value_matches_a_hand_worked_one() {
    for device in devices() {
        let critic = |values: [f32; 3]| {
            Model::from(Mlp::from_values(MlpConfig::new(2, &[], 1), values.into(), &device))
        };
        let (high, low) = (critic([0.0, 0.0, 9.0]), critic([4.0, 2.0, 0.0]));
        // The mean is 0.25 and the deviation 1, so noise of 0.25 gives the action tanh(0.5).
        let (outputs, quarter) = (tensor(&[0.25, 0.0], [1, 2], &device), &numbers(&[0.25]));
        let action = 0.462_117_f32;
        let log_prob = -0.031_25 - 0.918_938_5 - (1.0 - action * action).ln();
        let value = 1.0 + 2.0 * action - 0.5 * log_prob;

        for critics in [[&high, &low], [&low, &high]] {
            let soft = Soft { critics, observations: quarter, noise: quarter, temperature: 0.5 };
            let [loss, entropy] = fused::soft_loss(outputs.clone(), &soft);
            let target = fused::soft_target(outputs.clone(), &soft, &numbers(&[3.0]), quarter);
            let found = [loss, entropy, target].map(floats).concat();
            assert_close(&found, &[-value, -log_prob, 3.0 + 0.25 * value], &device);
        }
    }
}

#[test]
fn the_surrogate_gains_nothing_past_the_clip_but_loses_in_full() {
    for device in devices() {
        // Each action had the probability 0.25 and now has 0.5, so each ratio is 2.
        let old_log_probs = numbers(&[0.25_f32.ln(); 2]);
        let batch = Surrogate {
            actions: &HostBatch::Indices(numbers(&[0, 0])),
            old_log_probs: &old_log_probs,
            advantages: &numbers(&[1.0, -1.0]),
            clip: 0.2,
            entropy: 0.0,
            choices: &[],
            log_barrier: 0.0,
        };
        let logits = tensor(&[0.0; 4], [2, 2], &device).autodiff().require_grad();
        let loss = fused::surrogate_loss(logits.clone(), &batch);
        assert_close(
            &floats(logits.grad(&loss.backward()).unwrap()),
            &[0.0, 0.0, 0.5, -0.5],
            &device,
        );
        assert_close(&floats(loss), &[-(1.2 - 2.0) / 2.0], &device);
    }
}

#[test]
fn a_terminal_target_ignores_the_next_values() {
    for device in devices() {
        let next = tensor(&[100.0, 0.0, f32::NAN, f32::NAN, 4.0, 8.0], [3, 2], &device);
        assert_eq!(
            floats(td_target(next, &numbers(&[1.0; 3]), &numbers(&[0.0, 0.0, 0.5]))),
            [1.0, 1.0, 5.0]
        );
    }
}

#[test]
fn right_predictions_cost_nothing() {
    for device in devices() {
        for penalty in [Penalty::Huber, Penalty::Squared] {
            let loss = td_loss(
                tensor(&[1.0, 2.0], [2, 1], &device),
                &numbers(&[0, 0]),
                vector(&[1.0, 2.0], &device),
                None,
                penalty,
            );
            assert_eq!(floats(loss), [0.0]);
        }
    }
}

#[test]
fn a_masked_logit_has_no_entropy_and_no_gradient() {
    for device in devices() {
        let batch = Surrogate {
            actions: &HostBatch::Indices(numbers(&[1])),
            choices: &[],
            old_log_probs: &numbers(&[0.5_f32.ln()]),
            advantages: &numbers(&[1.0]),
            clip: 0.2,
            entropy: 1.0,
            log_barrier: 0.5,
        };
        let logits = tensor(&[-1e30, 0.0, 0.0], [1, 3], &device).autodiff().require_grad();
        let loss = fused::surrogate_loss(logits.clone(), &batch);
        assert_close(&floats(logits.grad(&loss.backward()).unwrap()), &[0.0, -0.5, 0.5], &device);
        // The ratio is 1, the entropy ln 2, and the barrier -ln 2.
        assert_close(&floats(loss), &[-1.0 - 0.5 * 2_f32.ln()], &device);
    }
}

#[test]
fn the_parts_of_an_action_add_up() {
    let (outputs, taken) =
        (tensor(&[0.0; 5], [1, 5], &cpu()), HostBatch::Vectors(numbers(&[1.0, 2.0])));
    let found = fused::distributions::log_prob_and_entropy(outputs, &taken, &[2, 3]);
    assert_close(&found.map(floats).concat(), &[-6_f32.ln(), 6_f32.ln()], &cpu());
}
