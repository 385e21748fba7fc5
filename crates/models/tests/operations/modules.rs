//! A user's own module inside a model.

use bellows_models::{Adam, Blueprint, Device, Forward, MlpConfig, Model, Sgd};
use burn::{
    module::Module,
    nn::{BatchNorm, BatchNormConfig, Dropout, DropoutConfig, Initializer, Linear, LinearConfig},
    tensor::Tensor,
};
use rand::{SeedableRng, rngs::Xoshiro256PlusPlus};

use crate::{assert_close, cpu, devices, floats, tensor};

#[derive(Module, Debug)]
struct Plain {
    layer: Linear,
}

impl Forward for Plain {
    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.layer.forward(input)
    }
}

/// Has running statistics, and draws random numbers as it trains.
#[derive(Module, Debug)]
struct Moody {
    norm: BatchNorm,
    dropout: Dropout,
    layer: Linear,
}

impl Forward for Moody {
    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.layer.forward(self.dropout.forward(self.norm.forward(input)))
    }
}

fn ones(inputs: usize, outputs: usize, device: &Device) -> Plain {
    Plain {
        layer: LinearConfig::new(inputs, outputs).with_initializer(Initializer::Ones).init(device),
    }
}

fn moody(inputs: usize, outputs: usize, device: &Device) -> Moody {
    Moody {
        norm: BatchNormConfig::new(inputs).init(device),
        dropout: DropoutConfig::new(0.5).init(),
        layer: LinearConfig::new(inputs, outputs).init(device),
    }
}

fn model(blueprint: &Blueprint, seed: u64, device: &Device) -> Result<Model, String> {
    let stream = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
    Model::new(MlpConfig::new(2, &[], 1), Some(blueprint), stream, device)
}

#[test]
fn a_step_of_a_whole_network_matches_a_hand_worked_one() {
    for device in devices() {
        let mut model = model(&Blueprint::network("ones", ones), 0, &device).unwrap();
        let (before, input) = (model.clone(), || tensor(&[2.0, 3.0], [1, 2], &device));
        let (loss, gradient) = model.differentiate(|model| model.forward(input()).sum());
        assert_eq!(floats(loss), [6.0]);
        Sgd { learning_rate: 0.5 }.step(&mut model, gradient);
        // Two weights and a bias, and then the fixed head.
        assert_eq!(model.values().unwrap(), [0.0, -0.5, 0.5, 1.0, 0.0]);
        model.polyak_update(&before, 0.5);
        assert_close(&model.values().unwrap(), &[0.5, 0.25, 0.75, 1.0, 0.0], &device);
    }
}

#[test]
fn the_gradient_reaches_an_encoder_through_the_built_in_head() {
    for device in devices() {
        let blueprint = Blueprint::encoder("ones", |inputs, device| ones(inputs, 1, device));
        let model = model(&blueprint, 0, &device).unwrap();
        let weight = model.head().values().unwrap()[0];
        let (_, gradient) =
            model.differentiate(|model| model.forward(tensor(&[2.0, 3.0], [1, 2], &device)).sum());
        let expected = [2.0 * weight, 3.0 * weight, weight, 6.0, 1.0];
        assert_close(&floats(gradient.into_tensor()), &expected, &device);
    }
}

#[test]
fn dropout_and_running_statistics_follow_the_seed_and_act_only_in_training() {
    let input = || tensor(&[1.0, 20.0, 3.0, 40.0, 5.0, 90.0], [3, 2], &cpu());
    let trained = |seed| {
        let mut model = model(&Blueprint::network("moody", moody), seed, &cpu()).unwrap();
        let (mut adam, untrained) = (Adam::new(0.0, f64::INFINITY), model.clone());
        let (first, mut losses) = (untrained.values().unwrap(), Vec::new());
        for _ in 0..8 {
            let (loss, gradient) =
                model.differentiate(|model| model.forward(input()).square().sum());
            adam.step(&mut model, gradient);
            losses.extend(floats(loss));
        }
        assert!(losses.iter().any(|loss| *loss != losses[0]), "dropout differs between updates");
        assert_eq!(untrained.values().unwrap(), first, "a clone keeps its statistics");

        let values = model.values().unwrap();
        assert_ne!(values, first, "only the statistics can have moved");
        assert_eq!(floats(model.forward(input())), floats(model.forward(input())));
        assert_eq!(model.values().unwrap(), values, "acting moves no statistic");
        (losses, values)
    };
    assert_eq!(trained(1), trained(1));
    assert_ne!(trained(1), trained(2));
}

#[test]
fn a_module_of_the_wrong_width_is_refused() {
    let wide = Blueprint::network("wide", |inputs, _, device| ones(inputs, 7, device));
    let problem = model(&wide, 0, &cpu()).unwrap_err();
    assert_eq!(problem, "gives the shape [2, 7] for [2, 2], where [2, 1] is needed");
}
