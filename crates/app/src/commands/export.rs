//! `bellows export`.

use bellows_algos::{Body, Cells, Encoding, Fault, Head, Policy};
use bellows_envs::{Batch, Space, Value};
use bellows_export as export;
use bellows_models::{Activation, TANH};
use bellows_runs::{RunFolder, write_whole};

use crate::{
    cli::{ExportArguments, Format},
    config::Config,
    display::text,
    error::Error,
    policy_file,
};

const EXAMPLES: usize = 8;
const CANDIDATES: usize = 64;

pub fn run(arguments: &ExportArguments) -> Result<(), Error> {
    let (folder, out) = (super::open_run(&arguments.policy.run)?, &arguments.out);
    if let Ok(reason) = std::fs::read_to_string(folder.file(RunFolder::RENUMBERED)) {
        return Err(Error::request(text::plain(reason.trim())).within(folder.path().display()));
    }
    let title = Config::of(&folder)?.title();
    let mut policy = policy_file::open(&folder.policy(arguments.policy.last), &super::cpu()?)?;
    let plain = describe(&mut policy, title).map_err(Error::failed)?;
    let (extension, bytes) = match arguments.format {
        Format::Onnx => ("onnx", plain.onnx()),
        Format::Rust => ("rs", plain.rust().into()),
        Format::C => ("h", plain.c(&out.file_stem().unwrap_or_default().to_string_lossy()).into()),
    };
    super::prepare_output(out, &[extension])?;
    write_whole(out, &bytes)?;
    text::result(format_args!(
        "Exported {} to {}, in {} bytes.",
        plain.title,
        out.display(),
        text::count(bytes.len() as u64)
    ))
}

fn describe(policy: &mut Policy, title: String) -> Result<export::Policy, Fault> {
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
            let layers = network.mlp.widths().layers().map(|layer| export::Layer {
                inputs: layer.inputs,
                outputs: layer.outputs,
                weights: values[layer.weights()].into(),
                biases: values[layer.biases()].into(),
            });
            let input = match network.encoding.clone() {
                Encoding::OneHot(count) => export::Input::OneHot(count),
                Encoding::Scaled { mean, std } => export::Input::Scaled { mean, std },
            };
            let activation = match network.mlp.widths().activation() {
                Activation::Relu => export::Activation::Relu,
                Activation::Tanh => export::Activation::Tanh,
            };
            export::Body::Network { input, layers: layers.collect(), activation }
        }
    };
    let head = match policy.head() {
        Head::Argmax => export::Head::Argmax,
        head @ (Head::Clip(bounds) | Head::Squash(bounds)) => export::Head::Continuous {
            squash: matches!(head, Head::Squash(_)),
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

/// Observations spread over what the policy reads, and its actions. Near ties are left out, since
/// another machine may round them the other way.
fn examples(policy: &mut Policy) -> Result<Vec<(export::Value, export::Value)>, Fault> {
    let owned = |value: Value<'_>| match value {
        Value::Index(index) => export::Value::Index(index),
        Value::Vector(vector) => export::Value::Vector(vector.into()),
    };
    let (candidates, mut actions) = (candidates(policy.body()), Batch::new(&policy.actions()));
    policy.act(&candidates, &mut actions)?;
    let is_exact = matches!(policy.body(), Body::Table(_)) || *policy.head() != Head::Argmax;
    let is_clear = |scores: &[f32]| {
        let best = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
        is_exact
            || scores.iter().filter(|&&score| best - score <= 1e-4 * best.abs().max(1e-2)).count()
                == 1
    };
    let pairs = candidates.iter().zip(actions.iter()).zip(policy.scores(&candidates)?);
    let clear = pairs
        .filter(|(_, scores)| is_clear(scores))
        .map(|((seen, action), _)| (owned(seen), owned(action)));
    Ok(clear.take(EXAMPLES).collect())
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
