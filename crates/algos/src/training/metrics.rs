//! When an agent's metrics are reported, and which of them.

use serde::{Deserialize, Serialize};

use crate::{Agent, Fault};

/// Every 10 steps up to 10,000, then 900 times for each further power of ten, so logs stay small.
pub(super) fn are_due(step: u64) -> bool {
    step.is_multiple_of(10) && step.is_multiple_of(10_u64.pow(step.ilog10().saturating_sub(2)))
}

/// What was last read from the agent.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct LatestMetrics {
    values: Vec<Option<f64>>,
    updates: u64,
}

impl LatestMetrics {
    /// The agent's metrics, less those that it only repeats because it has not learned since.
    pub(super) fn news(&mut self, agent: &dyn Agent) -> Result<Vec<Option<f64>>, Fault> {
        let values = agent.metrics()?;
        let is_broken = |value: &Option<f64>| value.is_some_and(|value| !value.is_finite());
        if let Some(broken) = values.iter().position(is_broken) {
            return Err(Fault::Diverged(agent.metric_names()[broken]));
        }
        let mut news = values.clone();
        if agent.updates() == self.updates {
            let repeated = news.iter_mut().zip(&self.values).filter(|(new, old)| *new == *old);
            repeated.for_each(|(new, _)| *new = None);
        }
        *self = Self { values, updates: agent.updates() };
        Ok(news)
    }
}
