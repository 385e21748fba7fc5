//! A Burn module of your own as the network, with the whole command line for it.

use std::process::ExitCode;

use bellows::{
    Forward, Registry,
    burn::{
        self,
        nn::{LayerNorm, LayerNormConfig, Linear, LinearConfig},
        prelude::*,
        tensor::activation::relu,
    },
};

const WIDTH: usize = 64;

/// One residual block, with its input normalised.
#[derive(Module, Debug)]
struct Residual {
    input: Linear,
    norm: LayerNorm,
    block: Linear,
    output: Linear,
}

impl Residual {
    fn new(inputs: usize, outputs: usize, device: &Device) -> Self {
        Self {
            input: LinearConfig::new(inputs, WIDTH).init(device),
            norm: LayerNormConfig::new(WIDTH).init(device),
            block: LinearConfig::new(WIDTH, WIDTH).init(device),
            output: LinearConfig::new(WIDTH, outputs).init(device),
        }
    }
}

impl Forward for Residual {
    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        let stream = relu(self.input.forward(input));
        let change = relu(self.block.forward(self.norm.forward(stream.clone())));
        self.output.forward(stream + change)
    }
}

fn main() -> ExitCode {
    Registry::default().network("residual", Residual::new).main()
}
