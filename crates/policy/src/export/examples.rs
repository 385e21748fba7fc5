//! The cases that the self test of a source export checks.

use std::f32::consts::FRAC_1_SQRT_2;

use bellows_envs::{Batch, Purpose, Record, Seed, Stream};

use super::Export;
use crate::{Body, Description, Distribution, Softmax, apply_mask};

const EXAMPLES: usize = 8;
/// How far an example's noise, or a number that is rounded, stays from where the action changes.
const MARGIN: f32 = 1e-3;

/// What Bellows did in one case. With frames or a memory, the cases are the steps of one episode.
#[derive(Clone, Debug, PartialEq)]
pub struct Example {
    /// What the policy saw.
    pub observation: Value,
    /// The uniform noise that it sampled with. Empty unless the policy samples.
    pub noise: Vec<f32>,
    /// What it did. A sampled index or a rounded number must not be a close call.
    pub action: Value,
}

/// An observation or an action.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// One of a discrete set.
    Index(usize),
    /// A point in a continuous space.
    Vector(Vec<f32>),
    /// An observation made of fields.
    Fields(Record),
}

/// Observations spread over what the policy reads, and its actions. Those near a tie or the edge
/// between two actions are left out, since another machine may round them the other way.
///
/// `scores` gives a row for each observation, end to end, masked or not. It and `tanh` are Bellows'
/// own, so that the self test compares an export with what was trained. Each batch is one episode,
/// raw as an environment gives it: frames and memory start afresh in each call, and pass from row to
/// row.
///
/// # Panics
/// If `scores` gives too many numbers or too few.
pub fn examples<E>(
    policy: &Description,
    mut scores: impl FnMut(&Batch) -> Result<Vec<f32>, E>,
    tanh: fn(f32) -> f32,
) -> Result<Vec<Example>, E> {
    let export = Export::bare(policy);
    let (candidates, mut stream) = (export.candidates(), Seed(0).stream(Purpose::Exploration));
    let candidates = Vec::from_iter(candidates.iter());
    let space =
        policy.frames.as_ref().map_or_else(|| policy.body.observations(), |own| own.of.space());
    let mut play = |episode: &[bellows_envs::Value<'_>]| {
        let mut batch = Batch::new(&space);
        episode.iter().for_each(|&observation| batch.push(observation));
        let mut scores = scores(&batch)?;
        assert_eq!(scores.len(), episode.len() * export.scores(), "each observation needs scores");
        let rows = episode.iter().zip(scores.chunks_exact_mut(export.scores()));
        Ok(Vec::from_iter(rows.map(|(&observation, scores)| {
            apply_mask(scores, observation.mask().unwrap_or_default());
            let [noise, uniform] = noise(policy.sampled(), &mut stream);
            let action = clear_action(&export, scores, &noise, tanh)?;
            Some(Example { observation: owned(observation), noise: uniform, action })
        })))
    };
    if export.state_size().is_none() {
        return Ok(play(&candidates)?.into_iter().flatten().take(EXAMPLES).collect());
    }
    // No step of an episode can be left out, so a close call ends it.
    let mut longest = Vec::new();
    for episode in candidates.chunks(EXAMPLES) {
        if longest.len() < EXAMPLES {
            let clear = Vec::from_iter(play(episode)?.into_iter().map_while(|step| step));
            longest = std::cmp::max_by_key(clear, longest, Vec::len);
        }
    }
    Ok(longest)
}

/// The noise for one action as Bellows takes it, and as an export does, for which all is uniform.
fn noise(sampled: Option<&Distribution>, stream: &mut Stream) -> [Vec<f32>; 2] {
    let Some(distribution) = sampled else { return Default::default() };
    let mut noise = Vec::new();
    distribution.draw_noise(stream, &mut noise);
    let mut uniform = noise.clone();
    for (normal, uniform) in noise.iter_mut().zip(&mut uniform).skip(distribution.parts().0) {
        *normal = normal.clamp(-2.0, 2.0);
        *uniform = 0.5 * libm::erfcf(-*normal * FRAC_1_SQRT_2);
    }
    [noise, uniform]
}

/// The action for `scores` and `noise`, unless it is a close call.
fn clear_action(
    export: &Export,
    scores: &[f32],
    noise: &[f32],
    tanh: fn(f32) -> f32,
) -> Option<Value> {
    let (policy, counts) = (export.policy, export.choices());
    let act = |rounds: bool| {
        let draw = policy.sampled().zip(Some(noise));
        owned(policy.head.action(scores, draw, rounds, &mut Vec::new(), tanh))
    };
    let mut rest = scores;
    let are_choices_clear = counts.iter().enumerate().all(|(choice, &count)| {
        let own = rest.split_off(..count).expect("each option has a score");
        let softmax = Softmax::of(own);
        if let Some(uniform) = noise.get(choice) {
            return softmax.pick(uniform - MARGIN) == softmax.pick(uniform + MARGIN);
        }
        let best = softmax.highest;
        let is_near = |score: &&f32| best - **score <= 1e-4 * best.abs().max(1e-2);
        matches!(policy.body, Body::Table(_)) || own.iter().filter(is_near).count() == 1
    });
    let is_far_from_half =
        |value: &f32| (value.abs().fract() - 0.5).abs() > MARGIN * value.abs().max(1.0);
    let are_numbers_clear = match act(false) {
        Value::Vector(all) if policy.rounds => all[counts.len()..].iter().all(is_far_from_half),
        _ => true,
    };
    (are_choices_clear && are_numbers_clear).then(|| act(policy.rounds))
}

fn owned(value: bellows_envs::Value<'_>) -> Value {
    match value {
        bellows_envs::Value::Index(index) => Value::Index(index),
        bellows_envs::Value::Vector(vector) => Value::Vector(vector.into()),
        bellows_envs::Value::Fields(row) => Value::Fields(row.into()),
    }
}
