//! A trained way of acting, with nothing left of the algorithm that made it.

use std::slice::ChunksExact;

use bellows_envs::{Batch, Space, Spec, Value};
use bellows_models::{Mlp, tanh};
use serde::{Deserialize, Serialize};

use crate::{Cells, Encoding, Fault, Network, Table};

/// What turns an observation into scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Body {
    /// A row of a table.
    Table(Table),
    /// The outputs of a network.
    Network(Network),
}

/// What turns scores into an action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Head {
    /// The index of the highest score; of equals, the first.
    Argmax,
    /// Each score, placed within its bounds.
    Clip(Bounds),
    /// The hyperbolic tangent of each score, placed within its bounds.
    Squash(Bounds),
}

/// The bounds of a continuous action.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bounds {
    /// The lowest value of each component.
    pub low: Vec<f32>,
    /// The highest value of each component.
    pub high: Vec<f32>,
}

/// Some environments give the largest float where they mean no bound.
pub(crate) fn is_bounded(low: f32, high: f32) -> bool {
    low > -1e30 && high < 1e30
}

impl Bounds {
    /// For each component, its centre and the distance from there to a bound. Unbounded: 0 and 1.
    pub fn scales(&self) -> impl Iterator<Item = [f32; 2]> {
        self.low.iter().zip(&self.high).map(|(&low, &high)| match is_bounded(low, high) {
            true => [(low + high) / 2.0, (high - low) / 2.0],
            false => [0.0, 1.0],
        })
    }

    /// Replaces `action` with `units`, scaled so that -1 and 1 are the bounds, and clamped to them.
    pub(crate) fn place(&self, units: impl IntoIterator<Item = f32>, action: &mut Vec<f32>) {
        let limits = self.low.iter().zip(&self.high);
        action.clear();
        action.extend(units.into_iter().zip(self.scales()).zip(limits).map(
            |((unit, [centre, reach]), (&low, &high))| (centre + reach * unit).max(low).min(high),
        ));
    }
}

impl Head {
    fn action<'a>(&self, scores: &[f32], vector: &'a mut Vec<f32>) -> Value<'a> {
        match self {
            Self::Argmax => {
                let better =
                    |best, action| if scores[action] > scores[best] { action } else { best };
                return Value::Index((1..scores.len()).fold(0, better));
            }
            Self::Clip(bounds) => bounds.place(scores.iter().copied(), vector),
            Self::Squash(bounds) => bounds.place(scores.iter().copied().map(tanh), vector),
        }
        Value::Vector(vector)
    }
}

/// Takes the best action that it knows, with no exploration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    body: Body,
    head: Head,
    #[serde(skip)]
    rows: Vec<f32>,
    #[serde(skip)]
    vector: Vec<f32>,
}

impl Body {
    /// The number of scores.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Table(table) => table.actions,
            Self::Network(network) => network.mlp.widths().outputs(),
        }
    }

    /// What it reads, with no bounds.
    pub fn observations(&self) -> Space {
        let size = match self {
            Self::Table(Table { cells: Cells::Index(count), .. })
            | Self::Network(Network { encoding: Encoding::OneHot(count), .. }) => {
                return Space::Discrete(*count);
            }
            Self::Table(Table { cells: Cells::Grid(axes), .. }) => axes.len(),
            Self::Network(network) => network.encoding.width(),
        };
        Space::Box { low: vec![f32::NEG_INFINITY; size], high: vec![f32::INFINITY; size] }
    }

    fn scores<'a>(
        &'a mut self,
        observations: &Batch,
        rows: &'a mut Vec<f32>,
    ) -> Result<ChunksExact<'a, f32>, Fault> {
        match self {
            Self::Network(network) => network.outputs(observations),
            Self::Table(table) => {
                rows.clear();
                observations.iter().for_each(|seen| rows.extend_from_slice(table.row(seen)));
                Ok(rows.chunks_exact(table.actions))
            }
        }
    }
}

impl Policy {
    /// Takes the action that `network` scores highest.
    ///
    /// # Panics
    /// If the network is not as wide as the encoding.
    pub fn new(encoding: Encoding, network: Mlp) -> Self {
        Self::from_parts(Body::Network(Network::new(encoding, network)), Head::Argmax)
    }

    /// # Panics
    /// Unless a continuous head has bounds for each score.
    pub fn from_parts(body: Body, head: Head) -> Self {
        if let Head::Clip(bounds) | Head::Squash(bounds) = &head {
            assert_eq!([bounds.low.len(), bounds.high.len()], [body.outputs(); 2]);
        }
        Self { body, head, rows: Vec::new(), vector: Vec::new() }
    }

    /// What turns an observation into scores.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// What turns scores into an action.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// The table's values or the network's parameters, read from the device.
    pub fn values(&self) -> Result<Vec<f32>, Fault> {
        match &self.body {
            Body::Table(table) => Ok(table.values.clone()),
            Body::Network(network) => Ok(network.mlp.values()?),
        }
    }

    /// The actions that it takes.
    pub fn actions(&self) -> Space {
        match self.head.clone() {
            Head::Argmax => Space::Discrete(self.body.outputs()),
            Head::Clip(Bounds { low, high }) | Head::Squash(Bounds { low, high }) => {
                Space::Box { low, high }
            }
        }
    }

    /// Whether it can act in an environment with these spaces.
    pub fn suits(&self, spec: &Spec) -> bool {
        let reads = match (self.body.observations(), &spec.observations) {
            (Space::Box { low: ours, .. }, Space::Box { low, .. }) => ours.len() == low.len(),
            (ours, its) => ours == *its,
        };
        reads && self.actions() == spec.actions
    }

    /// For each observation, the scores that the head reads.
    pub fn scores(&mut self, observations: &Batch) -> Result<ChunksExact<'_, f32>, Fault> {
        self.body.scores(observations, &mut self.rows)
    }

    /// Replaces `actions` with the action for each observation.
    ///
    /// # Panics
    /// If either batch is of another space.
    pub fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        actions.clear();
        for scores in self.body.scores(observations, &mut self.rows)? {
            actions.push(self.head.action(scores, &mut self.vector));
        }
        Ok(())
    }

    /// The action for one observation, which is checked first.
    pub fn action(&mut self, observation: Value<'_>) -> Result<Value<'_>, Fault> {
        let fits = match &self.body {
            Body::Table(table) => table.cells.fits(observation),
            Body::Network(network) => network.encoding.fits(observation),
        };
        let is_finite = |vector: &[f32]| vector.iter().all(|value| value.is_finite());
        if !fits || matches!(observation, Value::Vector(vector) if !is_finite(vector)) {
            return Err(Fault::Unreadable(format!("{observation:?}"), self.body.observations()));
        }
        let scores =
            self.body.scores(&one(observation), &mut self.rows)?.next().expect("there is one row");
        Ok(self.head.action(scores, &mut self.vector))
    }
}

fn one(value: Value<'_>) -> Batch {
    match value {
        Value::Index(index) => Batch::Indices(vec![index]),
        Value::Vector(vector) => Batch::Vectors { size: vector.len(), values: vector.into() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_head_matches_hand_worked_actions() {
        let bounds = Bounds { low: vec![0.0, -1.0, f32::MIN], high: vec![4.0, 1.0, f32::MAX] };
        let (scores, mut vector) = ([0.5, 3.0, 3.0], Vec::new());
        assert_eq!(Head::Argmax.action(&scores, &mut vector), Value::Index(1));
        let clipped = Head::Clip(bounds.clone()).action(&scores, &mut vector);
        assert_eq!(clipped, Value::Vector(&[3.0, 1.0, 3.0]));
        Head::Squash(bounds).action(&scores, &mut vector);
        for (found, expected) in vector.into_iter().zip([2.924_234, 0.995_055, 0.995_055]) {
            assert!((found - expected).abs() < 1e-5);
        }
    }
}
