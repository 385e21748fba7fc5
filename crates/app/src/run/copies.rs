//! Building the copies of an environment that a run's settings ask for, and no more.

use bellows_algos::SIDE_BY_SIDE;
use bellows_envs::{
    EnvError, VecEnv,
    gym::{Launch, Output},
};

use crate::{
    config::{Config, kwargs},
    control::Control,
    environment::Environment,
    error::Error,
    text,
};

/// The copies of one run.
pub struct Copies {
    pub training: Box<dyn VecEnv>,
    /// Without these, validation and the test play on a training copy.
    pub evaluation: Option<Box<dyn VecEnv>>,
    /// How many there are, in words, unless the environment is built in.
    pub census: Option<String>,
}

impl Copies {
    pub fn build(config: &Config, control: &Control, output: &Output) -> Result<Self, Error> {
        let count = config.common.env.count;
        let (training, place) = match launch(config, control, output) {
            Some(launch) => {
                let envs = Launch { count, ..launch }.start().map_err(refusal)?;
                let place = format!(
                    ", in {}",
                    text::counted(envs.processes() as u64, "Python process", "Python processes")
                );
                (Box::new(envs) as Box<dyn VecEnv>, place)
            }
            None => (native(config, count, control)?, String::new()),
        };
        // Where several copies can live together, validation and the test gain from a batch too.
        let is_batch = config.env.is_native() && count > 1 && training.is_repeatable();
        let is_apart =
            config.env.is_built_in() || is_batch || !config.common.eval.kwargs.is_empty();
        let evaluation = is_apart.then(|| for_evaluation(config, control, output, false));
        let evaluation =
            evaluation.transpose().map_err(|error| error.within("with `eval.kwargs`"))?;
        let census = (!config.env.is_built_in()).then(|| {
            let more = if is_batch {
                ", and as many for validation and the test"
            } else if is_apart {
                ", and 1 more with `eval.kwargs` for validation and the test"
            } else {
                ""
            };
            format!(
                "Built {} of the environment{place}{more}.",
                text::counted(count as u64, "copy", "copies")
            )
        });
        Ok(Self { training, evaluation, census })
    }
}

/// What a policy is tested on: one copy of a Python environment, or a batch of a Rust one. With `draws`, for a film.
pub fn for_evaluation(
    config: &Config,
    control: &Control,
    output: &Output,
    draws: bool,
) -> Result<Box<dyn VecEnv>, Error> {
    let Some(launch) = launch(config, control, output) else {
        let count = if config.env.is_built_in() { SIDE_BY_SIDE } else { config.common.env.count };
        return native(config, count, control);
    };
    let kwargs = kwargs::for_python(&config.evaluation_kwargs().into());
    Ok(Box::new(Launch { kwargs, draws, ..launch }.start().map_err(refusal)?))
}

/// How to build one training copy, if the environment is a Python one.
pub fn launch(config: &Config, control: &Control, output: &Output) -> Option<Launch> {
    let Environment::Gym(_) = config.env else { return None };
    Some(Launch {
        kwargs: kwargs::for_python(&config.common.env.kwargs.clone().into()),
        options: config.common.env.options.clone(),
        seed: config.common.seed,
        cores: control.cores(),
        output: output.clone(),
        stop: control.stop.clone(),
        ..Launch::new(config.env.id().trim_start_matches("gym:"))
    })
}

fn native(config: &Config, count: usize, control: &Control) -> Result<Box<dyn VecEnv>, Error> {
    config.env.native(&config.common.env.options, count, control.cores())
}

/// An environment that cannot be built makes the request wrong.
pub fn refusal(error: EnvError) -> Error {
    match error {
        EnvError::Interrupted => Error::Interrupted,
        _ => Error::request(error),
    }
}
