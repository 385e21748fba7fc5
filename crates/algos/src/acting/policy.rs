//! A trained way of acting, with nothing left of the algorithm that made it.

use std::slice::ChunksExact;

use bellows_envs::{Batch, Purpose, Seed, Space, Spec, Stream, Value};
use bellows_models::{Device, Mlp, Model, tanh};
use serde::{Deserialize, Serialize};

use crate::{Bounds, Cells, Distribution, Encoding, Fault, Head, Network, SettingError, Table};

/// What turns an observation into scores.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "there is one for each policy, and acting reads it")]
pub enum Body {
    /// A row of a table.
    Table(Table),
    /// The outputs of a network.
    Network(Network),
}

/// Takes the best action that it knows or, if it [samples](Self::samples), draws one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Policy {
    body: Body,
    head: Head,
    /// What it drew its actions from in training, if it learned a distribution.
    distribution: Option<Distribution>,
    samples: bool,
    rounds: bool,
    #[serde(skip)]
    stream: Option<Stream>,
    #[serde(skip)]
    rows: Vec<f32>,
    #[serde(skip)]
    vector: Vec<f32>,
    #[serde(skip)]
    noise: Vec<f32>,
}

impl Body {
    /// The number of scores.
    pub fn outputs(&self) -> usize {
        match self {
            Self::Table(table) => table.actions,
            Self::Network(network) => network.model.outputs(),
        }
    }

    /// What it reads, with no bounds.
    pub fn observations(&self) -> Space {
        match self {
            Self::Table(Table { cells: Cells::Index(count), .. }) => Space::Discrete(*count),
            Self::Table(Table { cells: Cells::Grid(axes), .. }) => {
                let [low, high] =
                    [f32::NEG_INFINITY, f32::INFINITY].map(|bound| vec![bound; axes.len()]);
                Space::Box { low, high }
            }
            Self::Network(network) => network.encoding.space(),
        }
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
    pub fn new(encoding: Encoding, network: impl Into<Model>) -> Self {
        Self::from_parts(Body::Network(Network::new(encoding, network)), Head::Argmax)
    }

    /// Acts at random: any discrete action alike, and a continuous one all over its bounds.
    pub fn random(spec: &Spec, device: &Device) -> Self {
        let encoding = Encoding::neutral(&spec.observations);
        let shape = [encoding.width(), Encoding::neutral(&spec.actions).width()];
        let body = Body::Network(Network::new(encoding, Mlp::linear(shape, |_, _| 0.0, device)));
        let (head, distribution) = match spec.actions.clone() {
            Space::Box { low, high } => (
                Head::Clip(Bounds { low, high }),
                Distribution::Gaussian { std: vec![0.6; shape[1]] },
            ),
            _ => (Head::Argmax, Distribution::Categorical),
        };
        Self::from_parts(body, head).with_distribution(distribution).with_sampling(true)
    }

    /// # Panics
    /// Unless a continuous head has bounds for each score.
    pub fn from_parts(body: Body, head: Head) -> Self {
        if let Head::Clip(bounds) | Head::Squash(bounds) = &head {
            assert_eq!([bounds.low.len(), bounds.high.len()], [body.outputs(); 2]);
        }
        let (rows, vector, noise) = Default::default();
        let (samples, rounds) = (false, false);
        Self { body, head, distribution: None, samples, rounds, stream: None, rows, vector, noise }
    }

    /// The same policy, which could also draw from `distribution`.
    ///
    /// # Panics
    /// Unless that fits the head.
    pub fn with_distribution(self, distribution: Distribution) -> Self {
        assert!(match (&distribution, &self.head) {
            (Distribution::Gaussian { std }, Head::Clip(bounds)) => std.len() == bounds.low.len(),
            (distribution, head) =>
                (distribution, head) == (&Distribution::Categorical, &Head::Argmax),
        });
        Self { distribution: Some(distribution), ..self }
    }

    /// The same policy, greedy or sampling. One without a distribution stays greedy.
    pub fn with_sampling(self, samples: bool) -> Self {
        Self { samples: samples && self.distribution.is_some(), ..self }
    }

    /// The same policy, which rounds a continuous action to whole numbers or does not.
    pub fn with_rounding(self, rounds: bool) -> Self {
        Self { rounds: rounds && self.head != Head::Argmax, ..self }
    }

    /// What it could draw its actions from.
    pub fn distribution(&self) -> Option<&Distribution> {
        self.distribution.as_ref()
    }

    /// Whether it draws its actions.
    pub fn samples(&self) -> bool {
        self.samples
    }

    /// Whether each number of an action is rounded, with halves to even.
    pub fn rounds(&self) -> bool {
        self.rounds
    }

    /// Has [`act`](Self::act) and [`action`](Self::action) draw from `stream`, not that of seed 0.
    pub fn sample_from(&mut self, stream: Stream) {
        self.stream = Some(stream);
    }

    /// Appends the noise for one action, which is none unless it samples.
    #[inline]
    pub fn draw_noise(&self, stream: &mut Stream, noise: &mut Vec<f32>) {
        if let (true, Some(distribution)) = (self.samples, &self.distribution) {
            distribution.draw_noise(stream, noise);
        }
    }

    /// What turns an observation into scores.
    pub fn body(&self) -> &Body {
        &self.body
    }

    /// Its network, for an agent that is to start from it.
    pub(crate) fn network(&self) -> Result<&Network, SettingError> {
        match &self.body {
            Body::Network(network) => Ok(network),
            Body::Table(_) => {
                Err(SettingError::new("init", "holds a table, but this algorithm needs a network"))
            }
        }
    }

    /// What turns scores into an action.
    pub fn head(&self) -> &Head {
        &self.head
    }

    /// The table's values or the network's parameters, read from the device.
    pub fn values(&self) -> Result<Vec<f32>, Fault> {
        match &self.body {
            Body::Table(table) => Ok(table.values.clone()),
            Body::Network(network) => Ok(network.model.values()?),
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
        let reads = Encoding::neutral(&self.body.observations()).reads(&spec.observations);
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
        let noise = self.own_noise(observations.len());
        let acted = self.act_with(observations, &noise, actions);
        self.noise = noise;
        acted
    }

    /// [`act`](Self::act) with the [noise](Self::draw_noise) of each action given, end to end.
    pub fn act_with(
        &mut self,
        observations: &Batch,
        noise: &[f32],
        actions: &mut Batch,
    ) -> Result<(), Fault> {
        let distribution = self.distribution.as_ref().filter(|_| self.samples);
        let size = distribution.map_or(0, Distribution::noise_size);
        actions.clear();
        for (row, scores) in self.body.scores(observations, &mut self.rows)?.enumerate() {
            let draw = distribution.map(|from| (from, &noise[row * size..][..size]));
            actions.push(self.head.action(scores, draw, self.rounds, &mut self.vector, tanh));
        }
        Ok(())
    }

    fn own_noise(&mut self, actions: usize) -> Vec<f32> {
        let mut noise = std::mem::take(&mut self.noise);
        let mut stream = self.stream.take().unwrap_or_else(|| Seed(0).stream(Purpose::Exploration));
        noise.clear();
        (0..actions).for_each(|_| self.draw_noise(&mut stream, &mut noise));
        self.stream = Some(stream);
        noise
    }

    /// The action for one observation, which is checked first.
    pub fn action(&mut self, observation: Value<'_>) -> Result<Value<'_>, Fault> {
        let fits = match &self.body {
            Body::Table(table) => table.cells.fits(observation),
            Body::Network(network) => network.encoding.fits(observation),
        };
        if !(fits && observation.is_finite()) {
            return Err(Fault::Unreadable(format!("{observation:?}"), self.body.observations()));
        }
        self.noise = self.own_noise(1);
        let draw = self.distribution.as_ref().filter(|_| self.samples).zip(Some(&self.noise[..]));
        let scores = self
            .body
            .scores(&observation.into(), &mut self.rows)?
            .next()
            .expect("there is one row");
        Ok(self.head.action(scores, draw, self.rounds, &mut self.vector, tanh))
    }
}
