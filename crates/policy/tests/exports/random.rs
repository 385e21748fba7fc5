//! Seeded policies of every kind, and observations for them.

use bellows_envs::{Field, FieldKind, Record, Space};
use bellows_policy::{
    Activation, Axis, Body, Bounds, Cells, Description, Distribution, Encoding, Head, Layer, Table,
    export::{Example, TanhFit, Value},
};
use rand::{RngExt, rngs::Xoshiro256PlusPlus as Rng};

use crate::reference;

/// The fit that Bellows trains with.
pub const TANH: TanhFit = TanhFit {
    limit: 8.0,
    numerator: [1.529_244_8e-8, 2.193_911_5e-5, 0.003_574_312_7, 0.134_467_94, 1.0],
    denominator: [8.547_688_7e-7, 0.000_341_571_78, 0.026_174_802, 0.467_801_24, 1.0],
};

/// Every body, input, activation and head, and networks with no hidden layer.
pub fn policies(rng: &mut Rng) -> Vec<Description> {
    let mut policies = Vec::new();
    for squash in [None, Some(false), Some(true)] {
        for is_discrete in [true, false] {
            let outputs = rng.random_range(3..=6);
            let mut bodies = vec![
                table(rng, is_discrete, outputs),
                network(rng, is_discrete, &[9, outputs], Activation::Relu),
                network(rng, is_discrete, &[8, 5, outputs], Activation::Tanh),
            ];
            if squash.is_none() {
                bodies.push(network(rng, is_discrete, &[outputs], Activation::Relu));
            }
            for body in bodies {
                let head = squash.map_or(Head::Argmax, |squash| continuous(rng, squash, outputs));
                policies.push(policy(body, head));
            }
        }
    }
    for is_discrete in [true, false] {
        let body = network(rng, is_discrete, &[9, 5], Activation::Relu);
        policies.push(softmax(policy(body, Head::Argmax)));
        for (samples, rounds) in [(true, false), (false, true), (true, true)] {
            let body = match is_discrete && !samples {
                true => table(rng, is_discrete, 4),
                false => network(rng, is_discrete, &[9, 4], Activation::Relu),
            };
            let std = samples.then(|| (0..4).map(|_| rng.random_range(0.1..2.0)).collect());
            let distribution = std.map(|std| Distribution::Gaussian { std });
            let head = continuous(rng, is_discrete && !samples, 4);
            policies.push(Description { body, head, distribution, samples, rounds, frames: None });
        }
    }
    policies
}

/// It neither samples nor rounds.
pub fn policy(body: Body, head: Head) -> Description {
    Description { body, head, distribution: None, samples: false, rounds: false, frames: None }
}

/// The same policy, which samples with its scores as logits.
pub fn softmax(policy: Description) -> Description {
    Description { distribution: Some(Distribution::Categorical), samples: true, ..policy }
}

/// Four cases for a self test, of which none is a close call.
pub fn examples(rng: &mut Rng, policy: &Description) -> Vec<Example> {
    let mut examples = Vec::new();
    while examples.len() < 4 {
        let (observation, noise) = (observation(rng, policy), noise(rng, policy));
        let scores = reference::scores(policy, &observation);
        let [action, other] =
            [-1e-3, 1e-3].map(|nudge| reference::nudged_action(policy, &scores, &noise, nudge));
        if action == other {
            examples.push(Example { observation, noise, action });
        }
    }
    examples
}

/// Half of it lies near 0 or 1, where a normal quantile is hardest.
pub fn noise(rng: &mut Rng, policy: &Description) -> Vec<f32> {
    let sampled = policy.distribution.as_ref().filter(|_| policy.samples);
    let size = sampled.map_or(0, Distribution::noise_size);
    let number = |_| {
        let tail = 10_f32.powf(rng.random_range(-8.0..-1.0));
        [tail, 1.0 - tail, rng.random(), rng.random()][rng.random_range(0..4)]
    };
    (0..size).map(number).collect()
}

/// One that an export reads, before any frames are stacked.
pub fn observation(rng: &mut Rng, policy: &Description) -> Value {
    let space = policy.frames.as_ref().map(|frames| frames.of.space());
    match (space.unwrap_or_else(|| policy.body.observations()), &policy.body) {
        (Space::Discrete(count), _) => Value::Index(rng.random_range(0..count)),
        (Space::Box { low, .. }, Body::Table(Table { cells: Cells::Grid(axes), .. })) => {
            Value::Vector(
                axes[..low.len()].iter().map(|axis| awkward_position(rng, axis)).collect(),
            )
        }
        (Space::Box { low, .. }, _) => Value::Vector(floats(rng, low.len(), 4.0)),
        (space, _) => Value::Fields(record(rng, space.fields())),
    }
}

pub fn record(rng: &mut Rng, fields: &[Field]) -> Record {
    let mut record = Record::new(fields);
    for Field { name, kind, .. } in fields {
        match kind {
            FieldKind::Bytes => record.bytes_mut(name).fill_with(|| rng.random()),
            FieldKind::Mask => record.bytes_mut(name).fill_with(|| rng.random_range(0..2)),
            FieldKind::Integers => record.integers_mut(name).fill_with(|| rng.random_range(-4..4)),
            FieldKind::Floats => record.floats_mut(name).fill_with(|| rng.random_range(-4.0..4.0)),
            FieldKind::Categories(counts) => {
                for (category, &count) in record.integers_mut(name).iter_mut().zip(counts) {
                    *category = rng.random_range(0..count as i64);
                }
            }
        }
    }
    record
}

/// Mostly on the edge of a bin or one float away, and sometimes far outside the grid.
fn awkward_position(rng: &mut Rng, axis: &Axis) -> f32 {
    let extremes =
        [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, f32::MAX, f32::MIN, 3e9, 1e19, -0.0];
    let edge = axis.low + axis.width * rng.random_range(0..=axis.bins) as f32;
    match rng.random_range(0..8) {
        0 => extremes[rng.random_range(0..extremes.len())],
        1 | 2 => edge,
        3 => edge.next_down(),
        4 => edge.next_up(),
        _ => edge + axis.width * rng.random_range(-2.0..2.0),
    }
}

pub fn floats(rng: &mut Rng, count: usize, reach: f32) -> Vec<f32> {
    (0..count).map(|_| rng.random_range(-reach..reach)).collect()
}

fn table(rng: &mut Rng, is_discrete: bool, actions: usize) -> Body {
    let axis =
        |bins| Axis { low: rng.random_range(-3.0..1.0), width: rng.random_range(0.01..1.0), bins };
    let cells =
        if is_discrete { Cells::Index(231) } else { Cells::Grid([7, 1, 11, 3].map(axis).into()) };
    // Few distinct values, so that many rows have ties.
    let values = floats(rng, 231 * actions, 3.0).iter().map(|value| value.round() * 0.7).collect();
    Body::Table(Table { cells, actions, values })
}

fn network(rng: &mut Rng, is_discrete: bool, widths: &[usize], activation: Activation) -> Body {
    let (encoding, mut inputs) = if is_discrete {
        (Encoding::OneHot(13), 13)
    } else {
        let std = (0..3).map(|_| rng.random_range(0.5..2.0)).collect();
        let clip = (activation == Activation::Tanh).then_some(1.5);
        (Encoding::Scaled { mean: floats(rng, 3, 1.0), std, clip }, 3)
    };
    let mut layers = Vec::new();
    for &outputs in widths {
        layers.push(layer(rng, inputs, outputs));
        inputs = outputs;
    }
    Body::Network { encoding, module: None, trunk: Box::default(), layers, activation }
}

pub fn layer(rng: &mut Rng, inputs: usize, outputs: usize) -> Layer {
    let (weights, biases) = (floats(rng, inputs * outputs, 1.0), floats(rng, outputs, 0.3));
    Layer { inputs, outputs, weights, biases }
}

/// The first component has no bounds, and the second has one.
fn continuous(rng: &mut Rng, squash: bool, size: usize) -> Head {
    let limits = |_| {
        let (centre, reach) = (rng.random_range(-2.0..2.0), rng.random_range(0.5..2.0));
        (centre - reach, centre + reach)
    };
    let open = [(f32::NEG_INFINITY, f32::INFINITY), (0.0, f32::INFINITY)];
    let (low, high) = open.into_iter().chain((2..size).map(limits)).unzip();
    if squash { Head::Squash(Bounds { low, high }) } else { Head::Clip(Bounds { low, high }) }
}
