//! The command line's grammar.

use std::path::PathBuf;

use bellows_models::Backend;
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
    error::{ContextKind, ContextValue, ErrorKind},
};

use crate::config::value;

/// Reinforcement learning in pure Rust, on Burn.
#[derive(Parser)]
#[command(name = "bellows", version, after_help = "Start with: bellows train dqn")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// This process's arguments. Exits after help, or with status 2 on a mistake.
    pub fn from_process() -> Self {
        Self::try_parse().unwrap_or_else(|mut error| {
            let is_train = std::env::args_os().nth(1).is_some_and(|command| command == "train");
            let flag =
                error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
            let key = flag
                .strip_prefix("--")
                .filter(|_| is_train && error.kind() == ErrorKind::UnknownArgument);
            if let Some(key) = key {
                let tip = format!("a setting is given as '--set {}=VALUE'", key.replace('-', "_"));
                error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![tip.into()]));
            }
            error.exit()
        })
    }
}

#[derive(Subcommand)]
pub enum Command {
    /// Train an agent, test it, and save it in a run folder
    #[command(after_help = "Examples:
  bellows train dqn
  bellows train dqn --seed 3 --steps 20000 --set hidden=128,128
  bellows train dqn --config runs/first/config.toml")]
    Train(TrainArguments),
    /// Test the policy of a saved run
    #[command(after_help = "Example:\n  bellows eval latest --episodes 1000")]
    Eval(EvalArguments),
    /// Show the algorithms, environments, presets and backends
    List,
}

#[derive(Args, Default)]
pub struct TrainArguments {
    /// The algorithm, such as dqn
    pub algo: String,
    /// The environment, such as CartPole-v1 or just cartpole
    #[arg(long, value_name = "ID")]
    pub env: Option<String>,
    /// The named settings to start from [default: default]
    #[arg(long, value_name = "NAME")]
    pub preset: Option<String>,
    /// A TOML file of settings, applied over the preset
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// One setting, applied over the file; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// The seed of every random choice [default: 0]
    #[arg(long, value_name = "N", value_parser = whole)]
    pub seed: Option<u64>,
    /// Train for exactly this many steps
    #[arg(long, value_name = "N", value_parser = positive, conflicts_with = "episodes")]
    pub steps: Option<u64>,
    /// Train for exactly this many episodes
    #[arg(long, value_name = "N", value_parser = positive)]
    pub episodes: Option<u64>,
    /// Where the networks run [default: wgpu if built, else ndarray]
    #[arg(long, value_parser = backend(), ignore_case = true)]
    pub backend: Option<Backend>,
    /// The most threads to compute on; a run computes on one
    #[arg(long, value_name = "N", value_parser = positive)]
    pub threads: Option<u64>,
    /// The run's folder [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print plain progress in place of the dashboard
    #[arg(long)]
    pub no_tui: bool,
    /// Print the result as one JSON object, with no dashboard
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct EvalArguments {
    /// The run's folder, or `latest`
    pub run: PathBuf,
    /// The number of episodes [default: as in the run's own test, or 100]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub episodes: Option<u64>,
    /// The seed of the episodes [default: the run's, which repeats its own test]
    #[arg(long, value_name = "N", value_parser = whole)]
    pub seed: Option<u64>,
    /// Where the network runs [default: wgpu if built, else ndarray]
    #[arg(long, value_parser = backend(), ignore_case = true)]
    pub backend: Option<Backend>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

fn whole(text: &str) -> Result<u64, &'static str> {
    value::whole(&value::parse(text)).ok_or("expected a whole number, 0 or more and below 2^63")
}

fn positive(text: &str) -> Result<u64, &'static str> {
    whole(text).ok().filter(|&number| number > 0).ok_or("expected a whole number, 1 or more")
}

fn backend() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(Backend::ALL.map(Backend::name)).try_map(|name| {
        Backend::ALL
            .into_iter()
            .find(|backend| name.eq_ignore_ascii_case(backend.name()))
            .ok_or("unknown backend")
    })
}
