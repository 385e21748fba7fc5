//! The fall of a learning rate.

/// `rate` after `step` steps, if it falls in a line to a twentieth over `anneal_steps`, or stays
/// for 0. It does not depend on the budget, so a run that is extended equals an unbroken one.
pub fn annealed(rate: f64, anneal_steps: u64, step: u64) -> f64 {
    let fallen = if anneal_steps == 0 { 0.0 } else { step as f64 / anneal_steps as f64 };
    rate * (1.0 - 0.95 * fallen.min(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_falls_to_a_twentieth_and_stays() {
        let rates = [0, 50, 100, 900].map(|step| annealed(1.0, 100, step) as f32);
        assert_eq!(rates, [1.0, 0.525, 0.05, 0.05]);
        assert_eq!(annealed(1.0, 0, 900), 1.0);
    }
}
