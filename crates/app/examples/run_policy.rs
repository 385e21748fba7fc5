//! Loads the policy of the latest run, which was on CartPole, and asks it for one action.

use bellows::envs::Value;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut policy = bellows::load_policy("latest")?;
    let action = policy.action(Value::Vector(&[0.0, 0.0, 0.1, 0.5]))?;
    println!("{action:?}");
    Ok(())
}
