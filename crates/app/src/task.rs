//! The ways to tell [`train`](crate::train) its environment.

use bellows_envs::{Env, VecEnv};

use crate::{environment::RUST, registry::Registry, text};

/// What to train on: a function that makes an [`Env`], a [`Batched`] simulator, or an id such as
/// `"CartPole-v1"` or `"gym:plant.py:Plant"`.
pub trait Task {
    /// The registry that knows it, and its id there.
    fn register(self, registry: Registry) -> (Registry, String);
}

/// A function that makes a [`VecEnv`] with so many copies.
pub struct Batched<F>(pub F);

impl Task for &str {
    fn register(self, registry: Registry) -> (Registry, String) {
        (registry, self.into())
    }
}

impl Task for String {
    fn register(self, registry: Registry) -> (Registry, String) {
        (registry, self)
    }
}

impl<E: Env + 'static, F: Fn() -> E + Send + Sync + 'static> Task for F {
    fn register(self, registry: Registry) -> (Registry, String) {
        let id = format!("{RUST}{}", text::type_name::<E>());
        (registry.environment(&id, self), id)
    }
}

impl<E: VecEnv + 'static, F: Fn(usize) -> E + Send + Sync + 'static> Task for Batched<F> {
    fn register(self, registry: Registry) -> (Registry, String) {
        let id = format!("{RUST}{}", text::type_name::<E>());
        (registry.batched_environment(&id, self.0), id)
    }
}
