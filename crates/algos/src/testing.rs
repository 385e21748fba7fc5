//! Shorthands for the unit tests.

use bellows_envs::{Seed, Space, Spec, Status, Transition, Value};
use bellows_models::{Backend, Device};

use crate::{Agent, Algorithm, Architecture, Networks, Scaling, Setup};

pub fn cpu() -> Device {
    Backend::cpu().open().unwrap().device
}

pub fn devices() -> impl Iterator<Item = Device> {
    Backend::built().map(|backend| backend.open().unwrap().device)
}

pub fn discrete(states: usize, actions: usize) -> Spec {
    Spec { observations: Space::Discrete(states), actions: Space::Discrete(actions), step_limit: 9 }
}

pub fn with_setup<T>(spec: &Spec, make: impl FnOnce(&Setup<'_>, &mut Networks<'_>) -> T) -> T {
    let (seed, device) = (Seed(0), &cpu());
    let setup = &Setup { spec, scaling: &Scaling::default(), seed, device };
    make(setup, &mut Networks::new(setup, Architecture::default()).unwrap())
}

pub fn agent_for(settings: &impl Algorithm, spec: &Spec) -> Box<dyn Agent> {
    with_setup(spec, |setup, _| settings.agent(setup).unwrap())
}

pub fn step(
    from: usize,
    action: usize,
    reward: f64,
    to: usize,
    status: Status,
) -> Transition<'static> {
    let [observation, action, next] = [from, action, to].map(Value::Index);
    Transition { env: 0, observation, action, reward, next, status }
}

#[track_caller]
pub fn assert_near(found: &[f32], expected: &[f32]) {
    let near = found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-5);
    assert!(near && found.len() == expected.len(), "{found:?}, not {expected:?}");
}
