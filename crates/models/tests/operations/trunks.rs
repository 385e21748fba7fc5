//! Convolutions, LayerNorm and memory.

use bellows_models::{
    Backend, Device, HostBatch, Mlp, MlpConfig, Model, PictureConfig, Rows, Sequences, TrunkConfig,
    definition, threads,
};
use burn::tensor::Tensor;
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use rand::{RngExt, SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{assert_close, cpu, devices, floats, numbers, tensor, vector};

fn uniform(count: usize, seed: u64) -> Vec<f32> {
    let mut stream = Xoshiro256PlusPlus::seed_from_u64(seed);
    (0..count).map(|_| stream.random_range(-1.0..1.0)).collect()
}

fn untrained(trunk: TrunkConfig, seed: u64) -> Mlp {
    let config = MlpConfig::new(trunk.inputs, &[], 3).with_trunk(trunk);
    Mlp::new(config, &mut Xoshiro256PlusPlus::seed_from_u64(seed), &cpu())
}

/// A picture between some other inputs.
fn around(shape: [usize; 4], convolutions: Vec<[usize; 3]>, others: usize) -> TrunkConfig {
    let pictures = vec![PictureConfig { start: others, shape, convolutions }];
    TrunkConfig {
        inputs: 2 * others + shape.iter().product::<usize>(),
        pictures,
        ..TrunkConfig::default()
    }
}

fn check(
    trunk: TrunkConfig,
    batch_sizes: &[usize],
    seed: u64,
    devices: impl Iterator<Item = Device>,
) {
    let (network, rows) = (untrained(trunk, seed), batch_sizes.iter().sum());
    let (config, mut values) = (network.config(), network.values().unwrap());
    values
        .iter_mut()
        .zip(uniform(config.parameter_count(), seed))
        .for_each(|(value, noise)| *value += 0.05 * noise);
    let (shape, states) =
        ([rows, config.inputs()], &uniform(batch_sizes[0] * config.memory(), seed ^ 1));
    let (input, sequences) =
        (uniform(rows * config.inputs(), seed ^ 2), Some(Sequences { batch_sizes, states }));
    let weigh = |output: Tensor<2>| {
        (tensor(&uniform(rows * 3, seed ^ 3), [rows, 3], &output.device()) * output).sum()
    };

    let parameters = vector(&values, &cpu().autodiff()).require_grad();
    let tracked = tensor(&input, shape, &cpu().autodiff()).require_grad();
    let parts = definition::split(&parameters, config);
    let (output, _) = definition::network(parts, tracked.clone().into(), sequences, config);
    let gradients = weigh(output.clone()).backward();
    let (of_parameters, of_input) =
        (floats(parameters.grad(&gradients).unwrap()), floats(tracked.grad(&gradients).unwrap()));
    let output = floats(output);

    for device in devices {
        let network = Model::from(Mlp::from_values(config.clone(), values.clone(), &device));
        let constants = &HostBatch::Vectors(numbers(&input));
        assert_close(&floats(network.unroll(constants.into(), sequences)), &output, &device);
        let (_, gradient) =
            network.differentiate(|network| weigh(network.unroll(constants.into(), sequences)));
        assert_close(&floats(gradient.into_tensor()), &of_parameters, &device);

        let tracked = tensor(&input, shape, &device).autodiff().require_grad();
        let gradients = weigh(network.unroll(tracked.clone().into(), sequences)).backward();
        assert_close(&floats(tracked.grad(&gradients).unwrap()), &of_input, &device);

        let (mut states, mut rest, mut stepped) = (states.clone(), &input[..], Vec::new());
        for &count in batch_sizes {
            let (seen, mut outputs) =
                (rest.split_off(..count * config.inputs()).unwrap(), Vec::new());
            network
                .step(Rows::Dense(seen), &mut states[..count * config.memory()], &mut outputs)
                .unwrap();
            stepped.extend(outputs);
        }
        assert_close(&stepped, &output, &device);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_trunk_matches_its_definition(
        shape in [1..3_usize, 9..14, 9..14, 1..5], convolutions in vec([8..34_usize, 1..4, 1..3], 0..3), others in 0..3_usize,
        dense in vec(8..70_usize, 0..3), is_normalised: bool, memory in prop_oneof![Just(0_usize), 1..40_usize],
        mut batch_sizes in vec(1..7_usize, 1..5), seed: u64,
    ) {
        batch_sizes.sort_by(|first, second| second.cmp(first));
        let mut trunk = TrunkConfig { dense, is_normalised, memory, ..around(shape, convolutions, others) };
        trunk.pictures.retain(|picture| !picture.convolutions.is_empty());
        let on_cpu = Backend::built().filter(|&backend| backend != Backend::Wgpu);
        check(trunk, &batch_sizes, seed, on_cpu.map(|backend| backend.open().unwrap().device));
    }
}

#[test]
fn every_part_at_once_runs_on_every_backend() {
    let picture = around([2, 8, 7, 2], vec![[16, 3, 2], [8, 2, 1]], 2);
    check(
        TrunkConfig { dense: vec![12], is_normalised: true, memory: 5, ..picture },
        &[3, 2],
        0,
        devices(),
    );
}

#[test]
fn a_convolution_a_norm_and_a_gru_match_hand_worked_ones() {
    let run = |trunk: TrunkConfig, values: &[f32], input: &[f32], states: &mut [f32]| {
        let config = MlpConfig::new(trunk.inputs, &[], 1).with_trunk(trunk);
        let mut output = Vec::new();
        Mlp::from_values(config, values.into(), &cpu())
            .step(Rows::Dense(input), states, &mut output)
            .unwrap();
        output
    };
    // The patches of [[1, 2, 3], [4, 5, 6]] give 1 + 50 - 52 = -1, which becomes 0, and 2 + 60 - 52.
    let (filter, picture) =
        ([1.0, 0.0, 0.0, 10.0, -52.0, 7.0, 2.0, 0.0], [1.0, 2.0, 3.0, 4.0, 5.0, 6.0]);
    assert_close(
        &run(around([1, 2, 3, 1], vec![[1, 2, 1]], 0), &filter, &picture, &mut []),
        &[20.0],
        &cpu(),
    );

    // (100, 300) is normalised to (-1, 1), and the gains and offsets make that (0.5, 4).
    let norm =
        TrunkConfig { inputs: 1, dense: vec![2], is_normalised: true, ..TrunkConfig::default() };
    let values = [1.0, 3.0, 0.0, 0.0, 2.0, 3.0, 2.5, 1.0, 1.0, 1.0, 0.0];
    assert_close(&run(norm, &values, &[100.0], &mut []), &[4.5], &cpu());

    // The reset gate is 1/2 and the update gate 3/4, so the candidate is tanh(1 + 2 * 0.5 / 2).
    let (memory, states) =
        (TrunkConfig { inputs: 1, memory: 1, ..TrunkConfig::default() }, &mut [0.5]);
    let values = [0.0, 0.0, 1.0, 0.0, 3_f32.ln(), 0.0, 0.0, 0.0, 2.0, 0.0, 0.0, 0.0, 1.0, 0.0];
    let expected = 0.25 * 1.5_f32.tanh() + 0.75 * 0.5;
    assert_close(&[run(memory, &values, &[1.0], states)[0], states[0]], &[expected; 2], &cpu());
}

#[test]
fn a_gradient_has_the_same_bits_on_any_number_of_threads() {
    let trunk = TrunkConfig {
        is_normalised: true,
        ..around([4, 20, 20, 1], vec![[32, 4, 2], [32, 3, 1]], 0)
    };
    let (input, network) =
        (HostBatch::Vectors(uniform(50 * 1600, 1).into()), Model::from(untrained(trunk, 0)));
    let gradient =
        || floats(network.differentiate(|network| network.forward(&input).sum()).1.into_tensor());
    assert_eq!(threads::with(4, gradient), gradient());
}
