//! The multilayer perceptron.

use std::ops::Range;

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData, TensorReadError},
};
use rand::{Rng, RngExt};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{
    Constant, Input, Rows, Samples, Stored, Widths, constants,
    definition::{self, Parts},
    fused, kernel,
};

/// Dense layers with an activation between them.
///
/// All parameters lie in one tensor, laid out by [`Widths`], so that Burn keeps the books for one
/// operation per pass instead of several per layer. A clone shares them until either side changes.
#[derive(Module, Debug)]
pub struct Mlp {
    /// Empty only inside `update`, which must own the tensor to change it in place.
    parameters: Option<Param<Tensor<1>>>,
    #[module(skip)]
    widths: Widths,
    /// Stands in for the parameters while a GPU differentiates.
    #[module(skip)]
    parts: Option<Parts>,
}

impl Mlp {
    /// A network with zero biases and uniform weights as in Glorot and Bengio (2010).
    ///
    /// The weights come from `stream`, so they are the same on every backend.
    pub fn new(widths: Widths, stream: &mut impl Rng, device: &Device) -> Self {
        let mut values = vec![0.0; widths.parameter_count()];
        for layer in widths.layers() {
            let bound = (6.0 / (layer.inputs + layer.outputs) as f32).sqrt();
            values[layer.weights()].fill_with(|| stream.random_range(-bound..bound));
        }
        Self::from_values(widths, values, device)
    }

    /// A network with the given parameters.
    ///
    /// # Panics
    /// If their number does not fit `widths`.
    pub fn from_values(widths: Widths, mut values: Vec<f32>, device: &Device) -> Self {
        widths.clear_constant_weights(&mut values);
        let data = TensorData::new(values, [widths.parameter_count()]);
        Self::from_tensor(widths, Tensor::from_data(data, device))
    }

    /// One layer without biases, in which `weight(input, output)` joins the two.
    pub fn linear(
        [inputs, outputs]: [usize; 2],
        mut weight: impl FnMut(usize, usize) -> f32,
        device: &Device,
    ) -> Self {
        let weights = (0..inputs * outputs).map(|index| weight(index / outputs, index % outputs));
        let values = weights.chain(std::iter::repeat_n(0.0, outputs)).collect();
        Self::from_values(Widths::new(inputs, &[], outputs).without_biases(), values, device)
    }

    fn from_tensor(widths: Widths, parameters: Tensor<1>) -> Self {
        Self { parameters: Some(Param::from_tensor(parameters)), widths, parts: None }
    }

    /// A network of the shape `widths`, whose outputs are sums of this one's times
    /// `weight(ours, its)`. The weights of a constant output must come out as zero.
    ///
    /// # Panics
    /// If `widths` differs from this network's before the last layer's outputs.
    pub fn remix(&self, widths: Widths, weight: impl FnMut(usize, usize) -> f32) -> Self {
        assert!(widths.inputs() == self.widths.inputs() && widths.hidden() == self.widths.hidden());
        let (parameters, last) = (self.parameters().val(), self.widths.last_layer());
        let mixer = Self::linear([last.outputs, widths.outputs()], weight, &parameters.device());
        let layer = parameters.clone().slice(last.all()).reshape([last.inputs + 1, last.outputs]);
        let mixed = mixer.forward(layer).reshape([-1]);
        let parameters = match last.all().start {
            0 => mixed,
            start => Tensor::cat(vec![parameters.slice(0..start), mixed], 0),
        };
        Self::from_tensor(widths, parameters)
    }

    /// Sets the biases of some outputs.
    pub fn set_biases(&mut self, outputs: Range<usize>, bias: f32) {
        let first = self.widths.last_layer().biases().start;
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
    pub fn widths(&self) -> &Widths {
        &self.widths
    }

    /// If the network is on a GPU, sends these there in one piece, not each as it is first read.
    pub fn upload(&self, constants: &[&dyn Constant]) {
        if !fused::has_kernels(self.parameters()) {
            constants::upload(constants, &self.device());
        }
    }

    /// Maps a batch to `[batch, outputs]`.
    pub fn forward<'a>(&self, input: impl Into<Input<'a>>) -> Tensor<2> {
        match &self.parts {
            Some(parts) => definition::layers(parts.clone(), input.into(), &self.widths),
            None => fused::mlp(self.parameters().val(), input.into(), &self.widths),
        }
    }

    /// [`forward`](Self::forward) for acting: rows of `input` in, rows of `output` out.
    ///
    /// On a CPU backend it reads the weights where they lie, and allocates no buffer.
    pub fn infer(&self, input: Rows<'_>, output: &mut Vec<f32>) -> Result<(), TensorReadError> {
        let rows = input.count(self.widths.inputs());
        output.resize(rows * self.widths.outputs(), 0.0);
        let on_host =
            |parameters: &[f32]| drop(kernel::mlp::infer(parameters, input, &self.widths, output));
        if self.in_place(on_host).is_none() {
            let parameters = self.parameters().val().without_autodiff();
            let input = match input {
                Rows::Dense(values) => Samples::Vectors(values.to_vec().into()),
                Rows::OneHot(hot) => Samples::Indices(hot.to_vec().into()),
            };
            *output = fused::mlp(parameters, (&input).into(), &self.widths).try_into_vec_as()?;
        }
        Ok(())
    }

    /// The value of `loss` for this network, and its gradient with respect to the parameters.
    ///
    /// Only the network that `loss` is handed is tracked, so no graph is left behind.
    ///
    /// # Panics
    /// If the loss does not depend on that network.
    pub fn differentiate(&self, loss: impl FnOnce(&Self) -> Tensor<1>) -> (Tensor<1>, Tensor<1>) {
        let parameters = self.parameters().val();
        if !fused::has_kernels(&parameters) {
            return self.differentiate_parts(loss);
        }
        let leaf = parameters.autodiff().require_grad();
        let parameters = Some(Param::initialized(self.parameters().id, leaf.clone()));
        let loss = loss(&Self { parameters, widths: self.widths.clone(), parts: None });
        let gradient =
            leaf.grad_remove(&mut loss.backward()).expect("the loss depends on the network");
        (loss.without_autodiff(), gradient)
    }

    /// Through a slice, Burn would find each layer's gradient as a tensor as large as the network.
    fn differentiate_parts(&self, loss: impl FnOnce(&Self) -> Tensor<1>) -> (Tensor<1>, Tensor<1>) {
        let parts = definition::split(&self.parameters().val(), &self.widths);
        let parts: Parts = parts
            .into_iter()
            .map(|layer| layer.map(|part| part.autodiff().require_grad()))
            .collect();
        let loss = loss(&Self { parts: Some(parts.clone()), ..self.clone() });
        let mut gradients = loss.backward();
        let flat = parts.into_iter().flatten().map(|part| {
            // Biases that are not read have no gradient.
            let gradient = part.grad_remove(&mut gradients);
            gradient.unwrap_or_else(|| part.without_autodiff().zeros_like()).reshape([-1])
        });
        (loss.without_autodiff(), Tensor::cat(flat.collect(), 0))
    }

    /// Moves the share `tau` of the way to `source`. At 1 it becomes a copy.
    pub fn approach(&mut self, source: &Self, tau: f32) {
        let source = source.parameters().val();
        self.update(
            |own| if tau == 1.0 { source } else { fused::blend(own, source, [1.0 - tau, tau]) },
        );
    }

    /// Takes one step of plain gradient descent.
    pub fn descend(&mut self, gradient: Tensor<1>, learning_rate: f32) {
        self.update(|own| fused::blend(own, gradient, [1.0, -learning_rate]));
    }

    pub(crate) fn update(&mut self, change: impl FnOnce(Tensor<1>) -> Tensor<1>) {
        self.parameters = self.parameters.take().map(|parameters| parameters.map(change));
    }

    /// Hands `read` the parameters where they lie, if that is in host memory and is not tracked.
    pub(crate) fn in_place<T>(&self, read: impl FnOnce(&[f32]) -> T) -> Option<T> {
        fused::in_place(self.parameters().val(), read)
    }

    fn parameters(&self) -> &Param<Tensor<1>> {
        self.parameters.as_ref().expect("no update is under way")
    }
}

impl Serialize for Mlp {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (&self.widths, Stored(self.parameters().val())).serialize(to)
    }
}

impl<'a> Deserialize<'a> for Mlp {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        let (widths, Stored(parameters)): (Widths, _) = Deserialize::deserialize(from)?;
        if parameters.dims() != [widths.parameter_count()] {
            return Err(D::Error::custom("a network's parameters do not fit its shape"));
        }
        Ok(Self::from_tensor(widths, parameters))
    }
}
