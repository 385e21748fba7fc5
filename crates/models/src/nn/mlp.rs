//! The multilayer perceptron.

use std::ops::Range;

use burn::{
    module::{Module, Param},
    tensor::{Device, Gradients, Tensor, TensorData, TensorReadError},
};
use rand::{Rng, RngExt};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{
    Constant, HostBatch, Input, Layer, MlpConfig, Rows, Sequences, Stored, extension, host,
    ops::{
        self,
        mlp::{
            definition::{self, Parts},
            pass,
        },
    },
};

/// Dense layers with an activation between them, behind a [`Trunk`](crate::Trunk) if the shape has one.
///
/// All parameters lie in one tensor, laid out by [`MlpConfig`], so that Burn keeps the books for one
/// operation per pass instead of several per layer. A clone shares them until either side changes.
#[derive(Module, Debug)]
pub struct Mlp {
    /// Empty only inside `update`, which must own the tensor to change it in place.
    parameters: Option<Param<Tensor<1>>>,
    #[module(skip)]
    config: MlpConfig,
    /// Stands in for the parameters while a GPU differentiates.
    #[module(skip)]
    parts: Option<Parts>,
}

fn glorot_bound(layer: Layer) -> f32 {
    (6.0 / (layer.inputs + layer.outputs) as f32).sqrt()
}

impl Mlp {
    /// A network with zero biases and uniform weights as in Glorot and Bengio (2010).
    ///
    /// The weights come from `stream`, so they are the same on every backend.
    pub fn new(config: MlpConfig, stream: &mut impl Rng, device: &Device) -> Self {
        let mut values = vec![0.0; config.parameter_count()];
        config.trunk().into_iter().for_each(|trunk| trunk.initialise(&mut values, stream));
        for layer in config.layers() {
            let bound = glorot_bound(layer);
            values[layer.weights()].fill_with(|| stream.random_range(-bound..bound));
        }
        Self::from_values(config, values, device)
    }

    /// A network with the given parameters.
    ///
    /// # Panics
    /// If their number does not fit `config`, or a layer has no unit.
    pub fn from_values(config: MlpConfig, mut values: Vec<f32>, device: &Device) -> Self {
        let has_units = config.layers().all(|layer| layer.inputs > 0 && layer.outputs > 0);
        assert!(has_units, "a layer needs at least one unit");
        config.clear_constant_weights(&mut values);
        let data = TensorData::new(values, [config.parameter_count()]);
        Self::from_tensor(config, Tensor::from_data(data, device))
    }

    /// One layer without biases, in which `weight(input, output)` joins the two.
    pub fn linear(
        [inputs, outputs]: [usize; 2],
        mut weight: impl FnMut(usize, usize) -> f32,
        device: &Device,
    ) -> Self {
        let weights = (0..inputs * outputs).map(|index| weight(index / outputs, index % outputs));
        let values = weights.chain(std::iter::repeat_n(0.0, outputs)).collect();
        Self::from_values(MlpConfig::new(inputs, &[], outputs).without_biases(), values, device)
    }

    pub(super) fn from_stored(
        config: MlpConfig,
        Stored(parameters): Stored,
    ) -> Result<Self, &'static str> {
        let fits = parameters.dims() == [config.parameter_count()];
        fits.then(|| Self::from_tensor(config, parameters))
            .ok_or("a network's parameters do not fit its shape")
    }

    fn from_tensor(config: MlpConfig, parameters: Tensor<1>) -> Self {
        Self { parameters: Some(Param::from_tensor(parameters)), config, parts: None }
    }

    /// A network of the shape `config`, whose outputs are sums of this one's times
    /// `weight(ours, its)`. The weights of a constant output must come out as zero.
    ///
    /// # Panics
    /// If `config` differs from this network's before the last layer's outputs.
    pub fn with_mixed_outputs(
        &self,
        config: MlpConfig,
        weight: impl FnMut(usize, usize) -> f32,
    ) -> Self {
        assert!(config.with_outputs(1).layers().eq(self.config.with_outputs(1).layers()));
        let (parameters, last) = (self.parameters().val(), self.config.last_layer());
        let mixer = Self::linear([last.outputs, config.outputs()], weight, &parameters.device());
        let layer = parameters.clone().slice(last.all()).reshape([last.inputs + 1, last.outputs]);
        let mixed = mixer.forward(layer).reshape([-1]);
        let parameters = match last.all().start {
            0 => mixed,
            start => Tensor::cat(vec![parameters.slice(0..start), mixed], 0),
        };
        Self::from_tensor(config, parameters)
    }

    /// A copy whose first layer starts as an embedding, with weights from -1 to 1. Those of
    /// [`new`](Self::new) suit inputs that are all of unit size, and leave one-hot rows much alike.
    pub fn as_embedding(&self) -> Self {
        let first = self.config.layers().next().expect("a network has a layer");
        let (all, gain) = (self.parameters().val(), glorot_bound(first).recip());
        let weights = all.clone().slice(first.weights()) * gain;
        Self::from_tensor(self.config.clone(), all.slice_assign(first.weights(), weights))
    }

    /// Sets the biases of some outputs.
    pub fn set_biases(&mut self, outputs: Range<usize>, bias: f32) {
        let first = self.config.last_layer().biases().start;
        self.update(|own| own.slice_fill(first + outputs.start..first + outputs.end, bias));
    }

    /// Where the parameters lie.
    pub fn device(&self) -> Device {
        self.parameters().device()
    }

    /// A copy of the parameters, read from the device.
    pub fn values(&self) -> Result<Vec<f32>, TensorReadError> {
        self.parameters().val().try_into_vec_as()
    }

    /// The network's shape.
    pub fn config(&self) -> &MlpConfig {
        &self.config
    }

    /// If the network is on a GPU, sends these there in one piece, not each as it is first read.
    pub fn upload(&self, constants: &[&dyn Constant]) {
        if !extension::has_kernels(self.parameters()) {
            host::upload(constants, &self.device());
        }
    }

    /// Maps a batch to `[batch, outputs]`. With memory, each row starts an episode.
    pub fn forward<'a>(&self, input: impl Into<Input<'a>>) -> Tensor<2> {
        self.unroll(input.into(), None)
    }

    /// [`forward`](Self::forward) for rows that are steps of `sequences`.
    pub fn unroll(&self, input: Input<'_>, sequences: Option<Sequences<'_>>) -> Tensor<2> {
        match &self.parts {
            Some(parts) => definition::network(parts.clone(), input, sequences, &self.config).0,
            None => ops::mlp::mlp(self.parameters().val(), input, sequences, &self.config),
        }
    }

    /// [`forward`](Self::forward) for acting: rows of `input` in, rows of `output` out.
    ///
    /// On a CPU backend it reads the weights where they lie, and allocates no buffer.
    pub fn infer(&self, input: Rows<'_>, output: &mut Vec<f32>) -> Result<(), TensorReadError> {
        self.step(input, &mut [], output)
    }

    /// [`infer`](Self::infer), which also moves each row's memory on from its `states`.
    #[inline]
    pub fn step(
        &self,
        input: Rows<'_>,
        states: &mut [f32],
        output: &mut Vec<f32>,
    ) -> Result<(), TensorReadError> {
        let (config, rows) = (&self.config, input.count(self.config.inputs()));
        output.resize(rows * config.outputs(), 0.0);
        let batch_sizes = &[rows];
        let sequences = (!states.is_empty()).then_some(Sequences { batch_sizes, states });
        let on_host =
            |parameters: &[f32]| pass::infer(parameters, input, sequences, config, output);
        match self.in_place(on_host) {
            Some(Some(trunk)) if sequences.is_some() => states.copy_from_slice(trunk.features()),
            Some(_) => {}
            None => {
                let parts = definition::split(&self.parameters().val().without_autodiff(), config);
                let input = match input {
                    Rows::Dense(values) => HostBatch::Vectors(values.to_vec().into()),
                    Rows::OneHot(hot) => HostBatch::Indices(hot.to_vec().into()),
                };
                let (outputs, features) =
                    definition::network(parts, (&input).into(), sequences, config);
                *output = outputs.try_into_vec_as()?;
                if let Some(features) = features.filter(|_| sequences.is_some()) {
                    states.copy_from_slice(&features.try_into_vec_as()?);
                }
            }
        }
        Ok(())
    }

    /// A copy whose passes are recorded for the [gradient](Self::gradient).
    pub(super) fn tracked(&self) -> Self {
        let parameters = self.parameters().val();
        let track = |tensor: Tensor<2>| tensor.autodiff().require_grad();
        if !extension::has_kernels(&parameters) {
            // Through a slice, Burn would find each layer's gradient as a tensor as large as the network.
            let parts = definition::split(&parameters, &self.config).into_iter();
            return Self {
                parts: Some(parts.map(|layer| layer.map(track)).collect()),
                ..self.clone()
            };
        }
        let leaf = Param::initialized(self.parameters().id, parameters.autodiff().require_grad());
        Self { parameters: Some(leaf), config: self.config.clone(), parts: None }
    }

    /// Of a [tracked](Self::tracked) network, laid out as its parameters.
    pub(super) fn gradient(self, gradients: &mut Gradients) -> Tensor<1> {
        let Some(parts) = self.parts else {
            return self
                .parameters()
                .val()
                .grad_remove(gradients)
                .expect("the loss depends on the network");
        };
        let flat = parts.into_iter().flatten().map(|part| {
            // Biases that are not read have no gradient.
            let gradient = part.grad_remove(gradients);
            gradient.unwrap_or_else(|| part.without_autodiff().zeros_like()).reshape([-1])
        });
        Tensor::cat(flat.collect(), 0)
    }

    pub(super) fn update(&mut self, change: impl FnOnce(Tensor<1>) -> Tensor<1>) {
        self.parameters = self.parameters.take().map(|parameters| parameters.map(change));
    }

    /// Hands `read` the parameters where they lie, if that is in host memory and is not tracked.
    pub(crate) fn in_place<T>(&self, read: impl FnOnce(&[f32]) -> T) -> Option<T> {
        extension::in_place(self.parameters().val(), read)
    }

    pub(super) fn parameters(&self) -> &Param<Tensor<1>> {
        self.parameters.as_ref().expect("no update is under way")
    }
}

impl Serialize for Mlp {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (&self.config, Stored(self.parameters().val())).serialize(to)
    }
}

impl<'a> Deserialize<'a> for Mlp {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        let (config, parameters) = Deserialize::deserialize(from)?;
        Self::from_stored(config, parameters).map_err(D::Error::custom)
    }
}
