//! The cases that the self test of a source export checks.

use std::f32::consts::FRAC_1_SQRT_2;

use bellows_envs::{Batch, Field, FieldKind, Purpose, Record, Seed, Space};

use crate::{Body, Cells, Description, Encoding, Head, Table};

const EXAMPLES: usize = 8;
const CANDIDATES: usize = 64;
/// How far an example's noise, or a number that is rounded, stays from where the action changes.
const MARGIN: f32 = 1e-3;

/// What Bellows did in one case.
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
/// `scores` gives a row for each observation, end to end. It and `tanh` are Bellows' own, so that
/// the self test compares an export with what was trained. Each batch is of the space that the
/// [`Body`] reads, so any frames are stacked already. Its rows are the steps of one episode: a
/// memory starts each call at zeros, and passes from row to row. The scores may be masked or not.
///
/// # Panics
/// If `scores` gives too many numbers or too few.
pub fn examples<E>(
    policy: &Description,
    mut scores: impl FnMut(&Batch) -> Result<Vec<f32>, E>,
    tanh: fn(f32) -> f32,
) -> Result<Vec<Example>, E> {
    let (candidates, outputs) = (candidates(&policy.body), policy.body.outputs());
    let scores = scores(&candidates)?;
    assert_eq!(scores.len(), candidates.len() * outputs, "each observation needs its scores");
    let mut stream = Seed(0).stream(Purpose::Exploration);
    let rows = candidates.iter().zip(scores.chunks_exact(outputs));
    let examples = rows.filter_map(|(observation, scores)| {
        let mut noise = Vec::new();
        if let Some(distribution) = policy.sampled() {
            distribution.draw_noise(&mut stream, &mut noise);
        }
        // An export's noise is uniform, and a Gaussian's here is normal.
        let is_normal = policy.head != Head::Argmax;
        noise.iter_mut().filter(|_| is_normal).for_each(|noise| *noise = noise.clamp(-2.0, 2.0));
        let uniform = |&noise: &f32| {
            if is_normal { 0.5 * libm::erfcf(-noise * FRAC_1_SQRT_2) } else { noise }
        };
        Some(Example {
            action: clear_action(policy, scores, &noise, tanh)?,
            observation: owned(observation),
            noise: noise.iter().map(uniform).collect(),
        })
    });
    Ok(examples.take(EXAMPLES).collect())
}

/// The action for `scores` and `noise`, unless it is a close call.
fn clear_action(
    policy: &Description,
    scores: &[f32],
    noise: &[f32],
    tanh: fn(f32) -> f32,
) -> Option<Value> {
    let act = |shift: f32, rounds: bool| {
        let noise = Vec::from_iter(noise.iter().map(|noise| noise + shift));
        let draw = policy.sampled().zip(Some(&noise[..]));
        owned(policy.head.action(scores, draw, rounds, &mut Vec::new(), tanh))
    };
    let is_clear = match act(0.0, false) {
        Value::Index(_) if policy.samples => act(-MARGIN, false) == act(MARGIN, false),
        Value::Index(best) => {
            let is_near =
                |score: &&f32| scores[best] - **score <= 1e-4 * scores[best].abs().max(1e-2);
            matches!(policy.body, Body::Table(_)) || scores.iter().filter(is_near).count() == 1
        }
        Value::Vector(unrounded) => {
            let is_far_from_half =
                |value: &f32| (value.abs().fract() - 0.5).abs() > MARGIN * value.abs().max(1.0);
            !policy.rounds || unrounded.iter().all(is_far_from_half)
        }
        Value::Fields(_) => unreachable!("an action has no fields"),
    };
    is_clear.then(|| act(0.0, policy.rounds))
}

fn owned(value: bellows_envs::Value<'_>) -> Value {
    match value {
        bellows_envs::Value::Index(index) => Value::Index(index),
        bellows_envs::Value::Vector(vector) => Value::Vector(vector.into()),
        bellows_envs::Value::Fields(row) => Value::Fields(row.into()),
    }
}

fn candidates(body: &Body) -> Batch {
    // Multiples of the golden ratio spread evenly from 0 to 1, however many are taken.
    let mut spread = (1..).map(|index| (f64::from(index) * 0.618_033_988_749_895).fract() as f32);
    let mut share = || spread.next().expect("it is endless");
    let ranges: Vec<[f32; 2]> = match (body, body.observations()) {
        (_, Space::Discrete(count)) => {
            let indices = (0..CANDIDATES.min(count))
                .map(|_| ((share() * count as f32) as usize).min(count - 1));
            return Batch::Indices(indices.collect());
        }
        (Body::Table(Table { cells: Cells::Grid(axes), .. }), _) => {
            axes.iter().map(|axis| [axis.low, axis.width * axis.bins as f32]).collect()
        }
        (Body::Network { encoding: Encoding::Scaled { mean, std, .. }, .. }, _) => {
            mean.iter().zip(std).map(|(mean, std)| [mean - std, 2.0 * std]).collect()
        }
        (Body::Network { encoding: Encoding::Fields { fields, mean, std, .. }, .. }, space) => {
            let mut batch = Batch::new(&space);
            for _ in 0..CANDIDATES {
                batch.push(record(fields, [mean, std], &mut share).value());
            }
            return batch;
        }
        _ => unreachable!("the rest read indices"),
    };
    let values = ranges
        .iter()
        .cycle()
        .take(CANDIDATES * ranges.len())
        .map(|[low, span]| low + span * share());
    Batch::Vectors { size: ranges.len(), values: values.collect() }
}

/// With any categories, and numbers within a deviation of their means.
fn record(fields: &[Field], [mean, std]: [&[f32]; 2], mut share: impl FnMut() -> f32) -> Record {
    let (mut record, mut start) = (Record::new(fields), 0);
    for field @ Field { name, kind, .. } in fields {
        for (index, input) in (start..start + field.size().min(field.width())).enumerate() {
            let (low, high) = (mean[input] - std[input], mean[input] + std[input]);
            let mut between = |low: f32, high: f32| low + (high - low) * share();
            match kind {
                FieldKind::Mask => {}
                FieldKind::Floats => record.floats_mut(name)[index] = between(low, high),
                FieldKind::Bytes => {
                    record.bytes_mut(name)[index] = between(low.max(0.0), high).round() as u8;
                }
                FieldKind::Integers => {
                    record.integers_mut(name)[index] = between(low, high).round() as i64;
                }
                FieldKind::Categories(counts) => {
                    let category = between(0.0, counts[index] as f32) as usize;
                    record.integers_mut(name)[index] = category.min(counts[index] - 1) as i64;
                }
            }
        }
        start += field.width();
    }
    record
}
