//! The multilayer perceptron.

use burn::{
    module::{Module, Param},
    tensor::{Device, Tensor, TensorData, TensorReadError},
};
use rand::{Rng, RngExt};

use crate::{Widths, fused};

/// Dense layers with ReLU between them.
///
/// All parameters lie in one tensor, laid out by [`Widths`], so that Burn keeps the books for one
/// operation per pass instead of several per layer. A clone shares them until either side changes.
#[derive(Module, Debug)]
pub struct Mlp {
    /// Empty only inside `update`, which must own the tensor to change it in place.
    parameters: Option<Param<Tensor<1>>>,
    #[module(skip)]
    widths: Widths,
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
    pub fn from_values(widths: Widths, values: Vec<f32>, device: &Device) -> Self {
        let tensor = Tensor::from_data(TensorData::new(values, [widths.parameter_count()]), device);
        Self { parameters: Some(Param::from_tensor(tensor)), widths }
    }

    /// A copy of the parameters, read from the device.
    pub fn values(&self) -> Result<Vec<f32>, TensorReadError> {
        self.parameters().val().try_into_vec_as()
    }

    /// The network's shape.
    pub fn widths(&self) -> &Widths {
        &self.widths
    }

    /// Maps `[batch, inputs]` to `[batch, outputs]`.
    pub fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        fused::mlp(self.parameters().val(), input, &self.widths)
    }

    /// [`forward`](Self::forward) for acting: rows of `input` in, rows of `output` out.
    ///
    /// On a CPU backend it reads the weights where they lie, and allocates no buffer.
    pub fn infer(&self, input: &[f32], output: &mut Vec<f32>) -> Result<(), TensorReadError> {
        let rows = input.len() / self.widths.inputs();
        output.resize(rows * self.widths.outputs(), 0.0);
        if !fused::infer(self.parameters().val(), input, &self.widths, output) {
            let data = TensorData::new(input.to_vec(), [rows, self.widths.inputs()]);
            let parameters = self.parameters().val().without_autodiff();
            let input = Tensor::from_data(data, &parameters.device());
            *output = fused::mlp(parameters, input, &self.widths).try_into_vec_as()?;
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
        let leaf = self.parameters().val().autodiff().require_grad();
        let parameters = Some(Param::initialized(self.parameters().id, leaf.clone()));
        let loss = loss(&Self { parameters, widths: self.widths.clone() });
        let gradient =
            leaf.grad_remove(&mut loss.backward()).expect("the loss depends on the network");
        (loss.without_autodiff(), gradient)
    }

    /// Moves the share `tau` of the way to `source`. At 1 it becomes a copy.
    pub fn approach(&mut self, source: &Self, tau: f32) {
        let source = source.parameters().val();
        self.update(|own| if tau == 1.0 { source } else { fused::blend(own, source, tau) });
    }

    pub(crate) fn update(&mut self, change: impl FnOnce(Tensor<1>) -> Tensor<1>) {
        self.parameters = self.parameters.take().map(|parameters| parameters.map(change));
    }

    fn parameters(&self) -> &Param<Tensor<1>> {
        self.parameters.as_ref().expect("no update is under way")
    }
}
