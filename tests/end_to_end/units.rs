//! No network algorithm depends on the units of a task.

use bellows::{
    Settings,
    algos::{dqn, pg, ppo, sac, td3},
    envs::{CartPole, Env, Pendulum, Space, Spec, Step, Stream, Value},
    models::Backend,
    train,
};

/// A task whose observations, rewards and actions are multiplied by these units.
struct InUnits<E> {
    env: E,
    units: [f32; 3],
    seen: Vec<f32>,
}

impl<E: Env> InUnits<E> {
    /// Every other component is divided instead, so that they lie far apart.
    fn look(&mut self) {
        let (seen, units) = (self.env.observation().vector(), [self.units[0], 1.0 / self.units[0]]);
        self.seen = seen.iter().zip(units.iter().cycle()).map(|(seen, unit)| seen * unit).collect();
    }
}

impl<E: Env> Env for InUnits<E> {
    fn spec(&self) -> Spec {
        let mut spec = self.env.spec();
        if let Space::Box { low, high } = &mut spec.actions {
            low.iter_mut().chain(high).for_each(|bound| *bound *= self.units[2]);
        }
        spec
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.env.reset(stream);
        self.look();
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        let step = match action {
            Value::Vector(action) => {
                self.env.step(Value::Vector(&[action[0] / self.units[2]]), stream)
            }
            _ => self.env.step(action, stream),
        };
        self.look();
        Step { reward: step.reward * f64::from(self.units[1]), ..step }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.seen)
    }
}

/// Powers of two change no rounding, so the runs must agree to the last bit.
fn assert_same_run<A: Settings, E: Env + Default + 'static>(steps: u64) {
    let scores = [[1.0; 3], [65_536.0, 1024.0, 1024.0], [1.0 / 1024.0; 3]].map(|units| {
        let make = move || InUnits { env: E::default(), units, seen: Vec::new() };
        let training = train(A::default(), make).steps(steps).set("hidden", [16, 16]);
        let training = training.backend(Backend::cpu());
        let run = training.set("eval.every", 0).set("eval.episodes", 5).unsaved().run().unwrap();
        let summary = run.summary();
        assert!(summary.updates > 0);
        [summary.train_mean_return.unwrap(), summary.eval.as_ref().unwrap().score.mean]
            .map(|score| score / f64::from(units[1]))
    });
    assert_eq!(scores, [scores[0]; 3], "{}", A::NAME);
}

#[test]
fn other_units_give_the_same_run() {
    assert_same_run::<dqn::Settings, CartPole>(3000);
    assert_same_run::<pg::Settings, Pendulum>(3000);
    assert_same_run::<ppo::Settings, CartPole>(7000);
    assert_same_run::<ppo::Settings, Pendulum>(7000);
    assert_same_run::<sac::Settings, Pendulum>(6000);
    assert_same_run::<td3::Settings, Pendulum>(11_000);
}
