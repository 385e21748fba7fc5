//! What an agent trains: the built-in layers, behind a user's module if there is one.

use burn::tensor::{Device, Tensor, TensorReadError};
use rand::Rng;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{Blueprint, Input, Mlp, MlpConfig, Rows, Sequences, UserModule};
use crate::{Constant, Stored, ops::update::blend};

/// A network from inputs to outputs.
///
/// Behind a module that is the whole network, the head is one fixed layer that passes its outputs
/// on. Only the biases of its [constant outputs](MlpConfig::with_constant_outputs) learn.
#[derive(Clone, Debug)]
pub struct Model {
    module: Option<UserModule>,
    head: Mlp,
    /// Whether a module's passes are in training mode.
    is_tracked: bool,
}

/// The gradient of a loss by all the parameters of a [`Model`], for an optimiser.
pub struct Gradient {
    values: Tensor<1>,
    /// The model's module, with the running statistics that the loss left it.
    module: Option<UserModule>,
}

impl Gradient {
    /// A module's parameters first, and then the head's.
    pub fn into_tensor(self) -> Tensor<1> {
        self.values
    }
}

impl From<Tensor<1>> for Gradient {
    fn from(values: Tensor<1>) -> Self {
        Self { values, module: None }
    }
}

impl From<Mlp> for Model {
    fn from(head: Mlp) -> Self {
        Self::from_parts(None, head)
    }
}

impl Model {
    /// An untrained model of the shape `config`, with the module of `blueprint` in front of its layers
    /// or in their place. Fails with what is wrong with that module.
    pub fn new(
        config: MlpConfig,
        blueprint: Option<&Blueprint>,
        stream: &mut impl Rng,
        device: &Device,
    ) -> Result<Self, String> {
        let Some(blueprint) = blueprint else { return Ok(Mlp::new(config, stream, device).into()) };
        let (inputs, learned) = (config.inputs(), config.constant_outputs().start);
        let module = blueprint.build([inputs, learned], stream.next_u64(), device);
        let [rows, features] = module.forward(Tensor::zeros([2, inputs], device)).dims();
        if rows != 2 || features == 0 || ![0, features].contains(&module.origin().outputs) {
            let wanted =
                if module.origin().outputs > 0 { learned.to_string() } else { "features".into() };
            return Err(format!(
                "gives the shape [{rows}, {features}] for [2, {inputs}], where [2, {wanted}] is needed"
            ));
        } else if module.tensors().is_empty() {
            return Err("has no parameters".into());
        } else if module.origin().outputs > 0 && config.memory() > 0 {
            return Err(
                "is the whole network, which leaves no place for `memory`; add it as an encoder"
                    .into(),
            );
        }
        let head = if module.origin().outputs == 0 {
            Mlp::new(config.with_inputs(features), stream, device)
        } else {
            let (fixed, outputs) = (config.with_layers(features, &[]), config.outputs());
            let identity = (0..fixed.parameter_count())
                .map(|at| f32::from(at / outputs == at % outputs && at / outputs < features));
            Mlp::from_values(fixed.clone(), identity.collect(), device)
        };
        Ok(Self::from_parts(Some(module), head))
    }

    /// `head` behind `module`.
    pub fn from_parts(module: Option<UserModule>, head: Mlp) -> Self {
        Self { module, head, is_tracked: false }
    }

    /// The user's module, if it has one.
    pub fn module(&self) -> Option<&UserModule> {
        self.module.as_ref()
    }

    /// The built-in layers.
    pub fn head(&self) -> &Mlp {
        &self.head
    }

    /// The same module before another head.
    pub fn with_head(&self, head: Mlp) -> Self {
        Self::from_parts(self.module.clone(), head)
    }

    /// Whether the head only passes on the outputs of a module.
    pub fn has_fixed_head(&self) -> bool {
        self.module.as_ref().is_some_and(|module| module.origin().outputs > 0)
    }

    /// The width of the input.
    pub fn inputs(&self) -> usize {
        self.module.as_ref().map_or(self.head.config().inputs(), |module| module.origin().inputs)
    }

    /// The width of the output.
    pub fn outputs(&self) -> usize {
        self.head.config().outputs()
    }

    /// Where the parameters lie.
    pub fn device(&self) -> Device {
        self.head.device()
    }

    /// A copy of all the parameters, read from the device: a module's first, and then the head's.
    pub fn values(&self) -> Result<Vec<f32>, TensorReadError> {
        self.parameters().try_into_vec_as()
    }

    /// If the model is on a GPU, sends these there in one piece, not each as it is first read.
    pub fn upload(&self, constants: &[&dyn Constant]) {
        self.head.upload(constants);
    }

    /// The width of the state that it carries from step to step: 0 without memory.
    pub fn memory(&self) -> usize {
        self.head.config().memory()
    }

    /// Maps a batch to `[batch, outputs]`. With memory, each row starts an episode.
    #[inline]
    pub fn forward<'a>(&self, input: impl Into<Input<'a>>) -> Tensor<2> {
        self.unroll(input.into(), None)
    }

    /// [`forward`](Self::forward) for rows that are steps of `sequences`.
    #[inline]
    pub fn unroll(&self, input: Input<'_>, sequences: Option<Sequences<'_>>) -> Tensor<2> {
        let Some(module) = &self.module else { return self.head.unroll(input, sequences) };
        let input = input.into_tensor(self.inputs(), &self.device());
        let features = module.forward(if self.is_tracked { input.autodiff() } else { input });
        self.head.unroll(features.into(), sequences)
    }

    /// [`forward`](Self::forward) for acting: rows of `input` in, rows of `output` out.
    #[inline]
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
        let Some(module) = &self.module else { return self.head.step(input, states, output) };
        let features = module.forward(input.tensor(self.inputs(), &self.device()));
        self.head.step(Rows::Dense(&features.try_into_vec_as()?), states, output)
    }

    /// The value of `loss` for this model, and its gradient.
    ///
    /// Only the model that `loss` is handed is tracked, so no graph is left behind.
    ///
    /// # Panics
    /// If the loss does not depend on that model.
    pub fn differentiate(&self, loss: impl FnOnce(&Self) -> Tensor<1>) -> (Tensor<1>, Gradient) {
        let (loss, (), gradient) = self.differentiate_with(|model| (loss(model), ()));
        (loss, gradient)
    }

    /// [`differentiate`](Self::differentiate) for a loss that also gives something else.
    pub fn differentiate_with<T>(
        &self,
        loss: impl FnOnce(&Self) -> (Tensor<1>, T),
    ) -> (Tensor<1>, T, Gradient) {
        let pass = |module| {
            let tracked = Self { module, head: self.head.tracked(), is_tracked: true };
            (loss(&tracked), tracked)
        };
        let ((loss, other), tracked) = match &self.module {
            Some(module) => module.tracked(&self.device(), |module| pass(Some(module))),
            None => pass(None),
        };
        let mut gradients = loss.backward();
        let mut values = tracked.head.gradient(&mut gradients);
        if self.has_fixed_head() {
            let (config, [count]) = (self.head.config(), values.dims());
            values = values.slice_fill(0..count - config.constant_outputs().len(), 0.0);
        }
        let (parts, module) = tracked.module.map(|module| module.gradient(&gradients)).unzip();
        if let Some(parts) = parts {
            values = Tensor::cat([parts, vec![values]].concat(), 0);
        }
        (loss.without_autodiff(), other, Gradient { values, module })
    }

    /// Moves the share `tau` of the way to `source`. At 1 it becomes a copy.
    pub fn polyak_update(&mut self, source: &Self, tau: f32) {
        let source = source.parameters();
        self.update(|own| if tau == 1.0 { source } else { blend(own, source, [1.0 - tau, tau]) });
    }

    /// Replaces the parameters by what `step` makes of them and of the gradient.
    pub fn descend(
        &mut self,
        gradient: Gradient,
        step: impl FnOnce(Tensor<1>, Tensor<1>) -> Tensor<1>,
    ) {
        self.module = gradient.module.or(self.module.take());
        self.update(|own| step(own, gradient.values));
    }

    /// As one vector, so that clipping, Adam and averaging are one operation each.
    fn parameters(&self) -> Tensor<1> {
        let head = self.head.parameters().val();
        match &self.module {
            Some(module) => Tensor::cat([module.parameters(), vec![head]].concat(), 0),
            None => head,
        }
    }

    fn update(&mut self, change: impl FnOnce(Tensor<1>) -> Tensor<1>) {
        let all = self.module.is_some().then(|| self.parameters());
        let Some((module, all)) = self.module.as_mut().zip(all) else {
            return self.head.update(change);
        };
        let all = change(all);
        let used = module.set_parameters(&all);
        self.head.update(|_| all.slice(used..));
    }
}

impl Serialize for Model {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (config, head) = (self.head.config(), Stored(self.head.parameters().val()));
        match &self.module {
            Some(module) => (config, head, module).serialize(to),
            None => (config, head).serialize(to),
        }
    }
}

impl<'a> Deserialize<'a> for Model {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Parts(MlpConfig, Stored, #[serde(default)] Option<UserModule>);

        let Parts(config, head, module) = Parts::deserialize(from)?;
        Ok(Self::from_parts(module, Mlp::from_stored(config, head).map_err(D::Error::custom)?))
    }
}
