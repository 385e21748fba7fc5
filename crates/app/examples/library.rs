//! From an environment of your own to a policy, in one expression.

use bellows::{
    Ppo,
    envs::{Env, Space, Spec, Status, Step, Stream, Value},
    rand::RngExt,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let run = bellows::train(Ppo::default(), Thermostat::default).steps(100_000).run()?;
    let action = run.policy().action(Value::Vector(&[-2.0, 0.5]))?;
    println!("Two degrees too cold, the heater goes to {action:?}.");
    Ok(())
}

/// A room to keep at its set point, with a heater that is off, low or high.
#[derive(Default)]
struct Thermostat {
    /// The degrees above the set point, and those lost through the walls at each step.
    state: [f32; 2],
}

impl Env for Thermostat {
    fn spec(&self) -> Spec {
        Spec {
            observations: Space::Box { low: vec![-5.0, 0.0], high: vec![5.0, 1.0] },
            actions: Space::Discrete(3),
            step_limit: 50,
        }
    }

    fn reset(&mut self, stream: &mut Stream) {
        self.state = [stream.random_range(-2.0..2.0), stream.random_range(0.2..0.8)];
    }

    fn step(&mut self, action: Value<'_>, stream: &mut Stream) -> Step {
        let [degrees, loss] = self.state;
        let change = 0.5 * action.index() as f32 - loss + stream.random_range(-0.05..0.05);
        self.state[0] = (degrees + change).clamp(-5.0, 5.0);
        Step { reward: f64::from(1.0 - self.state[0].abs()), status: Status::Running }
    }

    fn observation(&self) -> Value<'_> {
        Value::Vector(&self.state)
    }
}
