//! A simulator that owns its loop, and calls `act` and `observe` itself.

use bellows::{
    algos::{Algorithm, Scaling, Setup, dqn},
    envs::{Batch, Seed, Space, Spec, Status, Transition, Value},
    models::Backend,
};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A corridor of six cells: action 1 goes right, and the last cell pays.
    let spec =
        Spec { observations: Space::Discrete(6), actions: Space::Discrete(2), step_limit: 30 };
    let (scaling, device) = (Scaling::default(), Backend::cpu().open()?.device);
    let setup = Setup { spec: &spec, scaling: &scaling, seed: Seed(0), device: &device };
    let mut agent = dqn::Settings { gamma: 0.9, ..Default::default() }.agent(&setup)?;

    let mut actions = Batch::new(&spec.actions);
    for _ in 0..200 {
        let mut cell = 0_usize;
        for step in 1..=spec.step_limit {
            agent.act(&Batch::Indices(vec![cell]), &mut actions)?;
            let action = actions.get(0);
            let next = if action.index() == 1 { cell + 1 } else { cell.saturating_sub(1) };
            // Only the task's own end is `Terminated`. Running out of time is `Truncated`.
            let status = match next {
                5 => Status::Terminated,
                _ if step == spec.step_limit => Status::Truncated,
                _ => Status::Running,
            };
            let (observation, reward) = (Value::Index(cell), f64::from(next == 5));
            agent.observe(&Transition {
                env: 0,
                observation,
                action,
                reward,
                next: Value::Index(next),
                status,
            })?;
            if status != Status::Running {
                break;
            }
            cell = next;
        }
    }

    let mut policy = agent.policy();
    for cell in 0..5 {
        println!("cell {cell}: action {}", policy.action(Value::Index(cell))?.index());
    }
    Ok(())
}
