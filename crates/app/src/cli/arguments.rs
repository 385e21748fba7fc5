//! The command line's grammar.

use std::{ffi::OsString, ops::Range, path::PathBuf};

use bellows_models::Backend;
use clap::{
    Args, Parser, Subcommand,
    builder::{PossibleValuesParser, TypedValueParser},
    error::{ContextKind, ContextValue, ErrorKind},
};

use crate::{config::value, export::Format};

/// Reinforcement learning in pure Rust, on Burn.
#[derive(Parser)]
#[command(name = "bellows", version, after_help = "Start with: bellows train dqn")]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

impl Cli {
    /// This process's arguments. Exits after help, or with status 2 on a mistake.
    pub fn from_words(words: &[OsString]) -> Self {
        Self::try_parse_from(words).unwrap_or_else(|mut error| {
            let takes_settings = words.get(1).is_some_and(|command| {
                ["train", "study", "tune"].iter().any(|name| command == *name)
            });
            let flag =
                error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
            let key = flag
                .strip_prefix("--")
                .filter(|_| takes_settings && error.kind() == ErrorKind::UnknownArgument);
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
  bellows train q-learning --preset lab
  bellows train ppo --env pendulum --seed 3 --steps 200000 --set hidden=128,128
  bellows train dqn --config runs/first/config.toml")]
    Train(TrainArguments),
    /// Go on with a stopped run, study or search, or give it a larger budget
    #[command(
        after_help = "Examples:\n  bellows resume latest\n  bellows resume latest --steps 100000"
    )]
    Resume(ResumeArguments),
    /// Test the policy of a saved run
    #[command(
        after_help = "Examples:\n  bellows eval latest --episodes 1000\n  bellows eval latest --set env.kwargs.split=test"
    )]
    Eval(EvalArguments),
    /// Watch a trained agent in the terminal, or save a GIF of it
    #[command(
        after_help = "Examples:\n  bellows play latest\n  bellows play latest --gif agent.gif"
    )]
    Play(PlayArguments),
    /// Write one HTML page, and SVG plots, on runs or studies
    #[command(
        after_help = "Example:\n  bellows report runs/first runs/second --out comparison.html"
    )]
    Report(ReportArguments),
    /// Train many seeds of one or more settings, and compare them
    #[command(after_help = "Examples:
  bellows study dqn --seeds 100
  bellows study dqn --seeds 20 --vary n_step=1,5 --vary 'hidden=[32],[64,64]'
  bellows study --arms arms.toml --seeds 100..120 --slurm --sbatch=--time=30")]
    Study(StudyArguments),
    /// Search for better settings, and confirm them on fresh seeds
    #[command(after_help = "Examples:
  bellows tune dqn --env acrobot --trials 40
  bellows tune pg --vary learning_rate=1e-4..1e-1 --vary gamma=0.95,0.99")]
    Tune(TuneArguments),
    /// Run the four lab experiments over many seeds, beside their reported figures
    Reproduce(ReproduceArguments),
    /// Write a trained policy as ONNX, Rust or C
    #[command(after_help = "Example:\n  bellows export latest --format onnx --out policy.onnx")]
    Export(ExportArguments),
    /// Play an environment at random, and say what is wrong with it
    #[command(after_help = "Example:\n  bellows check gym:plant.py:Plant --set env.kwargs.tanks=3")]
    Check(CheckArguments),
    /// Show the algorithms, environments, presets and backends
    List,
    /// Print a script that completes commands in a shell
    #[command(after_help = "Example:\n  source <(bellows completions bash)")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// One seed of one arm, for the process that holds the other end of standard input
    #[command(hide = true)]
    Work { arm: PathBuf, seed: u64 },
    /// One task's share of a study's job array
    #[command(hide = true)]
    Task { study: PathBuf, index: usize, count: std::num::NonZeroUsize },
}

/// What `train`, `study` and `tune` share.
#[derive(Args, Default)]
pub struct RunArguments {
    /// The environment, such as CartPole-v1, just cartpole, gym:LunarLander-v3 or gym:plant.py:Plant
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
    /// The most threads to compute on [default: all cores]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub threads: Option<u64>,
    /// Start from the policy of this run, and from its settings
    #[arg(long, value_name = "RUN")]
    pub init: Option<PathBuf>,
    /// The folder to write [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub output: OutputArguments,
}

#[derive(Args, Clone, Copy, Default)]
pub struct OutputArguments {
    /// Print plain progress in place of the dashboard
    #[arg(long)]
    pub no_tui: bool,
    /// Print the result as one JSON object, with no dashboard
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct TrainArguments {
    /// q-learning, sarsa, q-network, dqn, pg, ppo or sac
    pub algo: String,
    #[command(flatten)]
    pub run: RunArguments,
}

/// Where a study's runs are trained.
#[derive(Args, Default)]
pub struct Workforce {
    /// The runs to train at once [default: one per core; on Slurm, no limit]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub jobs: Option<u64>,
    /// Submit the runs as a Slurm job array, and wait for them
    #[arg(long)]
    pub slurm: bool,
    /// An option for sbatch, such as --sbatch=--time=30; may be repeated
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, requires = "slurm")]
    pub sbatch: Vec<String>,
    /// The most tasks in the array, each of which trains its share of the runs [default: 100]
    #[arg(long, value_name = "N", value_parser = positive, requires = "slurm")]
    pub tasks: Option<u64>,
    /// Train on this machine, even a study that was submitted to Slurm
    #[arg(long, conflicts_with = "slurm")]
    pub local: bool,
    /// Return as soon as Slurm has the job
    #[arg(long, requires = "slurm")]
    pub no_wait: bool,
}

#[derive(Args)]
pub struct ResumeArguments {
    /// The folder of a run, a study or a search, or `latest`
    #[arg(value_name = "RUN_OR_STUDY")]
    pub run: PathBuf,
    /// Train until this many steps in all
    #[arg(long, value_name = "N", value_parser = positive, conflicts_with = "episodes")]
    pub steps: Option<u64>,
    /// Train until this many episodes in all
    #[arg(long, value_name = "N", value_parser = positive)]
    pub episodes: Option<u64>,
    /// Where the networks run [default: where they ran before]
    #[arg(long, value_parser = backend(), ignore_case = true)]
    pub backend: Option<Backend>,
    /// The most threads to compute on [default: all cores]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub threads: Option<u64>,
    /// Replace a search's best.toml even if it was edited
    #[arg(long)]
    pub force: bool,
    #[command(flatten)]
    pub workforce: Workforce,
    #[command(flatten)]
    pub output: OutputArguments,
}

/// Which stored policy.
#[derive(Args)]
pub struct PolicyArguments {
    /// The run's folder, or `latest`
    pub run: PathBuf,
    /// Take the policy of the last step, not the one that validation kept
    #[arg(long)]
    pub last: bool,
}

#[derive(Args)]
pub struct EvalArguments {
    #[command(flatten)]
    pub policy: PolicyArguments,
    /// The number of episodes [default: as in the run's own test, or 100]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub episodes: Option<u64>,
    /// Test in this environment, in place of the run's own
    #[arg(long, value_name = "ID")]
    pub env: Option<String>,
    /// A setting of the environment or of the test, such as env.kwargs.split=test; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// The seed of the episodes [default: the run's, which repeats its own test]
    #[arg(long, value_name = "N", value_parser = whole)]
    pub seed: Option<u64>,
    /// Where the network runs [default: where it was trained, if that is built]
    #[arg(long, value_parser = backend(), ignore_case = true)]
    pub backend: Option<Backend>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct PlayArguments {
    #[command(flatten)]
    pub policy: PolicyArguments,
    /// Write the episode to this file in place of showing it
    #[arg(long, value_name = "FILE")]
    pub gif: Option<PathBuf>,
    /// Replace a file even if it is not as Bellows wrote it
    #[arg(long)]
    pub force: bool,
    /// The seed of the episode [default: the run's]
    #[arg(long, value_name = "N", value_parser = whole)]
    pub seed: Option<u64>,
}

#[derive(Args)]
pub struct ReportArguments {
    /// The folders of runs or studies, or `latest`
    #[arg(value_name = "RUN_OR_STUDY", required = true)]
    pub runs: Vec<PathBuf>,
    /// The page to write [default: report.html in the one folder, else a new file under runs/]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// Replace a file even if it is not as Bellows wrote it
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct StudyArguments {
    /// The algorithm, unless each arm names its own
    #[arg(required_unless_present = "arms")]
    pub algo: Option<String>,
    /// 20 means 0 to 19, and 100..120 means 100 to 119
    #[arg(long, value_name = "N|A..B", value_parser = seeds, default_value = "10", conflicts_with = "seed")]
    pub seeds: Range<u64>,
    /// An arm for each value; if repeated, for each combination
    #[arg(long, value_name = "KEY=V1,V2")]
    pub vary: Vec<String>,
    /// A TOML file with a table [[arms]] for each arm: name, algo, preset and any settings
    #[arg(long, value_name = "FILE")]
    pub arms: Option<PathBuf>,
    #[command(flatten)]
    pub workforce: Workforce,
    #[command(flatten)]
    pub run: RunArguments,
}

#[derive(Args)]
pub struct TuneArguments {
    /// The algorithm, such as dqn
    pub algo: String,
    /// The number of settings to try
    #[arg(long, value_name = "N", value_parser = positive, default_value = "32")]
    pub trials: u64,
    /// The fresh seeds on which the winner is confirmed against the start
    #[arg(long, value_name = "N", value_parser = positive, default_value_t = crate::study::CONFIRMING_SEEDS)]
    pub seeds: u64,
    /// A setting to search, among values or in a range [default: the algorithm's own space]
    #[arg(long, value_name = "KEY=V1,V2|LOW..HIGH")]
    pub vary: Vec<String>,
    /// The runs to train at once [default: one per core]
    #[arg(long, value_name = "N", value_parser = positive)]
    pub jobs: Option<u64>,
    #[command(flatten)]
    pub run: RunArguments,
}

#[derive(Args)]
pub struct ReproduceArguments {
    /// 20 means 0 to 19, and 100..120 means 100 to 119
    #[arg(long, value_name = "N|A..B", value_parser = seeds, default_value = "20")]
    pub seeds: Range<u64>,
    /// Where the networks run [default: the CPU]
    #[arg(long, value_parser = backend(), ignore_case = true)]
    pub backend: Option<Backend>,
    /// The folder to write [default: a new one under runs/]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub workforce: Workforce,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub struct ExportArguments {
    #[command(flatten)]
    pub policy: PolicyArguments,
    /// What to write
    #[arg(long, ignore_case = true)]
    pub format: Format,
    /// The file to write
    #[arg(long, value_name = "FILE")]
    pub out: PathBuf,
    /// Replace a file even if it is not as Bellows wrote it
    #[arg(long)]
    pub force: bool,
}

#[derive(Args)]
pub struct CheckArguments {
    /// The environment, as for `train --env`
    pub env: String,
    /// A TOML file of settings, of which those of the environment are read
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// A setting of the environment, such as env.kwargs.tanks=3; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,
    /// Print the findings as one JSON object
    #[arg(long)]
    pub json: bool,
}

fn whole(text: &str) -> Result<u64, &'static str> {
    value::whole(&value::parse(text)).ok_or("expected a whole number, 0 or more and below 2^63")
}

fn positive(text: &str) -> Result<u64, &'static str> {
    whole(text).ok().filter(|&number| number > 0).ok_or("expected a whole number, 1 or more")
}

fn seeds(text: &str) -> Result<Range<u64>, &'static str> {
    let (first, end) = text.split_once("..").unwrap_or(("0", text));
    let range = whole(first).ok().zip(whole(end).ok()).map(|(first, end)| first..end);
    range
        .filter(|range| !range.is_empty())
        .ok_or("expected a count such as 20, or a rising range such as 100..120")
}

fn backend() -> impl TypedValueParser<Value = Backend> {
    PossibleValuesParser::new(Backend::ALL.map(Backend::name)).try_map(|name| {
        Backend::ALL
            .into_iter()
            .find(|backend| name.eq_ignore_ascii_case(backend.name()))
            .ok_or("unknown backend")
    })
}
