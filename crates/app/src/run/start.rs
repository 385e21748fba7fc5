//! Getting a run ready to train, from its start or from a checkpoint. Whatever can refuse the
//! request comes before the first write.

use std::{path::Path, time::Instant};

use bellows_algos::{Setup, Snapshot, Trainer};
use bellows_envs::{VecEnv, gym::Output};
use bellows_models::Compute;
use bellows_runs::{Lock, Logs, RunFolder};

use super::{
    Outcome, Summary,
    checkpoint::Found,
    copies::Copies,
    format_1,
    recorder::Recorder,
    session::{Audience, Session},
};
use crate::{config::Config, control::Control, display::text, error::Error, policy_file};

/// A trainer at step 0, and what it was made with.
pub struct Prepared {
    pub trainer: Trainer<'static>,
    compute: Compute,
    output: Output,
    notes: Vec<String>,
    started: Instant,
    building_seconds: f64,
}

/// Trains a new run.
pub fn train(
    config: &Config,
    out: Option<&Path>,
    audience: Audience,
    control: &Control,
) -> Result<(RunFolder, Summary), Error> {
    let prepared = Prepared::new(config, control)?;
    let (folder, _lock) = config.store(RunFolder::CONFIG, |contents| {
        Ok(match out {
            Some(path) => RunFolder::create_at(path, contents)?,
            None => RunFolder::create(
                &format!("{}-{}", config.common.algo, config.env.short_name()),
                contents,
            )?,
        })
    })?;
    let summary = prepared.run(config, &folder, None, audience, control)?;
    Ok((folder, summary))
}

/// Goes on with the run in `folder`, under `config`, which may have a larger budget than the stored one.
pub fn resume(
    config: &Config,
    folder: &RunFolder,
    _: &Lock,
    audience: Audience,
    control: &Control,
) -> Result<Summary, Error> {
    let mut found = Found::latest(folder, config)?;
    if found.is_none()
        && Summary::read(folder).is_some_and(|summary| summary.ending != Outcome::Failed)
    {
        let command = text::command(
            &format!("train {} --init", config.common.algo),
            &folder.path().display().to_string(),
        );
        return Err(Error::request("it has no checkpoint")
            .within(folder.path().display())
            .followed_by(format_args!("{command} trains on from its policy.")));
    }
    let mut prepared = Prepared::new(config, control)?;
    let Prepared { trainer, compute, notes, .. } = &mut prepared;
    if let Some(Found { header, payload, name }) = &mut found {
        let restored = trainer.restore(&mut payload.reader, payload.format, &compute.device);
        if !restored.map_err(|error| Error::request(error).within(folder.file(name).display()))? {
            notes.push(
                "This environment cannot be put back in mid-episode, so a fresh episode starts."
                    .into(),
            );
        }
        let logs = header.logs.find(folder, trainer.progress().steps);
        logs.map_err(|error| Error::request(error).followed_by("Nothing was changed."))?;
    }
    check_budget(config, trainer.progress().steps, trainer.progress().episodes)?;

    recover_kept(folder, trainer, compute)?;
    found.iter().try_for_each(|found| found.discard_later(folder))?;
    if Config::of(folder)?.to_toml() != config.to_toml() {
        folder.write(RunFolder::CONFIG, config.to_toml().as_bytes())?;
    }
    prepared.run(config, folder, found, audience, control)
}

/// The policy file may hold a better policy than the checkpoint knows of.
fn recover_kept(
    folder: &RunFolder,
    trainer: &mut Trainer<'_>,
    compute: &Compute,
) -> Result<(), Error> {
    let Ok(mut kept) = policy_file::open(&folder.policy(false), &compute.device) else {
        return Ok(());
    };
    if !kept.policy.suits(trainer.spec()) {
        return Ok(());
    }
    if let (None, Some(validation)) = (kept.validation, format_1::kept_validation(folder)) {
        kept = Snapshot { validation: Some(validation), ..kept };
        // The row that says so is about to be cut from the logs.
        folder.write(
            RunFolder::POLICY,
            &policy_file::encode_snapshot(&kept).map_err(Error::failed)?,
        )?;
    }
    trainer.recover(kept);
    Ok(())
}

/// Refuses a budget that a run has already passed.
pub fn check_budget(config: &Config, steps: u64, episodes: u64) -> Result<(), Error> {
    let budget = config.common.budget;
    for (unit, limit, done) in
        [("steps", budget.steps, steps), ("episodes", budget.episodes, episodes)]
    {
        if (1..done).contains(&limit) {
            let done = text::count(done);
            return Err(Error::Request(format!(
                "the run has already had {done} {unit}; ask for a larger total"
            )));
        }
    }
    Ok(())
}

impl Prepared {
    /// Checks every setting.
    pub fn new(config: &Config, control: &Control) -> Result<Self, Error> {
        let (common, started, output) = (&config.common, Instant::now(), Output::default());
        let compute = common.backend.open()?;
        let building = Instant::now();
        let Copies { training, evaluation, census } = Copies::build(config, control, &output)?;
        let building_seconds = building.elapsed().as_secs_f64();

        let spec = training.spec();
        let setup =
            Setup { spec, scaling: &common.input, seed: common.seed, device: &compute.device };
        let mut agent = config.algorithm.agent(&setup)?;
        if evaluation.as_ref().is_some_and(|envs| !agent.policy().suits(envs.spec())) {
            return Err(Error::request(
                "with `eval.kwargs` the environment has other spaces than in training",
            ));
        }
        let init = (!common.init.is_empty())
            .then(|| policy_file::open(common.init.as_ref(), &compute.device));
        let init = init.transpose()?;
        if let Some(Snapshot { policy, .. }) = &init {
            if !policy.suits(spec) {
                let problem = format_args!("this policy was not made for {}", common.env.id);
                return Err(Error::request(problem).within(&common.init));
            }
            agent.adopt(policy)?;
        }
        let notes = census
            .into_iter()
            .chain(fixed_actions_warning(&*training).map(|warning| format!("warning: {warning}.")))
            .collect();
        let mut trainer =
            Trainer::with_envs(agent, training, evaluation, common.eval.validation, common.seed)?;
        trainer.limit_episodes(common.env.train_limit);
        trainer.log_fully(common.log.full_steps);
        if let Some(Snapshot { statistics, .. }) = init {
            trainer.set_statistics(statistics).map_err(Error::failed)?;
            trainer.validate_first();
        }
        Ok(Self { trainer, compute, output, notes, started, building_seconds })
    }

    fn run(
        self,
        config: &Config,
        folder: &RunFolder,
        from: Option<Found>,
        audience: Audience,
        control: &Control,
    ) -> Result<Summary, Error> {
        let Self { trainer, compute, output, notes, started, building_seconds } = self;
        let header = from.map(|found| found.header);
        let position = header.as_ref().map(|header| (&header.logs, trainer.progress().steps));
        let logs = Logs::open(folder, &trainer.metric_names(), position)?;
        output.send_to(folder.file(RunFolder::ENV_OUTPUT));
        let [earlier, built] =
            header.map_or([0.0; 2], |header| [header.seconds, header.building_seconds]);
        let recorder = Recorder { folder, logs, started, earlier };
        let building_seconds = building_seconds + built;
        Session { config, folder, compute, trainer, recorder, audience, control, building_seconds }
            .run(&notes)
    }
}

/// Names the components of the action that leave no choice, if there are any.
pub fn fixed_actions_warning(envs: &dyn VecEnv) -> Option<String> {
    let fixed = envs.spec().fixed_actions();
    (!fixed.is_empty()).then(|| {
        format!(
            "the action has equal lower and upper bounds at index {:?}, so the agent cannot \
             change it there; widen those bounds, or leave that part out of the action space",
            &fixed[..fixed.len().min(10)]
        )
    })
}
