//! Each operation on each built backend, against its definition on the CPU and hand-worked values.

use bellows_models::{
    Adam, Backend, Device, Mlp, Penalty, Widths,
    definition::{self, AdamStep},
    td_loss, td_target,
};
use burn::{
    module::Module,
    tensor::{Tensor, TensorData},
};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

fn devices() -> impl Iterator<Item = Device> {
    Backend::built().map(|backend| backend.open().unwrap().device)
}

fn cpu() -> Device {
    Backend::cpu().open().unwrap().device
}

/// Multiples of a quarter. Their sums are exact, so a ReLU tips the same way in any order of adding.
fn quarters(count: usize, seed: u64) -> Vec<f32> {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| stream.random_range(-4..=4) as f32 / 4.0).collect()
}

fn tensor<const D: usize>(values: &[f32], shape: [usize; D], device: &Device) -> Tensor<D> {
    Tensor::from_data(TensorData::new(values.to_vec(), shape), device)
}

fn vector(values: &[f32], device: &Device) -> Tensor<1> {
    tensor(values, [values.len()], device)
}

fn floats<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.try_into_vec_as().unwrap()
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], device: &Device) {
    assert_eq!(found.len(), expected.len());
    let size = expected.iter().fold(1.0, |size, value| value.abs().max(size));
    for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= 1e-5 * size,
            "{device:?} [{index}]: {found}, not {expected}"
        );
    }
}

/// A network of one weight and one bias.
fn tiny(values: [f32; 2], device: &Device) -> Mlp {
    Mlp::from_values(Widths::new(1, &[], 1), values.into(), device)
}

fn check_network(widths: &Widths, rows: usize, seed: u64, devices: impl Iterator<Item = Device>) {
    let (input_shape, output_shape) = ([rows, widths.inputs()], [rows, widths.outputs()]);
    let values = quarters(widths.parameter_count(), seed);
    let input = quarters(rows * widths.inputs(), seed ^ 1);
    let upstream = quarters(rows * widths.outputs(), seed ^ 2);
    let weigh =
        |output: Tensor<2>| (tensor(&upstream, output_shape, &output.device()) * output).sum();

    let parameters = vector(&values, &cpu().autodiff()).require_grad();
    let tracked_input = tensor(&input, input_shape, &cpu().autodiff()).require_grad();
    let output = definition::mlp(parameters.clone(), tracked_input.clone(), widths);
    let gradients = weigh(output.clone()).backward();
    let for_parameters = floats(parameters.grad(&gradients).unwrap());
    let for_input = floats(tracked_input.grad(&gradients).unwrap());
    let output = floats(output);

    for device in devices {
        let network = Mlp::from_values(widths.clone(), values.clone(), &device);
        let input_tensor = tensor(&input, input_shape, &device);
        assert_close(&floats(network.forward(input_tensor.clone())), &output, &device);

        let mut inferred = Vec::new();
        network.infer(&input, &mut inferred).unwrap();
        assert_close(&inferred, &output, &device);

        let (_, gradient) =
            network.differentiate(|network| weigh(network.forward(input_tensor.clone())));
        assert_close(&floats(gradient), &for_parameters, &device);

        let tracked_input = input_tensor.autodiff().require_grad();
        let gradients = weigh(network.forward(tracked_input.clone())).backward();
        assert_close(&floats(tracked_input.grad(&gradients).unwrap()), &for_input, &device);
    }
}

fn cpu_devices() -> impl Iterator<Item = Device> {
    Backend::built()
        .filter(|&backend| backend != Backend::Wgpu)
        .map(|backend| backend.open().unwrap().device)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn fused_networks_match_their_definition(
        inputs in 1..20_usize, hidden in vec(1..90_usize, 0..3), outputs in 1..20_usize, rows in 1..70_usize, seed: u64,
    ) {
        check_network(&Widths::new(inputs, &hidden, outputs), rows, seed, cpu_devices());
    }

    #[test]
    fn a_row_gives_the_same_bits_alone_as_in_a_batch(hidden in vec(1..150_usize, 0..4), rows in 1..40_usize, seed: u64) {
        for device in cpu_devices() {
            let network = Mlp::new(Widths::new(3, &hidden, 5), &mut Xoshiro256PlusPlus::seed_from_u64(seed), &device);
            let input = quarters(rows * 3, seed);
            let (together, mut alone) = (floats(network.forward(tensor(&input, [rows, 3], &device))), Vec::new());
            for (row, expected) in input.chunks(3).zip(together.chunks(5)) {
                network.infer(row, &mut alone).unwrap();
                assert_eq!(alone, expected);
            }
        }
    }
}

proptest! {
    // Few cases, since a GPU compiles a kernel for each shape.
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn networks_agree_on_every_backend(hidden in vec(1..70_usize, 0..3), rows in 1..70_usize, seed: u64) {
        check_network(&Widths::new(4, &hidden, 3), rows, seed, devices());
    }

    #[test]
    fn targets_and_losses_match_their_definitions(rows in 1..70_usize, columns in 1..7_usize, seed: u64) {
        let shape = [rows, columns];
        let (values, next) = (quarters(rows * columns, seed), quarters(rows * columns, seed ^ 1));
        let rewards = quarters(rows, seed ^ 2);
        let discounts: Vec<f32> = quarters(rows, seed ^ 3).into_iter().map(f32::abs).collect();
        let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
        let actions: Vec<usize> = (0..rows).map(|_| stream.random_range(0..columns)).collect();

        type Target = fn(Tensor<2>, &[f32], &[f32]) -> Tensor<1>;
        type Loss = fn(Tensor<2>, &[usize], Tensor<1>, Penalty) -> Tensor<1>;
        for penalty in [Penalty::Huber, Penalty::Squared] {
            let results = |target: Target, loss: Loss, device: &Device| {
                let [values, next] = [&values, &next].map(|values| tensor(values, shape, device).autodiff().require_grad());
                let targets = target(next.clone(), &rewards, &discounts);
                let loss = loss(values.clone(), &actions, targets.clone(), penalty);
                let gradients = (loss.clone() * 3.0).backward();
                assert!(next.grad(&gradients).is_none(), "a target is a constant");
                [floats(targets), floats(loss), floats(values.grad(&gradients).unwrap())].concat()
            };
            let expected = results(definition::td_target, definition::td_loss, &cpu());
            for device in devices() {
                assert_close(&results(td_target, td_loss, &device), &expected, &device);
            }
        }
    }

    #[test]
    fn adam_and_averaging_match_their_definitions(inputs in 1..90_usize, max_norm in prop_oneof![Just(f32::INFINITY), 0.1..9_f32], seed: u64) {
        let (widths, count) = (Widths::new(inputs, &[], 1), inputs + 1);
        let [start, other] = [seed, !seed].map(|seed| quarters(count, seed));
        let gradients: Vec<_> = (1..=5).map(|step| quarters(count, seed ^ step)).collect();

        let zeros = vector(&vec![0.0; count], &cpu());
        let mut state = [vector(&start, &cpu()), zeros.clone(), zeros];
        for (steps, gradient) in (1..).zip(&gradients) {
            let rate = 0.01 / (1.0 - AdamStep::BETA_1.powi(steps));
            let root_correction = (1.0 - AdamStep::BETA_2.powi(steps)).sqrt().recip();
            state = definition::adam(state, vector(gradient, &cpu()), AdamStep { rate, root_correction, max_norm });
        }
        let expected = floats(definition::blend(state[0].clone(), vector(&other, &cpu()), 0.3));

        for device in devices() {
            let mut network = Mlp::from_values(widths.clone(), start.clone(), &device);
            let (snapshot, mut adam) = (network.clone(), Adam::new(0.01, max_norm.into()));
            for gradient in &gradients {
                adam.step(&mut network, vector(gradient, &device));
            }
            network.approach(&Mlp::from_values(widths.clone(), other.clone(), &device), 0.3);
            assert_close(&network.values().unwrap(), &expected, &device);
            assert_eq!(snapshot.values().unwrap(), start, "a clone must not change with the original");
        }
    }
}

#[test]
fn networks_and_batches_that_outgrow_the_cache_match_their_definition() {
    for (hidden, rows) in [(&[401, 333][..], 21), (&[37, 45], 2801), (&[300, 390], 270)] {
        check_network(&Widths::new(3, hidden, 14), rows, 0, cpu_devices());
    }
}

#[test]
fn a_network_matches_a_hand_worked_one() {
    for device in devices() {
        // Hidden units relu(x + 1) and relu(-x), then 2 * first + 3 * second - 1.
        let values = vec![1.0, -1.0, 1.0, 0.0, 2.0, 3.0, -1.0];
        let network = Mlp::from_values(Widths::new(1, &[2], 1), values, &device);
        let input = || tensor(&[2.0, -3.0], [2, 1], &device);
        assert_eq!(network.num_params(), 7);
        assert_eq!(floats(network.forward(input())), [5.0, 8.0]);
        let (_, gradient) = network.differentiate(|network| network.forward(input()).sum());
        assert_eq!(floats(gradient), [4.0, -9.0, 2.0, 3.0, 3.0, 3.0, 2.0]);
    }
}

#[test]
fn a_transposed_or_sliced_input_is_read_in_its_own_order() {
    for device in devices() {
        let network = Mlp::from_values(Widths::new(2, &[], 1), vec![1.0, 10.0, 0.0], &device);
        let input = tensor(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [2, 3], &device);
        assert_eq!(floats(network.forward(input.clone().transpose())), [41.0, 52.0, 63.0]);
        assert_eq!(floats(network.forward(input.slice([0..2, 1..3]))), [32.0, 65.0]);
    }
}

#[test]
fn a_terminal_target_ignores_the_next_values() {
    for device in devices() {
        let next = tensor(&[100.0, 0.0, f32::NAN, f32::NAN, 4.0, 8.0], [3, 2], &device);
        assert_eq!(floats(td_target(next, &[1.0; 3], &[0.0, 0.0, 0.5])), [1.0, 1.0, 5.0]);
    }
}

#[test]
fn right_predictions_cost_nothing() {
    for device in devices() {
        for penalty in [Penalty::Huber, Penalty::Squared] {
            let loss = td_loss(
                tensor(&[1.0, 2.0], [2, 1], &device),
                &[0, 0],
                vector(&[1.0, 2.0], &device),
                penalty,
            );
            assert_eq!(floats(loss), [0.0]);
        }
    }
}

#[test]
fn adam_matches_hand_worked_steps() {
    for device in devices() {
        let (mut network, mut adam) = (tiny([1.0, 1.0], &device), Adam::new(0.1, f64::INFINITY));
        adam.step(&mut network, vector(&[2.0, -0.5], &device));
        assert_close(&network.values().unwrap(), &[0.9, 1.1], &device);
        // The first weight's corrected moments are now 0.18 / 0.19 and 0.003996 / 0.001999.
        adam.step(&mut network, vector(&[0.0, -0.5], &device));
        assert_close(&network.values().unwrap(), &[0.832_994, 1.2], &device);
    }
}

#[test]
fn clipping_uses_the_norm_of_the_whole_gradient() {
    for device in devices() {
        // Adam's first step ignores scale, so a second one shows what the first gradient became.
        let after = |first: [f32; 2], max_norm: f64| {
            let (mut network, mut adam) = (tiny([0.0; 2], &device), Adam::new(1.0, max_norm));
            adam.step(&mut network, vector(&first, &device));
            adam.step(&mut network, vector(&[-0.5, -0.5], &device));
            network.values().unwrap()
        };
        assert_close(&after([3.0, 4.0], 1.0), &after([0.6, 0.8], f64::INFINITY), &device);
    }
}

#[test]
fn a_soft_target_update_is_only_soft() {
    for device in devices() {
        let (source, mut target) = (tiny([1.0; 2], &device), tiny([0.0; 2], &device));
        for _ in 0..100 {
            target.approach(&source, 0.01);
        }
        assert_close(&target.values().unwrap(), &[0.63397; 2], &device);
    }
}

#[test]
fn relu_does_not_hide_a_nan() {
    for device in cpu_devices() {
        let network = Mlp::from_values(Widths::new(1, &[20], 1), vec![1.0; 61], &device);
        for rows in [1, 9] {
            let mut output = Vec::new();
            network.infer(&vec![f32::NAN; rows], &mut output).unwrap();
            assert!(output.iter().all(|value| value.is_nan()));
        }
    }
}

#[test]
fn acting_on_the_cpu_allocates_no_buffer() {
    for device in cpu_devices() {
        // Burn lends no tensor without copying its handle. That is free on ndarray; flex boxes a stride.
        let handle = vector(&[0.0], &device);
        let unavoidable =
            allocation_counter::measure(|| drop(std::hint::black_box(handle.clone())));
        assert!(unavoidable.bytes_total <= 8);

        let network = Mlp::new(
            Widths::new(4, &[64, 64], 2),
            &mut Xoshiro256PlusPlus::seed_from_u64(0),
            &device,
        );
        for rows in [1, 20] {
            let (input, mut output) = (quarters(4 * rows, 0), Vec::new());
            network.infer(&input, &mut output).unwrap();
            let allocations =
                allocation_counter::measure(|| network.infer(&input, &mut output).unwrap());
            assert_eq!(allocations.bytes_total, unavoidable.bytes_total, "{device:?}");
        }
    }
}
