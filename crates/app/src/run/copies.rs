//! Building the copies of an environment that a run's settings ask for, and no more.

use bellows_algos::{SIDE_BY_SIDE, SettingError};
use bellows_envs::{
    EnvError, VecEnv,
    gym::{Launch, Output},
};

use crate::{
    config::{Config, SHORTEST_HORIZON, kwargs},
    control::Control,
    environment::{Environment, PYTHON},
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
        let (training, place, is_lockstep) = match launch(config, control, output) {
            Some(launch) => {
                let envs =
                    Launch { count: config.common.env.count, ..launch }.start().map_err(refusal)?;
                check_horizon(config, envs.count())?;
                let processes =
                    text::counted(envs.processes() as u64, "Python process", "Python processes");
                let place = format!(", in {processes}");
                envs.caveat()
                    .into_iter()
                    .for_each(|caveat| control.note(format_args!("warning: {caveat}")));
                let is_lockstep = envs.steps_together() && !envs.is_given();
                (Box::new(envs) as Box<dyn VecEnv>, place, is_lockstep)
            }
            None => (native(config, config.common.env.count, control)?, String::new(), false),
        };
        let count = training.count();
        // Where several copies can live together, validation and the test gain from a batch too.
        let is_batch = config.env.is_native() && count > 1 && training.is_repeatable();
        let is_apart = config.env.is_built_in()
            || is_batch
            || is_lockstep
            || !config.common.eval.kwargs.is_empty();
        let evaluation = is_apart.then(|| for_evaluation(config, control, output, false));
        let evaluation =
            evaluation.transpose().map_err(|error| error.within("with `eval.kwargs`"))?;
        let census = (!config.env.is_built_in()).then(|| {
            let more = if is_batch || is_lockstep {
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

/// A `VectorEnv` brings its own number of copies, which the size of a rollout has not allowed for.
fn check_horizon(config: &Config, copies: usize) -> Result<(), SettingError> {
    let is_short = config
        .number("rollout_size")
        .is_some_and(|size| size < (SHORTEST_HORIZON * copies as u64) as f64);
    let problem = format_args!(
        "must be {copies}, as in this VectorEnv, so that `rollout_size` can grow with it"
    );
    SettingError::unless(copies == config.common.env.count || !is_short, "env.count", problem)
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
    let host = config.registry.host.clone();
    if host.is_none() && config.env.id().starts_with(PYTHON) {
        return None;
    }
    Some(Launch {
        host,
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
