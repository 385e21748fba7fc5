//! A trained way of acting, with nothing left of the algorithm that made it.

use std::{convert::identity, slice::ChunksExact};

use bellows_envs::{Batch, FrameStack, Purpose, Seed, Space, Spec, Stream, Value};
use bellows_models::{Device, Mlp, Model, tanh};
use bellows_policy::{Frames, apply_mask};
use serde::{Deserialize, Serialize};

use crate::{
    Bounds, Distribution, Encoding, Fault, Head, Network, SettingError, Table, algorithm::scores,
    buffers::slot,
};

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
    frames: Option<Frames>,
    #[serde(skip)]
    state: PolicyState,
    #[serde(skip)]
    stacked: Option<Batch>,
    #[serde(skip)]
    stream: Option<Stream>,
    #[serde(skip)]
    rows: Vec<f32>,
    #[serde(skip)]
    vector: Vec<f32>,
    #[serde(skip)]
    noise: Vec<f32>,
}

/// What a policy with stacked frames or memory holds of each environment's episode so far.
#[derive(Clone, Debug, Default)]
pub struct PolicyState {
    frames: Option<FrameStack>,
    /// Empty at the start of an episode.
    memories: Vec<Vec<f32>>,
}

impl PolicyState {
    /// Has the next observation of `env` start an episode.
    pub fn reset(&mut self, env: usize) {
        self.frames.iter_mut().for_each(|stack| stack.reset(env));
        self.memories.get_mut(env).into_iter().for_each(Vec::clear);
    }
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
            Self::Table(table) => table.cells.space(),
            Self::Network(network) => network.encoding.space(),
        }
    }

    fn memory(&self) -> usize {
        if let Self::Network(network) = self { network.model.memory() } else { 0 }
    }

    /// The row `i` of `observations` is of the environment `env(i)`, whose memory moves on.
    fn scores<'a>(
        &'a mut self,
        observations: &Batch,
        env: impl Fn(usize) -> usize,
        memories: &mut Vec<Vec<f32>>,
        rows: &'a mut Vec<f32>,
    ) -> Result<ChunksExact<'a, f32>, Fault> {
        let width = self.memory();
        rows.clear();
        match self {
            Self::Network(network) => {
                if width == 0 {
                    return network.outputs(observations);
                }
                for row in 0..observations.len() {
                    let memory = slot(memories, env(row), Vec::new);
                    memory.resize(width, 0.0);
                    rows.extend_from_slice(memory);
                }
                let scores = network.step(observations, rows)?;
                for (row, state) in rows.chunks_exact(width).enumerate() {
                    memories[env(row)].copy_from_slice(state);
                }
                Ok(scores)
            }
            Self::Table(table) => {
                for (row, seen) in observations.iter().enumerate() {
                    rows.extend_from_slice(table.row(seen));
                    seen.mask()
                        .into_iter()
                        .for_each(|mask| apply_mask(&mut rows[row * table.actions..], mask));
                }
                Ok(rows.chunks_exact(table.actions))
            }
        }
    }
}

/// `observations` as a body behind `frames` reads them.
fn stack<'a>(
    observations: &'a Batch,
    env: impl Fn(usize) -> usize,
    frames: Option<&Frames>,
    stack: &mut Option<FrameStack>,
    stacked: &'a mut Option<Batch>,
) -> &'a Batch {
    let Some(Frames { count, of }) = frames else { return observations };
    let stack = stack.get_or_insert_with(|| FrameStack::new(&of.space(), *count));
    let stacked = stacked.get_or_insert_with(|| Batch::new(&of.space().stacked(*count)));
    stacked.clear();
    observations
        .iter()
        .enumerate()
        .for_each(|(row, seen)| stacked.push(stack.push(env(row), seen)));
    stacked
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
        let shape = [encoding.width(), scores(&spec.actions)];
        let body = Body::Network(Network::new(encoding, Mlp::linear(shape, |_, _| 0.0, device)));
        let (head, distribution) = match spec.actions.clone() {
            Space::Box { low, high } => (
                Head::Clip(Bounds { low, high }),
                Distribution::Gaussian { std: vec![0.6; shape[1]] },
            ),
            Space::Mixed { counts, low, high } => {
                let distribution =
                    Distribution::Mixed { choices: counts.len(), std: vec![0.6; low.len()] };
                (Head::Mixed { counts, bounds: Bounds { low, high } }, distribution)
            }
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
        let (frames, state, stacked, stream) = Default::default();
        Self {
            body,
            head,
            distribution: None,
            samples,
            rounds,
            frames,
            state,
            stacked,
            stream,
            rows,
            vector,
            noise,
        }
    }

    /// The same policy, whose body reads these stacked `frames`.
    pub(crate) fn with_frames(self, frames: Option<Frames>) -> Self {
        Self { frames, ..self }
    }

    /// The observations that it stacks, if it reads more than the latest.
    pub fn frames(&self) -> Option<&Frames> {
        self.frames.as_ref()
    }

    /// What it reads, with no bounds.
    pub fn observations(&self) -> Space {
        self.frames.as_ref().map_or_else(|| self.body.observations(), |frames| frames.of.space())
    }

    /// Whether an action depends on the episode so far, through stacked frames or memory.
    pub fn has_state(&self) -> bool {
        self.frames.is_some() || self.body.memory() > 0
    }

    /// Forgets the episodes so far. Call it before each episode, if the policy [has state](Self::has_state).
    pub fn reset(&mut self) {
        self.state = PolicyState::default();
    }

    /// What it holds of the episodes so far. Row `i` of a batch is environment `i`.
    pub fn state_mut(&mut self) -> &mut PolicyState {
        &mut self.state
    }

    /// The same policy, which could also draw from `distribution`.
    ///
    /// # Panics
    /// Unless that fits the head.
    pub fn with_distribution(self, distribution: Distribution) -> Self {
        assert!(match (&distribution, &self.head) {
            (Distribution::Gaussian { std }, Head::Clip(bounds)) => std.len() == bounds.low.len(),
            (Distribution::Mixed { choices, std }, Head::Mixed { counts, bounds }) =>
                (*choices, std.len()) == (counts.len(), bounds.low.len()),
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
        self.head.actions(self.body.outputs())
    }

    /// Whether it can act in an environment with these spaces.
    pub fn suits(&self, spec: &Spec) -> bool {
        let reads = Encoding::neutral(&self.observations()).reads(&spec.observations);
        reads && self.actions() == spec.actions
    }

    /// For each observation, the scores that the head reads at the start of an episode.
    pub fn scores(&mut self, observations: &Batch) -> Result<ChunksExact<'_, f32>, Fault> {
        let seen =
            stack(observations, identity, self.frames.as_ref(), &mut None, &mut self.stacked);
        self.body.scores(seen, identity, &mut Vec::new(), &mut self.rows)
    }

    /// The scores at each step of one `episode`, end to end.
    pub fn episode_scores(&mut self, episode: &Batch) -> Result<Vec<f32>, Fault> {
        let (PolicyState { frames, memories }, mut all) = (&mut PolicyState::default(), Vec::new());
        for one in episode.iter().map(Batch::from) {
            let seen = stack(&one, identity, self.frames.as_ref(), frames, &mut self.stacked);
            all.extend(self.body.scores(seen, identity, memories, &mut self.rows)?.flatten());
        }
        Ok(all)
    }

    /// Replaces `actions` with the action for each observation.
    ///
    /// # Panics
    /// If either batch is of another space.
    pub fn act(&mut self, observations: &Batch, actions: &mut Batch) -> Result<(), Fault> {
        let noise = self.own_noise(observations.len());
        let acted = self.act_with(observations, identity, &noise, actions);
        self.noise = noise;
        acted
    }

    /// [`act`](Self::act) with the [noise](Self::draw_noise) of each action given, end to end.
    /// The row `i` is of the environment `env(i)`.
    pub fn act_with(
        &mut self,
        observations: &Batch,
        env: impl Fn(usize) -> usize + Copy,
        noise: &[f32],
        actions: &mut Batch,
    ) -> Result<(), Fault> {
        let distribution = self.distribution.as_ref().filter(|_| self.samples);
        let size = distribution.map_or(0, Distribution::noise_size);
        actions.clear();
        let PolicyState { frames, memories } = &mut self.state;
        let seen = stack(observations, env, self.frames.as_ref(), frames, &mut self.stacked);
        for (row, scores) in self.body.scores(seen, env, memories, &mut self.rows)?.enumerate() {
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

    /// Fails unless `observation` is one that it can read.
    pub fn check(&self, observation: Value<'_>) -> Result<(), Fault> {
        let fits = match (&self.frames, &self.body) {
            (Some(frames), _) => frames.of.fits(observation),
            (None, Body::Table(table)) => table.cells.fits(observation),
            (None, Body::Network(network)) => network.encoding.fits(observation),
        };
        if !(fits && observation.is_finite()) {
            return Err(Fault::Unreadable(format!("{observation:?}"), self.observations()));
        }
        Ok(())
    }

    /// The action for one observation, which is checked first.
    pub fn action(&mut self, observation: Value<'_>) -> Result<Value<'_>, Fault> {
        self.check(observation)?;
        self.noise = self.own_noise(1);
        let draw = self.distribution.as_ref().filter(|_| self.samples).zip(Some(&self.noise[..]));
        let (PolicyState { frames, memories }, one) = (&mut self.state, observation.into());
        let seen = stack(&one, identity, self.frames.as_ref(), frames, &mut self.stacked);
        let mut scores = self.body.scores(seen, identity, memories, &mut self.rows)?;
        let scores = scores.next().expect("there is one row");
        Ok(self.head.action(scores, draw, self.rounds, &mut self.vector, tanh))
    }
}
