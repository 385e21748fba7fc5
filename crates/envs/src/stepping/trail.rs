//! An episode as its first stream and its actions, from which it can be played again.

use serde::{Deserialize, Serialize};

use crate::{Batch, Episode, Field, Space, Spec, Stream, Value, VecEnv, VecRunner};

const MOST_STEPS: usize = 1_000_000;
/// Bounds the memory that very wide actions take.
const MOST_NUMBERS: usize = 32_000_000;
/// Room made at the start, so that episodes of ordinary length never allocate.
const RESERVED_NUMBERS: usize = 1024;

/// The way that one environment has come in its present episode.
pub(crate) struct Trail {
    /// The stream as it was before the reset.
    origin: Stream,
    /// The first `capacity` actions.
    actions: Batch,
    capacity: usize,
    steps: usize,
}

/// One copy, in the middle of an episode or between two.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SavedEnv {
    /// Of the observations, then the actions.
    sizes: [Size; 2],
    origin: Stream,
    /// `None` if they were not all recorded.
    actions: Option<Batch>,
    stream: Stream,
    /// Empty between two episodes.
    observation: Batch,
    episode: Episode,
}

/// A space without its bounds, which some formats cannot hold when they are infinite.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
enum Size {
    Discrete(usize),
    Box(usize),
    Fields(Vec<Field>),
    /// The options of each choice, and how many numbers follow.
    Mixed(Vec<usize>, usize),
}

impl Trail {
    pub fn new(envs: &dyn VecEnv, origin: Stream) -> Self {
        let mut actions = Batch::new(&envs.spec().actions);
        let width = match &mut actions {
            Batch::Indices(indices) => {
                indices.reserve(RESERVED_NUMBERS);
                1
            }
            Batch::Vectors { size, values } => {
                values.reserve(RESERVED_NUMBERS);
                (*size).max(1)
            }
            Batch::Fields(_) => panic!("only observations may have fields, as `Spec::check` tells"),
        };
        let capacity = if envs.is_repeatable() { MOST_STEPS.min(MOST_NUMBERS / width) } else { 0 };
        Self { origin, actions, capacity, steps: 0 }
    }

    /// Begins an episode whose reset is about to draw from `origin`.
    #[inline]
    pub fn restart(&mut self, origin: &Stream) {
        self.origin = origin.clone();
        self.actions.clear();
        self.steps = 0;
    }

    #[inline(always)]
    pub fn record(&mut self, action: Value<'_>) {
        self.steps += 1;
        if self.steps <= self.capacity {
            self.actions.push(action);
        }
    }

    pub fn save(&self, runner: &VecRunner, copy: usize) -> SavedEnv {
        let mut observation = Batch::new(&runner.spec().observations);
        if runner.is_running(copy) {
            observation.push(runner.observations().get(copy));
        }
        let whole = runner.is_running(copy) && self.capacity > 0 && self.steps <= self.capacity;
        SavedEnv {
            sizes: sizes(runner.spec()),
            origin: self.origin.clone(),
            actions: whole.then(|| self.actions.clone()),
            stream: runner.stream(copy).clone(),
            observation,
            episode: runner.episode(copy),
        }
    }

    /// Brings `copy` back to `saved` and returns true, or else leaves it between two episodes.
    pub fn restore(
        &mut self,
        runner: &mut VecRunner,
        envs: &mut dyn VecEnv,
        copy: usize,
        saved: &SavedEnv,
    ) -> bool {
        let replayed = self.capacity > 0 && self.replay(runner, envs, copy, saved);
        if !replayed {
            runner.rewind(copy, saved.stream.clone());
        }
        replayed || saved.observation.is_empty()
    }

    fn replay(
        &mut self,
        runner: &mut VecRunner,
        envs: &mut dyn VecEnv,
        copy: usize,
        saved: &SavedEnv,
    ) -> bool {
        let Some(actions) = &saved.actions else { return false };
        let mut row = Batch::zeros(&runner.spec().actions, copy + 1);
        self.restart(&saved.origin);
        runner.rewind(copy, saved.origin.clone());
        runner.reset(envs, &[copy]).is_ok()
            && actions.iter().all(|action| {
                self.record(action);
                row.put(copy, action);
                runner.step(envs, &[copy], &row).is_ok()
                    && matches!(runner.take(copy, action), Ok((_, None)))
            })
            // The saved stream may be ahead, by a step that was made but not yet taken.
            && SavedEnv { stream: saved.stream.clone(), ..self.save(runner, copy) } == *saved
    }
}

impl SavedEnv {
    /// Whether this can be of an environment with the spaces of `spec`.
    pub fn check(&self, spec: &Spec) -> Result<(), String> {
        let [observations, actions] = sizes(spec);
        if self.sizes[0] != observations {
            return Err(format!("its observations are not {}", spec.observations));
        }
        let recorded_fit = match (&self.actions, &actions) {
            (None, _) | (Some(Batch::Indices(_)), Size::Discrete(_)) => true,
            (Some(Batch::Vectors { size, .. }), Size::Box(width)) => size == width,
            (Some(Batch::Vectors { size, .. }), Size::Mixed(counts, numbers)) => {
                *size == counts.len() + numbers
            }
            _ => false,
        };
        if self.sizes[1] != actions || !recorded_fit {
            return Err(format!("its actions are not {}", spec.actions));
        }
        Ok(())
    }
}

fn sizes(spec: &Spec) -> [Size; 2] {
    [&spec.observations, &spec.actions].map(|space| match space {
        Space::Discrete(count) => Size::Discrete(*count),
        Space::Box { low, .. } => Size::Box(low.len()),
        Space::Mixed { counts, low, .. } => Size::Mixed(counts.clone(), low.len()),
        Space::Fields(fields) => Size::Fields(fields.iter().map(Field::without_bounds).collect()),
    })
}
