//! A policy as the plain numbers that an export is written from.

use std::f32::consts::FRAC_1_SQRT_2;

use bellows_algos::{Body, Cells, Distribution, Encoding, Fault, Head, Policy};
use bellows_envs::{Batch, Purpose, Seed, Space, Value};
use bellows_export as export;
use bellows_models::{Activation, TANH};

const EXAMPLES: usize = 8;
const CANDIDATES: usize = 64;

pub fn describe(policy: &mut Policy, title: String) -> Result<export::Policy, Fault> {
    let values = policy.values()?;
    let body = match policy.body() {
        Body::Table(table) => {
            let cells = match &table.cells {
                Cells::Index(count) => export::Cells::Index(*count),
                Cells::Grid(axes) => export::Cells::Grid(
                    axes.iter()
                        .map(|axis| export::Axis {
                            low: axis.low,
                            width: axis.width,
                            bins: axis.bins,
                        })
                        .collect(),
                ),
            };
            export::Body::Table { cells, actions: table.actions, values }
        }
        Body::Network(network) => {
            let layers = network.mlp.config().layers().map(|layer| export::Layer {
                inputs: layer.inputs,
                outputs: layer.outputs,
                weights: values[layer.weights()].into(),
                biases: values[layer.biases()].into(),
            });
            let input = match network.encoding.clone() {
                Encoding::OneHot(count) => export::Input::OneHot(count),
                Encoding::Scaled { mean, std } => export::Input::Scaled { mean, std },
            };
            let activation = match network.mlp.config().activation() {
                Activation::Relu => export::Activation::Relu,
                Activation::Tanh => export::Activation::Tanh,
            };
            export::Body::Network { input, layers: layers.collect(), activation }
        }
    };
    let head = match policy.head() {
        Head::Argmax if policy.samples() => export::Head::Softmax,
        Head::Argmax => export::Head::Argmax,
        head @ (Head::Clip(bounds) | Head::Squash(bounds)) => export::Head::Continuous {
            squash: matches!(head, Head::Squash(_)),
            integer: policy.rounds(),
            deviations: match policy.distribution() {
                Some(Distribution::Gaussian { std }) if policy.samples() => Some(std.clone()),
                _ => None,
            },
            components: (bounds.scales().zip(bounds.low.iter().zip(&bounds.high)))
                .map(|([centre, reach], (&low, &high))| export::Component {
                    centre,
                    reach,
                    low,
                    high,
                })
                .collect(),
        },
    };
    let tanh = export::TanhFit {
        limit: TANH.limit,
        numerator: TANH.numerator,
        denominator: TANH.denominator,
    };
    Ok(export::Policy { title, body, head, tanh, examples: examples(policy)? })
}

/// Observations spread over what the policy reads, and its actions. Those near a tie or the edge
/// between two actions are left out, since another machine may round them the other way.
fn examples(policy: &mut Policy) -> Result<Vec<export::Example>, Fault> {
    const MARGIN: f32 = 1e-3;
    let owned = |value: Value<'_>| match value {
        Value::Index(index) => export::Value::Index(index),
        Value::Vector(vector) => export::Value::Vector(vector.into()),
    };
    let (candidates, mut noise) = (candidates(policy.body()), Vec::new());
    let mut stream = Seed(0).stream(Purpose::Exploration);
    (0..candidates.len()).for_each(|_| policy.draw_noise(&mut stream, &mut noise));
    // An export's noise is uniform, and a Gaussian's here is normal.
    let is_normal = *policy.head() != Head::Argmax;
    noise.iter_mut().filter(|_| is_normal).for_each(|noise| *noise = noise.clamp(-2.0, 2.0));
    let uniform =
        |&noise: &f32| if is_normal { 0.5 * libm::erfcf(-noise * FRAC_1_SQRT_2) } else { noise };

    let act = |policy: &mut Policy, shift: f32| {
        let (noise, mut actions) = (
            Vec::from_iter(noise.iter().map(|noise| noise + shift)),
            Batch::new(&policy.actions()),
        );
        policy.act_with(&candidates, &noise, &mut actions).map(|()| actions)
    };
    let (actions, below, above) = (act(policy, 0.0)?, act(policy, -MARGIN)?, act(policy, MARGIN)?);
    let unrounded = act(&mut policy.clone().with_rounding(false), 0.0)?;
    let (is_table, samples, rounds) =
        (matches!(policy.body(), Body::Table(_)), policy.samples(), policy.rounds());
    let is_clear = |row: usize, scores: &[f32]| match unrounded.get(row) {
        Value::Index(_) if samples => below.get(row) == above.get(row),
        Value::Index(best) => {
            let is_near =
                |score: &&f32| scores[best] - **score <= 1e-4 * scores[best].abs().max(1e-2);
            is_table || scores.iter().filter(is_near).count() == 1
        }
        Value::Vector(action) => {
            let is_far_from_half =
                |value: &f32| (value.abs().fract() - 0.5).abs() > MARGIN * value.abs().max(1.0);
            !rounds || action.iter().all(is_far_from_half)
        }
    };
    let size = noise.len() / candidates.len();
    let clear =
        policy.scores(&candidates)?.enumerate().filter(|(row, scores)| is_clear(*row, scores));
    let examples = clear.map(|(row, _)| export::Example {
        observation: owned(candidates.get(row)),
        noise: noise[row * size..][..size].iter().map(uniform).collect(),
        action: owned(actions.get(row)),
    });
    Ok(examples.take(EXAMPLES).collect())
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
        (Body::Table(bellows_algos::Table { cells: Cells::Grid(axes), .. }), _) => {
            axes.iter().map(|axis| [axis.low, axis.width * axis.bins as f32]).collect()
        }
        (
            Body::Network(bellows_algos::Network {
                encoding: Encoding::Scaled { mean, std }, ..
            }),
            _,
        ) => mean.iter().zip(std).map(|(mean, std)| [mean - std, 2.0 * std]).collect(),
        _ => unreachable!("the rest read indices"),
    };
    let values = ranges
        .iter()
        .cycle()
        .take(CANDIDATES * ranges.len())
        .map(|[low, span]| low + span * share());
    Batch::Vectors { size: ranges.len(), values: values.collect() }
}
