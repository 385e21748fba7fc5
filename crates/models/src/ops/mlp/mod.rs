//! A whole network as one operation.

pub mod definition;
pub mod kernel;
pub mod pass;

use burn::{backend::Dispatch, tensor::Tensor};

use crate::{
    HostBatch, Input, MlpConfig, Sequences,
    extension::{Differentiable, has_kernels},
};

pub(crate) fn mlp(
    parameters: Tensor<1>,
    input: Input<'_>,
    sequences: Option<Sequences<'_>>,
    config: &MlpConfig,
) -> Tensor<2> {
    let fits = match &input {
        Input::Tensor(input) => input.dims()[1] == config.inputs(),
        Input::HostBatch(HostBatch::Vectors(values)) => {
            values.len().is_multiple_of(config.inputs())
        }
        Input::HostBatch(HostBatch::Indices(hot)) => hot.iter().all(|&hot| hot < config.inputs()),
    };
    assert!(fits, "the input is not as wide as the network's");
    if !has_kernels(&parameters) {
        return definition::network(
            definition::split(&parameters, config),
            input,
            sequences,
            config,
        )
        .0;
    }
    Tensor::from_dispatch(match input {
        Input::Tensor(input) => {
            Dispatch::mlp(parameters.into_dispatch(), input.into_dispatch(), sequences, config)
        }
        Input::HostBatch(samples) => {
            Dispatch::mlp_of_rows(parameters.into_dispatch(), samples.rows(), sequences, config)
        }
    })
}
