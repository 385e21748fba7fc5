//! A user's own Burn module, whatever its type.

use std::{
    cell::RefCell,
    fmt,
    sync::{Arc, Mutex, PoisonError},
};

use burn::{
    module::{Module, ModuleMapper, ModuleVisitor, Param},
    tensor::{Device, Gradients, Tensor},
};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use crate::{Backend, Stored, threads};

/// A Burn module that maps a batch of rows to a batch of rows.
pub trait Forward: Module + Sync + 'static {
    /// From `[batch, inputs]` to `[batch, outputs]`.
    fn forward(&self, input: Tensor<2>) -> Tensor<2>;
}

/// How to build a user's module, under the name that runs know it by.
#[derive(Clone)]
pub struct Blueprint {
    name: String,
    is_encoder: bool,
    build: Arc<Build>,
}

type Build = dyn Fn(&Origin, &Device) -> Arc<dyn AnyModule> + Send + Sync;

/// All that it takes to build one module again.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// Of its blueprint.
    pub name: String,
    /// The width of its input.
    pub inputs: usize,
    /// The width that was asked of its output; 0 for an encoder, which chooses its own.
    pub outputs: usize,
    /// Of its first weights, and of any constant that it draws.
    pub seed: u64,
}

/// A user's module. A clone shares its tensors until either side changes.
#[derive(Clone, Debug)]
pub struct UserModule {
    origin: Origin,
    inner: Arc<dyn AnyModule>,
    /// Gives each update its own random numbers, as for dropout.
    updates: u64,
}

thread_local! {
    /// serde hands a deserialiser no context.
    static LOADING: RefCell<Option<Blueprint>> = const { RefCell::new(None) };
}

/// Runs `work` with Burn's generator, which is one for the whole process, seeded for it alone.
fn seeded<T>(device: &Device, seed: u64, work: impl FnOnce() -> T) -> T {
    static GENERATOR: Mutex<()> = Mutex::new(());
    let _held = GENERATOR.lock().unwrap_or_else(PoisonError::into_inner);
    device.seed(seed);
    // A thread that waited for another could take up work that needs this lock.
    threads::with(1, work)
}

impl Blueprint {
    /// The whole network, which `build` makes for so many inputs and outputs.
    pub fn network<M: Forward>(
        name: &str,
        build: impl Fn(usize, usize, &Device) -> M + Send + Sync + 'static,
    ) -> Self {
        let build = move |origin: &Origin, device: &Device| {
            // On the CPU, a seed gives the same weights whichever backend trains them.
            let cpu = Backend::cpu().open().expect("the CPU is always there").device;
            let module =
                seeded(&cpu, origin.seed, || build(origin.inputs, origin.outputs, &cpu).valid());
            Arc::new(module.to_device(device)) as Arc<dyn AnyModule>
        };
        Self { name: name.into(), is_encoder: false, build: Arc::new(build) }
    }

    /// A part in front of the built-in layers, which `build` makes for so many inputs.
    pub fn encoder<M: Forward>(
        name: &str,
        build: impl Fn(usize, &Device) -> M + Send + Sync + 'static,
    ) -> Self {
        Self {
            is_encoder: true,
            ..Self::network(name, move |inputs, _, device| build(inputs, device))
        }
    }

    /// What runs know it by.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A module for a network with so many inputs and outputs.
    pub(super) fn build(
        &self,
        [inputs, outputs]: [usize; 2],
        seed: u64,
        device: &Device,
    ) -> UserModule {
        let outputs = if self.is_encoder { 0 } else { outputs };
        let origin = Origin { name: self.name.clone(), inputs, outputs, seed };
        UserModule { inner: (self.build)(&origin, device), origin, updates: 0 }
    }

    /// The module of `origin` with these parameters, in the order of [`UserModule::tensors`].
    pub fn rebuild(&self, origin: &Origin, parameters: Tensor<1>) -> Result<UserModule, String> {
        let mut module =
            self.build([origin.inputs, origin.outputs], origin.seed, &parameters.device());
        let count: usize =
            module.tensors().iter().map(|(_, shape, _)| shape.iter().product::<usize>()).sum();
        if module.origin != *origin || [count] != parameters.dims() {
            return Err(format!("the module `{}` is not the one that was trained", self.name));
        }
        module.set_parameters(&parameters);
        Ok(module)
    }

    /// Runs `load`, and builds the modules that it deserialises from `blueprint`.
    pub fn loading<T>(blueprint: Option<&Self>, load: impl FnOnce() -> T) -> T {
        let outer = LOADING.replace(blueprint.cloned());
        let loaded = load();
        LOADING.set(outer);
        loaded
    }
}

impl fmt::Debug for Blueprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Blueprint").field(&self.name).finish()
    }
}

impl UserModule {
    /// What it was built from.
    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    /// The path, the shape and the flattened values of each of its tensors, running statistics included.
    pub fn tensors(&self) -> Vec<NamedTensor> {
        self.inner.tensors(None)
    }

    pub(super) fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        self.inner.forward(input)
    }

    pub(super) fn parameters(&self) -> Vec<Tensor<1>> {
        self.tensors().into_iter().map(|(.., values)| values).collect()
    }

    /// Takes its parameters from the start of `all`, and says how many those were.
    pub(super) fn set_parameters(&mut self, all: &Tensor<1>) -> usize {
        let mut filler = Filler { all, used: 0 };
        self.inner = self.inner.filled(&mut filler);
        filler.used
    }

    /// Hands `pass` a copy that is in training mode and is recorded for the gradient.
    pub(super) fn tracked<T>(&self, device: &Device, pass: impl FnOnce(Self) -> T) -> T {
        let tracked = Self { inner: self.inner.for_training(), ..self.clone() };
        seeded(device, self.origin.seed.wrapping_add(self.updates + 1), || pass(tracked))
    }

    /// Of a [tracked](Self::tracked) module: the gradient, and itself with the running statistics of that pass.
    pub(super) fn gradient(self, gradients: &Gradients) -> (Vec<Tensor<1>>, Self) {
        let parts = self.inner.tensors(Some(gradients)).into_iter().map(|(.., values)| values);
        (
            parts.collect(),
            Self { inner: self.inner.for_acting(), updates: self.updates + 1, ..self },
        )
    }
}

impl Serialize for UserModule {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (&self.origin, self.updates, Stored(Tensor::cat(self.parameters(), 0))).serialize(to)
    }
}

impl<'a> Deserialize<'a> for UserModule {
    fn deserialize<D: Deserializer<'a>>(from: D) -> Result<Self, D::Error> {
        let (origin, updates, Stored(parameters)): (Origin, _, _) = Deserialize::deserialize(from)?;
        let blueprint = LOADING.with_borrow(Clone::clone);
        let blueprint = blueprint
            .ok_or_else(|| D::Error::custom(format!("it needs the module `{}`", origin.name)))?;
        Ok(Self { updates, ..blueprint.rebuild(&origin, parameters).map_err(D::Error::custom)? })
    }
}

type NamedTensor = (String, Vec<usize>, Tensor<1>);

/// What is needed of a [`Forward`], without its type.
trait AnyModule: fmt::Debug + Send + Sync {
    fn forward(&self, input: Tensor<2>) -> Tensor<2>;
    /// Its tensors or, given `gradients`, theirs.
    fn tensors(&self, gradients: Option<&Gradients>) -> Vec<NamedTensor>;
    fn filled(&self, filler: &mut Filler<'_>) -> Arc<dyn AnyModule>;
    fn for_training(&self) -> Arc<dyn AnyModule>;
    fn for_acting(&self) -> Arc<dyn AnyModule>;
}

// Clones of a module share their running statistics, but `valid` gives it its own.
impl<M: Forward> AnyModule for M {
    fn forward(&self, input: Tensor<2>) -> Tensor<2> {
        Forward::forward(self, input)
    }

    fn tensors(&self, gradients: Option<&Gradients>) -> Vec<NamedTensor> {
        let mut gatherer = Gatherer { gradients, path: Vec::new(), tensors: Vec::new() };
        self.visit(&mut gatherer);
        gatherer.tensors
    }

    fn filled(&self, filler: &mut Filler<'_>) -> Arc<dyn AnyModule> {
        Arc::new(self.valid().map(filler))
    }

    fn for_training(&self) -> Arc<dyn AnyModule> {
        Arc::new(self.clone().train())
    }

    fn for_acting(&self) -> Arc<dyn AnyModule> {
        Arc::new(self.valid())
    }
}

struct Gatherer<'a> {
    gradients: Option<&'a Gradients>,
    path: Vec<String>,
    tensors: Vec<NamedTensor>,
}

impl ModuleVisitor for Gatherer<'_> {
    fn enter_module(&mut self, name: &str, _: &str) {
        self.path.push(name.into());
    }

    fn exit_module(&mut self, _: &str, _: &str) {
        self.path.pop();
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        let values = match (param.val(), self.gradients) {
            (values, None) => values,
            // What is frozen, unused or a running statistic has no gradient.
            (values, Some(gradients)) => {
                values.grad(gradients).unwrap_or_else(|| values.without_autodiff().zeros_like())
            }
        };
        self.tensors.push((self.path.join("."), values.dims().into(), values.reshape([-1])));
    }
}

struct Filler<'a> {
    all: &'a Tensor<1>,
    used: usize,
}

impl ModuleMapper for Filler<'_> {
    fn map_float<const D: usize>(&mut self, param: Param<Tensor<D>>) -> Param<Tensor<D>> {
        param.map(|old| {
            let part = self.used..self.used + old.shape().num_elements();
            self.used = part.end;
            self.all.clone().slice(part).reshape(old.dims())
        })
    }
}
