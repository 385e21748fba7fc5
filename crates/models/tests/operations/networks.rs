//! Networks and their optimisers.

use bellows_models::{
    Activation, Adam, Backend, Device, HostBatch, Input, Mlp, MlpConfig, Model, Rows, Sgd,
    definition::{self, AdamStep},
};
use burn::{module::Module, tensor::Tensor};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{assert_close, cpu, devices, floats, numbers, quarters, tensor, vector};

/// A network of one weight and one bias.
fn tiny(values: [f32; 2], device: &Device) -> Model {
    Mlp::from_values(MlpConfig::new(1, &[], 1), values.into(), device).into()
}

fn check_network(
    widths: &MlpConfig,
    rows: usize,
    seed: u64,
    devices: impl Iterator<Item = Device>,
) {
    let (input_shape, output_shape) = ([rows, widths.inputs()], [rows, widths.outputs()]);
    // Small enough that a tanh does not magnify the rounding of its input.
    let size = if widths.activation() == Activation::Tanh { 0.25 } else { 1.0 };
    let values =
        quarters(widths.parameter_count(), seed).iter().map(|value| value * size).collect();
    let values = Mlp::from_values(widths.clone(), values, &cpu()).values().unwrap();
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
        let network = Model::from(Mlp::from_values(widths.clone(), values.clone(), &device));
        let input_tensor = tensor(&input, input_shape, &device);
        assert_close(&floats(network.forward(input_tensor.clone())), &output, &device);

        let mut inferred = Vec::new();
        network.infer(Rows::Dense(&input), &mut inferred).unwrap();
        assert_close(&inferred, &output, &device);

        let (_, gradient) =
            network.differentiate(|network| weigh(network.forward(input_tensor.clone())));
        assert_close(&floats(gradient.into_tensor()), &for_parameters, &device);

        let tracked_input = input_tensor.autodiff().require_grad();
        let gradients = weigh(network.forward(tracked_input.clone())).backward();
        assert_close(&floats(tracked_input.grad(&gradients).unwrap()), &for_input, &device);

        let (_, gradient) = network
            .differentiate(|network| weigh(network.forward(&HostBatch::Vectors(numbers(&input)))));
        assert_close(&floats(gradient.into_tensor()), &for_parameters, &device);

        // The next gradient is written over this one.
        let spoil = || {
            let stale = vector(&vec![f32::NAN; values.len()], &device);
            Adam::new(0.0, 1.0).step(&mut network.clone(), stale.into());
        };
        let hot =
            Vec::from_iter((0..rows).map(|row| (row * row + seed as usize % 99) % widths.inputs()));
        let dense = hot
            .iter()
            .flat_map(|&hot| (0..widths.inputs()).map(move |input| f32::from(input == hot)));
        let results = |input: Input<'_>| {
            spoil();
            let (_, gradient) =
                network.differentiate(|network| weigh(network.forward(input.clone())));
            [floats(network.forward(input)), floats(gradient.into_tensor())].concat()
        };
        let expected = results(tensor(&Vec::from_iter(dense), input_shape, &device).into());
        assert_close(
            &results(Input::HostBatch(&HostBatch::Indices(numbers(&hot)))),
            &expected,
            &device,
        );
        network.infer(Rows::OneHot(&hot), &mut inferred).unwrap();
        assert_close(&inferred, &expected[..output.len()], &device);
    }
}

/// One of the eight combinations of a network's options.
fn varied(mut widths: MlpConfig, variant: u8) -> MlpConfig {
    if variant & 1 != 0 {
        widths = widths.with_activation(Activation::Tanh);
    }
    if variant & 2 != 0 {
        widths = widths.without_biases();
    }
    let constant = if variant & 4 != 0 { widths.outputs() / 2 } else { 0 };
    widths.with_constant_outputs(constant)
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
        inputs in 1..20_usize, hidden in vec(1..90_usize, 0..3), outputs in 1..20_usize, rows in 1..70_usize, variant in 0..8_u8, seed: u64,
    ) {
        check_network(&varied(MlpConfig::new(inputs, &hidden, outputs), variant), rows, seed, cpu_devices());
    }

    #[test]
    fn a_row_gives_the_same_bits_alone_as_in_a_batch(hidden in vec(1..150_usize, 0..4), rows in 1..40_usize, variant in 0..8_u8, seed: u64) {
        for device in cpu_devices() {
            let network = Mlp::new(varied(MlpConfig::new(3, &hidden, 5), variant), &mut Xoshiro256PlusPlus::seed_from_u64(seed), &device);
            let input = quarters(rows * 3, seed);
            let (together, mut alone) = (floats(network.forward(tensor(&input, [rows, 3], &device))), Vec::new());
            for (row, expected) in input.chunks(3).zip(together.chunks(5)) {
                network.infer(Rows::Dense(row), &mut alone).unwrap();
                assert_eq!(alone, expected);
            }
        }
    }
}

proptest! {
    // Few cases, since a GPU compiles a kernel for each shape.
    #![proptest_config(ProptestConfig { cases: 16, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn networks_agree_on_every_backend(hidden in vec(1..70_usize, 0..3), rows in 1..70_usize, variant in 0..8_u8, seed: u64) {
        check_network(&varied(MlpConfig::new(4, &hidden, 3), variant), rows, seed, devices());
    }

    #[test]
    fn adam_and_averaging_match_their_definitions(inputs in 1..90_usize, max_norm in prop_oneof![Just(f32::INFINITY), 0.1..9_f32], seed: u64) {
        let (widths, count) = (MlpConfig::new(inputs, &[], 1), inputs + 1);
        let [start, other] = [seed, !seed].map(|seed| quarters(count, seed));
        let gradients: Vec<_> = (1..=5).map(|step| quarters(count, seed ^ step)).collect();

        let zeros = vector(&vec![0.0; count], &cpu());
        let mut state = [vector(&start, &cpu()), zeros.clone(), zeros];
        for (steps, gradient) in (1..).zip(&gradients) {
            let rate = 0.01 / (1.0 - AdamStep::BETA_1.powi(steps));
            let root_correction = (1.0 - AdamStep::BETA_2.powi(steps)).sqrt().recip();
            state = definition::adam(state, vector(gradient, &cpu()), AdamStep { rate, root_correction, max_norm });
        }
        let expected = floats(definition::blend(state[0].clone(), vector(&other, &cpu()), [0.7, 0.3]));

        for device in devices() {
            let mut network = Model::from(Mlp::from_values(widths.clone(), start.clone(), &device));
            let (snapshot, mut adam) = (network.clone(), Adam::new(0.01, max_norm.into()));
            for gradient in &gradients {
                adam.step(&mut network, vector(gradient, &device).into());
            }
            network.polyak_update(&Model::from(Mlp::from_values(widths.clone(), other.clone(), &device)), 0.3);
            assert_close(&network.values().unwrap(), &expected, &device);
            assert_eq!(snapshot.values().unwrap(), start, "a clone must not change with the original");
        }
    }
}

#[test]
fn networks_and_batches_that_outgrow_the_cache_match_their_definition() {
    for (hidden, rows) in [(&[401, 333][..], 21), (&[37, 45], 2801), (&[300, 390], 270)] {
        check_network(&MlpConfig::new(3, hidden, 14), rows, 0, cpu_devices());
    }
}

#[test]
fn a_network_matches_a_hand_worked_one() {
    for device in devices() {
        // Hidden units relu(x + 1) and relu(-x), then 2 * first + 3 * second - 1.
        let values = vec![1.0, -1.0, 1.0, 0.0, 2.0, 3.0, -1.0];
        let network = Model::from(Mlp::from_values(MlpConfig::new(1, &[2], 1), values, &device));
        let input = || tensor(&[2.0, -3.0], [2, 1], &device);
        assert_eq!(network.head().num_params(), 7);
        assert_eq!(floats(network.forward(input())), [5.0, 8.0]);
        let (_, gradient) = network.differentiate(|network| network.forward(input()).sum());
        assert_eq!(floats(gradient.into_tensor()), [4.0, -9.0, 2.0, 3.0, 3.0, 3.0, 2.0]);
    }
}

#[test]
fn a_transposed_or_sliced_input_is_read_in_its_own_order() {
    for device in devices() {
        let network = Mlp::from_values(MlpConfig::new(2, &[], 1), vec![1.0, 10.0, 0.0], &device);
        let input = tensor(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], [2, 3], &device);
        assert_eq!(floats(network.forward(input.clone().transpose())), [41.0, 52.0, 63.0]);
        assert_eq!(floats(network.forward(input.slice([0..2, 1..3]))), [32.0, 65.0]);
    }
}

#[test]
fn adam_matches_hand_worked_steps() {
    for device in devices() {
        let (mut network, mut adam) = (tiny([1.0, 1.0], &device), Adam::new(0.1, f64::INFINITY));
        adam.step(&mut network, vector(&[2.0, -0.5], &device).into());
        assert_close(&network.values().unwrap(), &[0.9, 1.1], &device);
        // The first weight's corrected moments are now 0.18 / 0.19 and 0.003996 / 0.001999.
        adam.step(&mut network, vector(&[0.0, -0.5], &device).into());
        assert_close(&network.values().unwrap(), &[0.832_994, 1.2], &device);
    }
}

#[test]
fn clipping_uses_the_norm_of_the_whole_gradient() {
    for device in devices() {
        // Adam's first step ignores scale, so a second one shows what the first gradient became.
        let after = |first: [f32; 2], max_norm: f64| {
            let (mut network, mut adam) = (tiny([0.0; 2], &device), Adam::new(1.0, max_norm));
            adam.step(&mut network, vector(&first, &device).into());
            adam.step(&mut network, vector(&[-0.5, -0.5], &device).into());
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
            target.polyak_update(&source, 0.01);
        }
        assert_close(&target.values().unwrap(), &[0.63397; 2], &device);
    }
}

#[test]
fn relu_does_not_hide_a_nan() {
    for device in cpu_devices() {
        let network = Mlp::from_values(MlpConfig::new(1, &[20], 1), vec![1.0; 61], &device);
        for rows in [1, 9] {
            let mut output = Vec::new();
            network.infer(Rows::Dense(&vec![f32::NAN; rows]), &mut output).unwrap();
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
            MlpConfig::new(4, &[64, 64], 2),
            &mut Xoshiro256PlusPlus::seed_from_u64(0),
            &device,
        );
        for rows in [1, 20] {
            let (input, mut output) = (quarters(4 * rows, 0), Vec::new());
            network.infer(Rows::Dense(&input), &mut output).unwrap();
            let allocations = allocation_counter::measure(|| {
                network.infer(Rows::Dense(&input), &mut output).unwrap()
            });
            assert_eq!(allocations.bytes_total, unavoidable.bytes_total, "{device:?}");
        }
    }
}

#[test]
fn gradient_descent_and_mixed_outputs_match_hand_worked_values() {
    for device in devices() {
        let mut network = tiny([1.0, 2.0], &device);
        Sgd { learning_rate: 0.5 }.step(&mut network, vector(&[4.0, -2.0], &device).into());
        assert_eq!(network.values().unwrap(), [-1.0, 3.0]);

        let mut twice =
            network.head().with_mixed_outputs(MlpConfig::new(1, &[], 2), |_, to| [2.0, 10.0][to]);
        twice.set_biases(1..2, 7.0);
        assert_eq!(twice.values().unwrap(), [-2.0, -10.0, 6.0, 7.0]);
    }
}
