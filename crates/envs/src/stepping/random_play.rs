//! Seeded random actions, for finding out how an environment behaves.

use std::time::{Duration, Instant};

use rand::RngExt;

use crate::space::mask::split;
use crate::{
    Batch, EnvError, Episode, Info, Purpose, Seed, Space, Status, Stream, Value, VecEnv, VecRunner,
};

/// When random play ends: at whichever comes first, but after at least one step.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// Steps of each copy.
    pub steps: usize,
    /// For a slow simulator.
    pub time: Duration,
}

impl Extent {
    /// As far as `earlier` went, however long that takes.
    pub fn of(earlier: &RandomPlay) -> Self {
        Self { steps: earlier.steps.len(), time: Duration::MAX }
    }
}

/// All that one copy gave under random actions. Two are equal if it behaved alike.
#[derive(Clone, Debug)]
pub struct RandomPlay {
    /// After each reset and each step.
    pub observations: Batch,
    /// Each step's reward and status.
    pub steps: Vec<(f64, Status)>,
    /// Those that ended.
    pub episodes: Vec<Episode>,
    /// What the last step reported.
    pub info: Info,
}

impl PartialEq for RandomPlay {
    fn eq(&self, other: &Self) -> bool {
        self.observations == other.observations && self.steps == other.steps
    }
}

impl RandomPlay {
    /// Plays in copy 0.
    pub fn alone(envs: &mut dyn VecEnv, seed: Seed, extent: Extent) -> Result<Self, EnvError> {
        Self::together(envs, [seed], extent).map(|[play]| play)
    }

    /// Plays in the first copies at once, each with the starts and the actions of its seed.
    pub fn together<const N: usize>(
        envs: &mut dyn VecEnv,
        seeds: [Seed; N],
        extent: Extent,
    ) -> Result<[Self; N], EnvError> {
        let (spec, started) = (envs.spec().clone(), Instant::now());
        let mut runner =
            VecRunner::new(&spec, seeds.map(|seed| seed.stream(Purpose::Training(0))).into());
        let mut dice = seeds.map(|seed| seed.stream(Purpose::Exploration));
        let (mut actions, mut vector) = (Batch::zeros(&spec.actions, N), Vec::new());
        let mut plays = seeds.map(|_| Self {
            observations: Batch::new(&spec.observations),
            steps: Vec::new(),
            episodes: Vec::new(),
            info: Info::new(),
        });
        let copies: [usize; N] = std::array::from_fn(|copy| copy);
        for _ in 0..extent.steps {
            for (copy, play) in plays.iter_mut().enumerate() {
                if !runner.is_running(copy) {
                    runner.reset(envs, &[copy])?;
                    play.observations.push(runner.observations().get(copy));
                }
                let mask = runner.observations().get(copy).mask();
                actions.put(copy, random_action(&spec.actions, mask, &mut dice[copy], &mut vector));
            }
            runner.step(envs, &copies, &actions)?;
            for (copy, play) in plays.iter_mut().enumerate() {
                let (transition, ended) = runner.take(copy, actions.get(copy))?;
                play.observations.push(transition.next);
                play.steps.push((transition.reward, transition.status));
                play.episodes.extend(ended);
            }
            if started.elapsed() > extent.time {
                break;
            }
        }
        for (copy, play) in plays.iter_mut().enumerate() {
            play.info = envs.info(copy)?;
        }
        Ok(plays)
    }

    /// Names the first observation that lies outside the bounds of `space`.
    pub fn check_bounds(&self, space: &Space) -> Result<(), String> {
        self.observations.iter().try_for_each(|observation| check_bounds(observation, space))
    }
}

/// An action of `space` that any `mask` allows, with numbers that are sometimes on a bound.
///
/// # Panics
/// If `space` has fields, or if `mask` does not fit it or allows nothing.
pub fn random_action<'a>(
    space: &Space,
    mask: Option<&[u8]>,
    dice: &mut Stream,
    vector: &'a mut Vec<f32>,
) -> Value<'a> {
    let (counts, low, high) = match space {
        Space::Discrete(count) => return Value::Index(random_option(*count, mask, dice)),
        Space::Box { low, high } => (&[][..], low, high),
        Space::Mixed { counts, low, high } => (&counts[..], low, high),
        Space::Fields(_) => panic!("only observations may have fields, as `Spec::check` tells"),
    };
    let mut masks = mask.into_iter().flat_map(|mask| split(mask, counts));
    vector.clear();
    vector.extend(counts.iter().map(|&count| random_option(count, masks.next(), dice) as f32));
    let bounds = low.iter().zip(high);
    vector.extend(bounds.map(|(&low, &high)| between(low, high, dice.random_range(-0.1..1.1))));
    Value::Vector(vector)
}

fn random_option(count: usize, mask: Option<&[u8]>, dice: &mut Stream) -> usize {
    let Some(mask) = mask else { return dice.random_range(0..count) };
    let mut allowed = (0..count).filter(|&option| mask[option] != 0);
    let skipped = dice.random_range(0..allowed.clone().count());
    allowed.nth(skipped).expect("so many are allowed")
}

/// The value `share` of the way from `low` to `high`, and never outside them.
fn between(low: f32, high: f32, share: f32) -> f32 {
    // Bounds may be infinite, and no policy would try actions that are astronomically large.
    const REACH: f32 = 100.0;
    let middle = 0_f32.clamp(low, high);
    let (low, high) = (low.max(middle - REACH), high.min(middle + REACH));
    (low + share * (high - low)).clamp(low, high)
}

pub(crate) fn check_bounds(observation: Value<'_>, space: &Space) -> Result<(), String> {
    if let (Value::Fields(row), Space::Fields(fields)) = (observation, space) {
        return row.check_fit(fields).and_then(|()| row.check_bounds(fields));
    }
    if let (Value::Vector(values), Space::Box { low, high }) = (observation, space) {
        for (index, ((value, low), high)) in values.iter().zip(low).zip(high).enumerate() {
            if !(low..=high).contains(&value) {
                return Err(format!(
                    "component {index} of the observation is {value}, outside its bounds {low} to {high}"
                ));
            }
        }
    }
    Ok(())
}
