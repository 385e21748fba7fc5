//! Writing a policy for another program.

use std::path::Path;

use bellows_algos::Policy;
use bellows_models::{TANH, tanh};
use bellows_policy::{
    Description,
    export::{self, Export, TanhFit},
};
use bellows_runs::output::Kind;

use crate::{error::Error, output, policy_file};

/// Why the policy of an environment that counts from another number than 0 is not exported.
pub const RENUMBERED: &str = "This environment has a Discrete space that does not start at 0, and the \
    policy counts from 0. An export would be off by that start, so there is none; wrap the \
    environment to start at 0, and train on it with --init.\n";

/// What a policy is exported as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// A model for ONNX Runtime and its like
    Onnx,
    /// One no_std source file
    Rust,
    /// One C99 header
    C,
}

/// Writes `policy`, under `title`, to the file `out`. Gives its size.
pub fn write(
    policy: &Description,
    title: &str,
    format: Format,
    out: &Path,
) -> Result<usize, Error> {
    let fit =
        TanhFit { limit: TANH.limit, numerator: TANH.numerator, denominator: TANH.denominator };
    Export::new(policy, title, fit, Vec::new()).map_err(Error::request)?;

    // The self test holds an export to the network that was trained.
    let trained = Policy::from_description(policy.clone(), &[], &policy_file::cpu()?);
    let mut trained = trained.map_err(Error::Request)?;
    let examples = export::examples(policy, |steps| trained.episode_scores(steps), tanh)
        .map_err(Error::failed)?;
    let export = Export::new(policy, title, fit, examples).map_err(Error::request)?;
    let (kind, bytes) = match format {
        Format::Onnx => (Kind::Onnx, export.onnx()),
        Format::Rust => (Kind::Rust, export.rust().into()),
        Format::C => {
            (Kind::C, export.c(&out.file_stem().unwrap_or_default().to_string_lossy()).into())
        }
    };
    output::write(out, bytes, kind)
}
